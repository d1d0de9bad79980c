##! Sprays: remote sources that each guess too little to be reported. One counter waits to see
##! whether a source's failure was a typo. If not, two others count the source for its prefix and
##! for the account. When either has enough, it tells the first, which then watches for a login.

@load ./counter

module Muster::Logins;

global members: Muster::CounterState;
global by_prefix: Muster::CounterState;
global by_account: Muster::CounterState;

# A user has typed the password again by then.
const typo_wait = 30sec;

# Every bot tries these, whether or not a server has them.
const common_account = /(root|admin(istrator)?|test|user|guest|support|info|ubuntu|debian|pi|oracle|postgres|mysql|git|ftp|www(-data)?|nobody|backup|bin|daemon|mail|news|sys|sync|games|man|lp|uucp|proxy|list|irc|sshd|operator|postmaster)?/;

# The accounts whose logins this node has told of.
global real_accounts: set[string] &create_expire=12hr;

# The items that tell a source that it has taken part, and an account's tally that it is real.
const took_part = "#spray";
const is_real = "#real";

# Only a server's own word on a source that cannot be forged counts.
hook counted(alarm: Muster::Alarm, guess: Guess, succeeded: bool)
	{
	if ( succeeded
	    && guess$account !in real_accounts
	    && |real_accounts| < Muster::max_counted_sources )
		{
		add real_accounts[guess$account];
		Muster::count_failed(by_account, Muster::Attempt($src=alarm$src, $ts=alarm$ts,
		    $item=is_real, $weight=0.001, $guess=guess));
		}

	if ( Muster::Runtime::is_local(alarm$src)
	    || starts_with(guess$protocol, "short-")
	    || ( alarm?$evidence && alarm$evidence != /handshake|proxy/ ) )
		return;

	if ( succeeded )
		count_login(members$name, alarm, guess);
	else
		Muster::count_attempt(members$name, copy(alarm), "=" + guess$account)$guess =
		    copy(guess);
	}

function decide_on_member(tally: Muster::Tally): Muster::Decision
	{
	local logins: set[string];

	for ( [_, _, item, _] in tally$successes )
		add logins[account_in(item)];

	for ( _, failure in tally$attempts )
		if ( failure$item == took_part )
			return Muster::Decision($alarm=failure$about);
		else if ( ! failure$guess$is_passed
		    && failure$guess$account !in logins
		    && |logins| < shared_accounts )
			for ( _, crowd in vector(by_prefix, by_account) )
				{
				Muster::count_failed(crowd, Muster::Attempt($src=failure$src,
				    $ts=tally$last, $dst=failure$dst,
				    $p=failure$p, $item=cat(tally$key),
				    $evidence=failure$evidence, $guess=copy(
				    failure$guess)));
				failure$guess$is_passed = crowd$name == by_account$name;
				}

	# A bot that goes on is looked at ever less often.
	return Muster::Decision($gap=tally$n);
	}

function prefix_of(attempt: Muster::Attempt): string
	{
	return cat(mask_addr(attempt$src, is_v4_addr(attempt$src) ? 24 : 48));
	}

function account_of(attempt: Muster::Attempt): string
	{
	return attempt$guess$account;
	}

function decide_on_crowd(tally: Muster::Tally): Muster::Decision
	{
	local sources: set[string];
	local rule = tally$name == by_prefix$name ? "prefix" : "account";
	local is_wanted = rule == "prefix";
	local latest: Muster::Attempt;

	for ( _, attempt in Muster::attempts_in_order(tally) )
		{
		is_wanted = is_wanted || ( ( attempt$guess$is_real || attempt$item == is_real ) &&
		    attempt$guess$account != common_account );

		if ( attempt$item != is_real
		    && tally$last - attempt$ts <= Muster::guessing_window )
			add sources[( latest = attempt )$item];
		}

	if ( ! is_wanted || |sources| < Muster::spraying_threshold )
		return Muster::Decision($gap=is_wanted ? Muster::spraying_threshold - |sources| -
		    0.01 : |sources| + 1.0);

	return Muster::Decision($alarm=Muster::Alarm($note=Muster::Password_Spraying,
	    $src=latest$src, $rule=rule, $sub=latest$guess$protocol,
	    $evidence="unconfirmed", $msg=fmt(
	    "%d sources %s, the latest %s over %s on %s", |sources|, rule ==
	    "prefix" ? fmt("in %s failed at logins", prefix_of(latest)) :
	    "failed to log in as " + latest$guess$account, latest$src,
	    latest$guess$protocol, latest$guess$server)));
	}

# Strangers can spray an account while its owner's phone fails there too, and an office may
# have stale passwords together. So a member is sure only if a neighbour has tried its account.
function tell_members(tally: Muster::Tally, activity: Muster::Activity)
	{
	local tries: table[string] of count &default=0;

	for ( _, attempt in tally$attempts )
		tries[attempt$guess$account] += tally$name == by_prefix$name ? 1 : 0;

	for ( _, attempt in tally$attempts )
		if ( attempt$item != is_real && ! attempt$guess$is_passed )
			{
			attempt$guess$is_passed = T;
			attempt$about = Muster::Alarm($note=Muster::Password_Spraying,
			    $src=attempt$src, $rule="member", $severity="low",
			    $technique="T1110.003", $evidence=tries[attempt$guess$account] > 1 ? attempt$evidence : "unconfirmed",
			    $msg=fmt("%s took part in a spray: %s", attempt$src,
			    tally$alarm$msg));

			# Its incident has the spray's own alarm, beside which no lesser one would be raised.
			if ( attempt$src == tally$alarm$src )
				Muster::raise(attempt$about);

			Muster::count_failed(members, Muster::Attempt($src=attempt$src,
			    $ts=tally$last, $item=took_part, $weight=1e6,
			    $guess=attempt$guess, $about=attempt$about));
			}
	}

function find_members_logins(tally: Muster::Tally, activity: Muster::Activity)
	{
	local failures: table[string] of Muster::Attempt;
	local accounts: set[string];

	tally$watch = Muster::guessing_window;

	for ( _, failure in tally$attempts )
		if ( failure$item != took_part )
			{
			failures[" " + failure$guess$place] = failure;
			add accounts[failure$guess$account];
			}

	for ( [_, _, item, _], ts in tally$successes )
		{
		local account = account_in(item);

		if ( item[|account| :] !in failures || ts < tally$first )
			next;

		local alarm = login_after(failures[item[|account| :]], account, ts,
		    "it had taken part in a spray");

		if ( tally$alarm$evidence == "unconfirmed" && accounts == set(account) )
			alarm$is_inferred = T;

		Muster::raise(alarm);
		}
	}

function register_crowd(name: string, subject: function(
    attempt: Muster::Attempt): string): Muster::CounterState
	{
	return Muster::register_counter(name, Muster::Counter(
	    $note=Muster::Password_Spraying,
	    $threshold=Muster::spraying_threshold,
	    $first_look=Muster::spraying_threshold,
	    $window=Muster::guessing_window, $subject=subject,
	    $decide=decide_on_crowd, $after_alarm=tell_members,
	    $keeps_failures=T, $max_failures=1000, $severity="medium",
	    $technique="T1110.003"));
	}

function register_sprays()
	{
	members = Muster::register_counter("spray-members", Muster::Counter(
	    $note=Muster::Password_Spraying, $threshold=1.0,
	    $window=Muster::guessing_window, $delay=typo_wait,
	    $decide=decide_on_member, $after_alarm=find_members_logins,
	    $keeps_failures=T, $max_failures=20, $max_successes=50,
	    $technique="T1110.003"));
	by_prefix = register_crowd("spray-prefixes", prefix_of);
	by_account = register_crowd("spray-accounts", account_of);
	}

event zeek_init() &priority=5
	{
	Muster::register_detector("Muster::Password_Spraying", set(
	    Muster::Password_Spraying));
	Muster::Runtime::follow_options(vector("Muster::spraying_threshold",
	    "Muster::guessing_window"), register_sprays);
	}
