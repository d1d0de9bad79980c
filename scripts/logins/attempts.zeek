##! Turns a login into an item of the counter. Nothing that is made from a password is in one.

@load ./main

module Muster::Logins;

# The items, whose words are divided by spaces:
#
#   ACCOUNT                           the first password that a node has seen fail there
#   ACCOUNT new ID                    any other password
#   ACCOUNT SHAPE GAP ID              a failure whose password is not visible; GAP is in ms
#   ACCOUNT PROTOCOL HOW SERVER PORT  a success; then an ID if ACCOUNT is its server, and its evidence
#   @ HOW                             with no weight: the source has failed in this realm
#
# So a device that repeats a stale password has one item, however many workers see it.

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

global tried_cap = Muster::Runtime::Cap($name="tried_passwords",
    $is_full=function(): bool
	{
	return |tried| >= Muster::max_counted_sources;
	}, $worth=function(entry: any): double
	{
	return max_double(0.0, 1 - ( network_time() - ( entry as Tried )$last ) /
	    Muster::guessing_window);
	}, $drop=function(entry: any)
	{
	delete tried[( entry as Tried )$src, ( entry as Tried )$account];
	});

# As one word of plain text, which names that are not ASCII keep apart.
function word_for(text: string): string
	{
	local word = gsub(escape_string(to_lower(text[:max_account])), /[^!#-\[\]-~]/,
	    "_");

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

	return cat(account, " new ", Muster::Runtime::new_id());
	}

hook Muster::login_seen(login: Muster::Login)
	{
	# A result counts only in answer to the client. Zeek turns round a flow that a server's port began.
	if ( ! Muster::detect_logins || ( login?$c && "^" in login$c$history ) )
		return;

	local alarm = login?$about ? login$about : Muster::alarm_for(
	    Muster::Password_Guessing, login$c);
	local server = alarm?$dst ? cat(alarm$dst) : "-";
	local account = login?$account ? word_for(login$account) : cat("@", server);

	if ( alarm$src in Muster::trusted_proxies || alarm?$claimed )
		return;

	alarm$sub = word_for(login$protocol);

	local how = login$is_inferred ? "inferred" : "seen";

	if ( login?$realm )
		how = fmt("realm-%x", fnv1a32(login$realm) % 0x10000);

	if ( login?$realm && ! login$succeeded )
		Muster::count_attempt("logins", copy(alarm), "@ " + how, 0.0);

	if ( login$succeeded )
		Muster::count_success("logins", alarm$src, cat_sep(" ", "", account,
		    alarm$sub, how, server, alarm?$p ? cat(alarm$p) : "-",
		    login?$account ? "-" : Muster::Runtime::new_id(),
		    alarm?$evidence ? alarm$evidence : "-"));
	else if ( login?$password )
		Muster::count_attempt("logins", alarm, item_for(alarm$src, account,
		    login$password));
	else
		Muster::count_attempt("logins", alarm, fmt("%s %d %.0f %s", account,
		    login$shape, |login$gap| * 1000,
		    Muster::Runtime::new_id()));
	}

event zeek_init() &priority=100
	{
	if ( Muster::Runtime::is_worker || Muster::Runtime::is_manager )
		Muster::Runtime::follow_options(vector("Muster::detect_logins"), function()
			{
			Muster::Runtime::switch_events("Muster::logins", Muster::detect_logins);
			});
	}
