##! Turns a login into a failure or a success of the counters. Nothing that is made from a password is in one.

@load ./main

module Muster::Logins;

# A failed login. Its item is its account for the first password that a node has seen fail
# there, and is new for any other. So a stale password is one item, however many workers see it.
type Guess: record {
	# Empty if it is not visible.
	account: string;
	protocol: string;
	server: string;
	# A hash of its server, service and realm, which a login must share to follow it.
	place: string;
	is_inferred: bool;
	is_real: bool &default=F;
	# The log that told of it, if any.
	log: string &default="";
	# Set if the password is not visible. See Muster::Login for the next two.
	is_hidden: bool &default=F;
	shape: count &default=0;
	gap: interval &default=0sec;
	# It has been passed on between the counters of spraying.zeek.
	is_passed: bool &default=F;
};

redef record Muster::Attempt += {
	guess: Guess &optional;
};

# Runs for each login that is counted, failed or not.
global counted: hook(alarm: Muster::Alarm, guess: Guess, succeeded: bool);

const max_account = 40;
const max_remembered = 8;

# By source and account: salted hashes of the first few passwords.
global tried: table[addr, string] of set[string] &read_expire=1day
    &default_insert=set();

const salt = sha256_hash(current_time(), getpid(), rand(0x7fffffff));

# As one word of plain text, which names that are not ASCII keep apart.
function word_for(text: string): string
	{
	return gsub(escape_string(to_lower(text[:max_account])), /[^!$->@-\[\]-~]/,
	    "_")[:max_account];
	}

function item_for(src: addr, account: string, password: string): string
	{
	if ( |tried| >= Muster::max_counted_sources )
		clear_table(tried);

	local known = tried[Muster::Runtime::source_key(src), account];
	local hash = sha256_hash(salt, password)[:16];
	local is_new = |known| > 0 && hash !in known;

	if ( |known| < max_remembered )
		add known[hash];

	return is_new ? "" : "=" + account;
	}

# The item of a success is no failure's, so it cancels none.
function count_login(counter: string, alarm: Muster::Alarm, guess: Guess)
	{
	Muster::count_success(counter, alarm$src, guess$account + " " + guess$place,
	    [::], 0/unknown, alarm$ts);
	}

function account_in(item: string): string
	{
	return split_string1(item, / /)[0];
	}

hook Muster::login_seen(login: Muster::Login)
	{
	# A result counts only in answer to the client. Zeek turns round a flow that a server's port began.
	if ( ! Muster::detect_logins || ( login?$c && "^" in login$c$history ) )
		return;

	local alarm = login?$about ? login$about : Muster::alarm_for(
	    Muster::Password_Guessing, login$c);

	if ( alarm$src in Muster::trusted_proxies || alarm?$claimed )
		return;

	local server = alarm?$dst ? cat(alarm$dst) : alarm?$host ? word_for(alarm$host) :
	    alarm?$log ? "the server of " + escape_string(alarm$log) :
	    "a server";
	local guess = Guess($account=login?$account ? word_for(login$account) : "",
	    $protocol=word_for(login$protocol), $server=server, $place=cat(
	    fnv1a32(cat(server, alarm?$p ? cat(alarm$p) : login$protocol, " ",
	    login?$realm ? login$realm : ""))), $is_inferred=login$is_inferred,
	    $is_real=login$is_real, $log=alarm?$log ? alarm$log : "",
	    $is_hidden=! login?$password, $shape=login$shape, $gap=login$gap);

	alarm$sub = guess$protocol;
	alarm$ts = alarm?$ts ? alarm$ts : network_time();

	if ( login$succeeded )
		count_login("logins", alarm, guess);
	else
		Muster::count_attempt("logins", alarm, login?$password ? item_for(alarm$src,
		    guess$account, login$password) : "")$guess = guess;

	hook counted(alarm, guess, login$succeeded);
	}

# A request's alarm is logged with its query.
const secret_in_query = /[?&][a-z_]*(pwd|passw(or)?d)=/i;

hook Muster::alarm_policy(alarm: Muster::Alarm)
	{
	if ( alarm?$uri && secret_in_query in alarm$uri )
		alarm$uri = alarm$uri[: match_pattern(alarm$uri, secret_in_query)$off - 1] +
		    find_first(alarm$uri, secret_in_query) + "...";
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::detect_logins"), function()
		{
		Muster::Runtime::switch_events("Muster::logins", Muster::detect_logins);
		});
	}
