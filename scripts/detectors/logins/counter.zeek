##! On proxies: the counter of guesses, the text of its alarms, and the login that follows them.

@load ./weights

module Muster::Logins;

# A login with fewer failures before it is that of a user who shares the address. So are those
# of this many accounts.
const min_failures_before = 5;
const shared_accounts = 3;

function decide(tally: Muster::Tally): Muster::Decision
	{
	local sums = weigh(tally);
	local decision = Muster::decide_by_threshold(tally, forgive_typos(tally,
	    sums));

	# The next repeat may complete a run, all of which then counts.
	if ( |sums$failures| > sums$sure )
		decision$gap = max_double(1.0, min_double(decision$gap, |sums$failures| /
		    10));

	return decision;
	}

# At one account if it is given.
function failures_before(sums: Sums, ts: time, account: string &default="")
    : count
	{
	local n = 0;

	for ( _, failure in sums$failures )
		n += failure$ts <= ts && ( account == "" || failure$guess$account == account ) ? 1 :
		    0;

	return n;
	}

function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	local sums = weigh(tally);
	local servers: set[string];
	local protocol = alarm?$sub ? alarm$sub : sums$failures[-1]$guess$protocol;
	local is_blind = starts_with(protocol, "short-");

	for ( _, failure in sums$failures )
		add servers[failure$guess$server];

	delete sums$by_account[""];

	# A webmail or VPN gateway passes on the failures of strangers.
	if ( sums$sure * 2 < Muster::guessing_threshold
	    || |tally$successes| >= shared_accounts )
		alarm$is_inferred = T;

	tally$watch = Muster::guessing_window;
	alarm$rule = is_blind ? "short-connections" : |sums$by_account| * 2 >
	    Muster::guessing_threshold ? "many-accounts" : "many-passwords";
	alarm$technique = alarm$rule == "many-accounts" ? "T1110.003" : "T1110.001";
	alarm$sub = remove_prefix(protocol, "short-");
	alarm$msg = fmt("%s %s %s%s on %s in %.0f s", alarm$src, is_blind ? "made" :
	    "failed at", Muster::Runtime::plural(|sums$failures|, is_blind ?
	    fmt("short %s connection", alarm$sub) : alarm$sub + " login"),
	    is_blind ? ", whose results cannot be seen," : |sums$by_account| > 1 ?
	    " with " + Muster::Runtime::plural(|sums$by_account|, "account") :
	    |sums$by_account| == 1 ? " as " + ( table_keys(sums$by_account) as
	    set[string] as vector of string )[0] : "", |servers| == 1 ?
	    sums$failures[0]$guess$server : Muster::Runtime::plural(|servers|,
	    "server"), tally$last - tally$counts$first);
	}

# *failure* is one at the same place, and *cause* completes "after ...".
function login_after(failure: Muster::Attempt, account: string, ts: time,
    cause: string): Muster::Alarm
	{
	local guess = failure$guess;
	local alarm = Muster::Alarm($ts=ts, $note=Muster::Login_After_Guessing,
	    $src=failure$src, $sub=remove_prefix(guess$protocol, "short-"),
	    $severity="high", $technique="T1078");

	if ( failure$dst != [::] )
		{
		alarm$dst = failure$dst;
		alarm$p = failure$p;
		}

	if ( guess$log != "" )
		alarm$log = guess$log;

	if ( failure$evidence != "" )
		alarm$evidence = failure$evidence;

	alarm$msg = fmt("%s logged in to %s over %s%s after %s%s", alarm$src,
	    guess$server, alarm$sub, account == "" ? "" : " as " + account,
	    cause, guess$is_inferred || alarm$sub != guess$protocol ?
	    "; the success is inferred from the sizes of packets" : "");
	return alarm;
	}

# A login follows guessing only at a place where the source has failed. From an address that
# others share, which marks the tally, it must also be at an account that was guessed at.
function find_logins(tally: Muster::Tally, activity: Muster::Activity)
	{
	if ( |tally$successes| == 0 )
		return;

	local sums = weigh(tally);
	local guessed: table[string] of Muster::Attempt;
	local accounts: set[string];

	for ( _, failure in sums$failures )
		guessed[" " + failure$guess$place] = failure;

	for ( [_, _, item, _], ts in tally$successes )
		{
		add accounts[account_in(item)];
		tally$is_marked = tally$is_marked || |accounts| >= shared_accounts ||
		    failures_before(sums, ts) < min_failures_before;
		}

	for ( [_, _, item, _], ts in tally$successes )
		{
		local account = account_in(item);

		if ( item[|account| :] !in guessed
		    || ( tally$is_marked && ( sums$by_account[account] < Muster::guessing_threshold || failures_before(sums, ts, account) < min_failures_before ) ) )
			next;

		local alarm = login_after(guessed[item[|account| :]], account, ts,
		    Muster::Runtime::plural(failures_before(sums, ts),
		    "failure"));

		# The login is no surer than most of the failures.
		if ( tally$alarm?$evidence
		    && alarm?$evidence
		    && alarm$evidence != "unconfirmed" )
			alarm$evidence = tally$alarm$evidence;

		# It may be a device that has been given its new password.
		if ( sums$is_timed && sums$sure < min_failures_before )
			alarm$is_inferred = T;

		Muster::raise(alarm);
		}
	}

function register()
	{
	Muster::register_counter("logins", Muster::Counter(
	    $note=Muster::Password_Guessing,
	    $threshold=Muster::guessing_threshold,
	    $window=Muster::guessing_window, $max_repeats=25, $max_failures=500,
	    $keeps_failures=T, $severity="medium", $decide=decide,
	    $describe=describe, $after_alarm=find_logins));
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::guessing_threshold",
	    "Muster::guessing_window"), register);
	}
