##! On the manager: keeps one NetControl rule for each prefix that is blocked.
##!
##! NetControl cannot extend a rule, and a plugin that is given the same rule twice
##! never removes it. So a rule is placed for well over its block's time and removed
##! when the block ends. Its own expiry is only for a manager that never comes back.

@load ./commands

module Muster::Respond;

type Placed: record {
	# When the block ends.
	until: time;
	# The firewall probably has it, so new blocks go first.
	is_restored: bool;
	# Empty while NetControl has no rule for it.
	rule_id: string &default="";
	rule_ends: time &default=Muster::Runtime::time_zero;
	# Set while our plugin owes NetControl an answer.
	rule: NetControl::Rule &optional;
	plugin: NetControl::PluginState &optional;
};

# Runs when no plugin blocks the prefix, or a command for it has failed.
global rule_failed: hook(prefix: subnet, error: string, is_blocked: bool);

global placed: table[subnet] of Placed;

# The rules that are on their way out, by prefix. NetControl takes no second one meanwhile.
global leaving: table[subnet] of string &create_expire=1min;

const location = "Muster";
const rule_margin = 5sec;

function remove_rule(prefix: subnet, reason: string)
	{
	local entry = placed[prefix];

	if ( entry$rule_id == "" )
		return;

	if ( entry?$rule )
		event NetControl::rule_added(entry$rule, entry$plugin, "withdrawn");

	leaving[prefix] = entry$rule_id;
	entry$rule_id = "";
	delete entry$rule;
	NetControl::remove_rule(leaving[prefix], reason);
	}

function add_rule(prefix: subnet)
	{
	local entry = placed[prefix];
	local lifetime = 2 * |entry$until - network_time()| * 1sec + 1min;

	entry$rule_ends = network_time() + lifetime;
	entry$rule_id = NetControl::add_rule(NetControl::Rule($ty=NetControl::DROP,
	    $target=NetControl::FORWARD, $entity=NetControl::Entity(
	    $ty=NetControl::ADDRESS, $ip=prefix), $expire=lifetime,
	    $location=location));

	if ( entry$rule_id == "" )
		hook rule_failed(prefix, "no NetControl plugin took the rule", F);
	}

# Blocks the prefix, or moves its block's end.
function place(prefix: subnet, until: time, is_restored: bool)
	{
	if ( prefix in placed )
		{
		placed[prefix]$until = until;

		if ( placed[prefix]$rule_id != "" )
			queue_job(Job($prefix=prefix, $until=until), F);

		return;
		}

	placed[prefix] = Placed($until=until, $is_restored=is_restored);

	if ( prefix !in leaving )
		add_rule(prefix);
	}

# In case the firewall has lost it.
function place_again(prefix: subnet)
	{
	if ( prefix in placed && placed[prefix]$rule_id != "" )
		queue_job(Job($prefix=prefix, $until=placed[prefix]$until), T);
	}

function lift(prefix: subnet, reason: string)
	{
	if ( prefix in placed )
		{
		remove_rule(prefix, reason);
		delete placed[prefix];
		}

	queue_job(Job($prefix=prefix), F);
	}

# Call it about once a second for each block.
function review_rule(prefix: subnet)
	{
	if ( prefix !in placed || prefix in leaving )
		return;

	if ( placed[prefix]$rule_id == "" )
		add_rule(prefix);
	else if ( network_time() > placed[prefix]$rule_ends - rule_margin )
		remove_rule(prefix, "renewed");
	}

function is_ours(rule: NetControl::Rule): bool
	{
	return rule?$location && rule$location == location && rule$entity?$ip;
	}

function is_current(rule: NetControl::Rule): bool
	{
	return is_ours(rule)
	    && rule$entity$ip in placed
	    && placed[rule$entity$ip]$rule_id == rule$id;
	}

function is_leaving(rule: NetControl::Rule): bool
	{
	return is_ours(rule)
	    && rule$entity$ip in leaving
	    && leaving[rule$entity$ip] == rule$id;
	}

# Other scripts' rules have not passed Muster's safeguards, and are left to other plugins.
hook adding_rule(plugin: NetControl::PluginState, rule: NetControl::Rule)
	{
	if ( ! is_ours(rule) || rule$entity$ip !in placed )
		return;

	local entry = placed[rule$entity$ip];

	entry$rule = rule;
	entry$plugin = plugin;
	queue_job(Job($prefix=rule$entity$ip, $until=entry$until), entry$is_restored);
	break;
	}

# The unblock command runs when the block ends, and not when its rule is replaced.
hook removing_rule(plugin: NetControl::PluginState, rule: NetControl::Rule)
	{
	event NetControl::rule_removed(rule, plugin, "");
	break;
	}

hook job_done(job: Job, error: string)
	{
	local is_first = job?$until
	    && job$prefix in placed
	    && placed[job$prefix]?$rule;

	if ( is_first )
		{
		event NetControl::rule_added(placed[job$prefix]$rule,
		    placed[job$prefix]$plugin, error);
		delete placed[job$prefix]$rule;
		}

	if ( error != "" )
		hook rule_failed(job$prefix, fmt("the %s command %s", job?$until ? "block" :
		    "unblock", error), ! is_first);
	}

# NetControl removes a rule only from the plugins that have answered.
function catch_up(rule: NetControl::Rule, plugin: NetControl::PluginState)
	{
	if ( is_leaving(rule) )
		plugin$plugin$remove_rule(plugin, rule, "ended");
	}

event NetControl::rule_added(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	catch_up(r, p);
	}

event NetControl::rule_exists(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	catch_up(r, p);
	}

event NetControl::rule_error(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string)
	{
	if ( is_current(r) )
		hook rule_failed(r$entity$ip, msg, has_commands());
	}

event NetControl::rule_destroyed(r: NetControl::Rule)
	{
	if ( is_current(r) )
		placed[r$entity$ip]$rule_id = "";
	else if ( is_leaving(r) )
		{
		delete leaving[r$entity$ip];
		review_rule(r$entity$ip);
		}
	}
