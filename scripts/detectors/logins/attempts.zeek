##! Turns a login into a failure or a success of the counter. Nothing that is made from a password is in one.

@load ./main

module Muster::Logins;

# A failed login. Its item is its account for the first password that a node has seen fail
# there, and is new for any other. So a stale password is one item, however many workers see it.
type Guess: record {
	# Empty if it is not visible.
	account: string;
	protocol: string;
	realm: string;
	is_inferred: bool;
	# Set if the password is not visible. See Muster::Login.
	shape: count &optional;
	gap: interval &optional;
};

redef record Muster::Attempt += {
	guess: Guess &optional;
};

const max_account = 40;
const max_remembered = 8;

type Tried: record {
	src: addr;
	account: string;
	last: time;
	# Salted hashes of the first few passwords.
	hashes: set[string] &default=set();
};

global tried: table[addr, string] of Tried;

const salt = sha256_hash(current_time(), getpid(), rand(0x7fffffff));

global tried_cap = Muster::Runtime::new_cap(Muster::Runtime::Cap(
    $name="tried_passwords", $is_full=function(): bool
	{
	return |tried| >= Muster::max_counted_sources;
	}, $worth=function(entry: any): double
	{
	return max_double(0.0, 1 - ( network_time() - ( entry as Tried )$last ) /
	    Muster::guessing_window);
	}, $drop=function(entry: any)
	{
	delete tried[( entry as Tried )$src, ( entry as Tried )$account];
	}));

# The item of a success. It is no failure's, so it cancels none.
function success_item(account: string, realm: string): string
	{
	return account + " " + realm;
	}

# As one word of plain text, which names that are not ASCII keep apart.
function word_for(text: string): string
	{
	local word = gsub(escape_string(to_lower(text[:max_account])),
	    /[^!#->@-\[\]-~]/, "_");

	return word == "" ? "-" : word[:max_account];
	}

function item_for(src: addr, account: string, password: string): string
	{
	local key = Muster::Runtime::source_key(src);
	local hash = sha256_hash(salt, password)[:16];

	if ( [key, account] !in tried )
		{
		local first = Tried($src=key, $account=account, $last=network_time(),
		    $hashes=set(hash));

		Muster::Runtime::add_entry(tried_cap, first);
		tried[key, account] = first;
		return account;
		}

	local known = tried[key, account];

	known$last = network_time();

	if ( hash in known$hashes )
		return account;

	if ( |known$hashes| < max_remembered )
		add known$hashes[hash];

	return "";
	}

hook Muster::login_seen(login: Muster::Login)
	{
	# A result counts only in answer to the client. Zeek turns round a flow that a server's port began.
	if ( ! Muster::detect_logins || ( login?$c && "^" in login$c$history ) )
		return;

	local alarm = login?$about ? login$about : Muster::alarm_for(
	    Muster::Password_Guessing, login$c);
	local guess = Guess($account=login?$account ? word_for(login$account) : "",
	    $protocol=word_for(login$protocol), $realm=login?$realm ? cat(
	    fnv1a32(login$realm)) : "", $is_inferred=login$is_inferred);

	if ( alarm$src in Muster::trusted_proxies || alarm?$claimed )
		return;

	alarm$sub = guess$protocol;

	if ( ! login?$password )
		{
		guess$shape = login$shape;
		guess$gap = login$gap;
		}

	if ( login$succeeded )
		Muster::count_success("logins", alarm$src, success_item(guess$account,
		    guess$realm), alarm?$dst ? alarm$dst : [::], alarm?$p ?
		    alarm$p : 0/unknown, alarm?$ts ? alarm$ts : network_time());
	else
		Muster::count_attempt("logins", alarm, login?$password ? item_for(alarm$src,
		    guess$account == "" ? "-" : guess$account, login$password) :
		    "")$guess = guess;
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::detect_logins"), function()
		{
		Muster::Runtime::switch_events("Muster::logins", Muster::detect_logins);
		});
	}
