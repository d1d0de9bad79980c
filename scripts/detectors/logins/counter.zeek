##! On proxies: the counter, the text of its alarms, and the login that follows them.

@load ./attempts

module Muster::Logins;

# One stale credential has one shape, or two when its size is at the edge of a block.
const varied_shapes = 3;

# A login with fewer failures before it is that of a user who shares the address.
const min_failures_before = 5;

# What a source has failed with at one account, or at one server if that is not visible.
type Series: record {
	shapes: set[count] &default=set();
	last: time &default=Muster::Runtime::time_zero;
};

# The failed logins, the oldest first. A site's script may count for this counter too.
function in_order(tally: Muster::Tally): vector of Muster::Attempt
	{
	for ( _, failure in tally$attempts )
		if ( ! failure?$guess )
			failure$guess = Guess($account="", $protocol="login", $realm="",
			    $is_inferred=T);

	return Muster::attempts_in_order(tally);
	}

# A device that repeats a stale password does so alike each time, and one try after another.
# Such a repeat weighs nothing.
function decide(tally: Muster::Tally): Muster::Decision
	{
	local all: table[string] of Series &default_insert=Series();

	for ( _, failure in in_order(tally) )
		if ( failure$guess?$shape )
			{
			local series = all[failure$guess$account == "" ? cat(failure$dst) :
			    failure$guess$account];

			failure$weight = failure$guess$shape in series$shapes && |series$shapes| <
			    varied_shapes && failure$ts - series$last >
			    failure$guess$gap ? 0.0 : 1.0;
			add series$shapes[failure$guess$shape];
			series$last = failure$ts;
			}

	# The login that will excuse the last few may be still to come.
	return Muster::decide_by_threshold(tally, Muster::guessing_threshold / 2.0);
	}

function failures_before(tally: Muster::Tally, ts: time): count
	{
	local later = 0;

	for ( _, failed in tally$failures )
		later += failed > ts ? 1 : 0;

	return tally$n - min_count(later, tally$n);
	}

# The tally is marked if others had logged in from its address.
function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	local accounts: set[string];
	local protocol = alarm?$sub ? alarm$sub : "login";
	local is_blind = starts_with(protocol, "short-");

	for ( _, failure in tally$attempts )
		add accounts[failure$guess$account];

	delete accounts[""];

	for ( _, ts in tally$successes )
		tally$is_marked = tally$is_marked || failures_before(tally, ts) <
		    min_failures_before;

	if ( is_blind )
		alarm$is_inferred = T;

	tally$watch = Muster::guessing_window;
	alarm$rule = is_blind ? "short-connections" : |accounts| * 2 >
	    Muster::guessing_threshold ? "many-accounts" : "many-passwords";
	alarm$technique = alarm$rule == "many-accounts" ? "T1110.003" : "T1110.001";
	alarm$sub = remove_prefix(protocol, "short-");
	alarm$msg = fmt("%s %s %s%s on %s in %.0f s", alarm$src, is_blind ? "made" :
	    "failed at", Muster::Runtime::plural(tally$counts$n, is_blind ? fmt(
	    "short %s connection", alarm$sub) : "login"), is_blind ?
	    ", whose results cannot be seen," : |accounts| > 0 ? " with " +
	    Muster::Runtime::plural(|accounts|, "account") : "",
	    Muster::Runtime::plural(max_count(|tally$counts$hosts|, 1),
	    "server"), tally$last - tally$counts$first);
	}

# *failure* is one at the same service. The login is no surer than that, or than most of the others.
function raise_login(tally: Muster::Tally, failure: Muster::Attempt,
    account: string, ts: time)
	{
	local protocol = remove_prefix(failure$guess$protocol, "short-");
	local alarm = Muster::Alarm($ts=ts, $note=Muster::Login_After_Guessing,
	    $src=failure$src, $sub=protocol, $severity="high",
	    $technique="T1078");

	if ( failure$dst != [::] )
		{
		alarm$dst = failure$dst;
		alarm$p = failure$p;
		}

	if ( tally$alarm?$evidence )
		alarm$evidence = failure$evidence == "unconfirmed" ? failure$evidence :
		    tally$alarm$evidence;

	alarm$msg = fmt("%s logged in to %s over %s%s after %s%s", alarm$src,
	    alarm?$dst ? cat(alarm$dst) : "a web server", protocol, account == "" ? ""
	    : " as " + account, Muster::Runtime::plural(failures_before(tally,
	    ts), "failure"), failure$guess$is_inferred || protocol !=
	    failure$guess$protocol ?
	    "; the success is inferred from the sizes of packets" : "");
	Muster::raise(alarm);
	}

# A login follows guessing only at a service, and in a realm, where the source has failed. From an
# address that others share, it must also be at an account that was guessed at.
function find_logins(tally: Muster::Tally, activity: Muster::Activity)
	{
	if ( |tally$successes| == 0 )
		return;

	local guessed: table[addr, port, string] of Muster::Attempt;

	for ( _, failure in in_order(tally) )
		guessed[failure$dst, failure$p, success_item(tally$is_marked ?
		    failure$guess$account : "", failure$guess$realm)] = failure;

	for ( [dst, p, item, _], ts in tally$successes )
		{
		local account = split_string1(item, / /)[0];
		local place = tally$is_marked ? item : item[|account| :];

		if ( [dst, p, place] in guessed
		    && failures_before(tally, ts) >= min_failures_before )
			raise_login(tally, guessed[dst, p, place], account, ts);
		}
	}

function register()
	{
	Muster::register_counter("logins", Muster::Counter(
	    $note=Muster::Password_Guessing,
	    $threshold=Muster::guessing_threshold,
	    $window=Muster::guessing_window, $offset=3.0, $max_repeats=25,
	    $max_failures=1000, $max_successes=500, $keeps_failures=T,
	    $severity="medium", $decide=decide, $describe=describe,
	    $after_alarm=find_logins));
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::guessing_threshold",
	    "Muster::guessing_window"), register);
	}
