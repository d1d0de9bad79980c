##! On proxies: the counter, and the text of its alarms. attempts.zeek describes the items.

@load ./main

module Muster::Logins;

# The mark of a failure that is known to be a guess, or to be a repeat.
const judged = 1;

# One stale credential has one shape, or two when its size is at the edge of a block.
const varied_shapes = 3;

# A login with fewer failures before it is that of a user who shares the address.
const min_failures_before = 5;

# What a source has failed with at one account.
type Series: record {
	shapes: set[string] &default=set();
	last: time;
};

function words_of(item: string): vector of string
	{
	return split_string(item, / /);
	}

# Of the failures with no password, by time.
function blind_items(tally: Muster::Tally): vector of string
	{
	local items: vector of string = vector();
	local times: vector of count = vector();

	for ( [_, _, item], failure in tally$failures )
		if ( item == /[^ ]+ [0-9]+ [0-9]+ .*/ )
			{
			items += item;
			times += double_to_count(|failure$ts| * 1e6);
			}

	return items[order(times)];
	}

# A device that repeats a stale password does so alike each time, and one try after another.
function discount_repeats(tally: Muster::Tally)
	{
	local all_series: table[string] of Series;

	for ( _, item in blind_items(tally) )
		{
		local failure = tally$failures[[::], 0/unknown, item];
		local words = words_of(item);

		if ( words[0] !in all_series )
			all_series[words[0]] = Series($last=Muster::Runtime::time_zero);

		local series = all_series[words[0]];

		if ( failure$marks != judged
		    && words[1] in series$shapes
		    && |series$shapes| < varied_shapes
		    && failure$ts - series$last > to_count(words[2]) * 1msec )
			failure$weight = 0.0;

		failure$marks = judged;
		add series$shapes[words[1]];
		series$last = failure$ts;

		if ( failure$weight == 0 && tally$last - failure$ts > 1min )
			delete tally$failures[[::], 0/unknown, item];
		}
	}

function decide(tally: Muster::Tally, now: time): Muster::Decision
	{
	discount_repeats(tally);

	# The login that will excuse the last few may be still to come.
	return Muster::decide_by_threshold(tally, Muster::guessing_threshold / 2.0);
	}

function failures_before(tally: Muster::Tally, ts: time): count
	{
	local later = 0;

	for ( _, failure in tally$failures )
		if ( failure$ts > ts && failure$weight > 0 )
			++later;

	return tally$failed - min_count(later, tally$failed);
	}

const all_accounts = ( 1 << 62 ) - ( 1 << 20 );

function account_bit(account: string): count
	{
	return 1 << ( 20 + fnv1a32(account) % 42 );
	}

function realm_bit(how: string): count
	{
	return starts_with(how, "realm-") ? 1 << ( fnv1a32(how) % 20 ) : 0;
	}

function realms_of(tally: Muster::Tally): count
	{
	local realms = 0;

	for ( [_, _, item] in tally$failures )
		realms = realms | realm_bit(item[2:]);

	return realms;
	}

# The tally's memo has a bit for each realm that it has failed in, and for each account that
# it has guessed at. Those of the accounts are all set, unless others log in from the address.
function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	local accounts: set[string];
	local guessed = 0;

	for ( [_, _, item], failure in tally$failures )
		{
		local account = words_of(item)[0];

		guessed = guessed | account_bit(account);

		if ( account[0] != "@" )
			add accounts[account];
		}

	tally$memo = all_accounts;

	for ( _, ts in tally$successes )
		if ( failures_before(tally, ts) < min_failures_before )
			tally$memo = guessed;

	local is_blind = alarm?$sub && starts_with(alarm$sub, "short-");

	if ( is_blind )
		alarm$is_inferred = T;

	alarm$rule = is_blind ? "short-connections" : |accounts| * 2 >
	    Muster::guessing_threshold ? "many-accounts" : "many-passwords";
	alarm$technique = alarm$rule == "many-accounts" ? "T1110.003" : "T1110.001";
	alarm$sub = alarm?$sub ? remove_prefix(alarm$sub, "short-") : "login";
	alarm$msg = fmt("%s %s %s%s on %s in %.0f s", alarm$src, is_blind ? "made" :
	    "failed at", Muster::Runtime::plural(tally$failed, is_blind ? fmt(
	    "short %s connection", alarm$sub) : "login"), is_blind ?
	    ", whose results cannot be seen," : |accounts| > 0 ? " with " +
	    Muster::Runtime::plural(|accounts|, "account") : "",
	    Muster::Runtime::plural(max_count(|tally$hosts|, 1), "server"),
	    tally$last - tally$first);
	}

function raise_login(tally: Muster::Tally, words: vector of string, ts: time)
	{
	local alarm = Muster::Alarm($ts=ts, $note=Muster::Login_After_Guessing,
	    $src=tally$src, $sub=words[1], $severity="high",
	    $technique="T1078");

	if ( words[3] != "-" )
		alarm$dst = to_addr(words[3]);

	if ( words[4] != "-" )
		alarm$p = to_port(words[4]);

	# It is no surer than the failures, or than a success that anyone could have made up.
	if ( tally$alarm?$evidence )
		alarm$evidence = words[-1] == "unconfirmed" ? words[-1] :
		    tally$alarm$evidence;

	alarm$msg = fmt("%s logged in to %s over %s%s after %s%s", alarm$src,
	    alarm?$dst ? words[3] : "a web server", words[1], words[0][0] == "@" ? "" :
	    " as " + words[0], Muster::Runtime::plural(failures_before(tally,
	    ts), "failure"), words[2] == "inferred" ?
	    "; the success is inferred from the sizes of packets" : "");
	Muster::raise(alarm);
	}

function find_logins(tally: Muster::Tally)
	{
	tally$memo = tally$memo | realms_of(tally);

	for ( [_, _, item], ts in tally$successes )
		{
		local words = words_of(item);
		local bits = account_bit(words[0]) | realm_bit(words[2]);

		if ( tally?$alarm
		    && failures_before(tally, ts) >= min_failures_before
		    && tally$memo & bits == bits )
			raise_login(tally, words, ts);
		}
	}

function register()
	{
	Muster::register_counter("logins", Muster::Counter(
	    $note=Muster::Password_Guessing,
	    $threshold=Muster::guessing_threshold,
	    $window=Muster::guessing_window, $offset=3.0, $max_repeats=25,
	    $max_failures=1000, $max_successes=500, $severity="medium",
	    $decide=decide, $describe=describe, $after_alarm=find_logins));
	}

event zeek_init() &priority=5
	{
	Muster::Runtime::follow_options(vector("Muster::guessing_threshold",
	    "Muster::guessing_window"), register);
	}
