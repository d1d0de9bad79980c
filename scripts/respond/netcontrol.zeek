##! On the manager: keeps one NetControl rule for each prefix that is blocked.
##!
##! NetControl cannot extend a rule, and a plugin that is given the same rule twice
##! never removes it. So a rule is placed for well over its block's time and removed
##! when the block ends. Its own expiry is only for a manager that never comes back.

@load ./changes

module Muster::Respond;

type Placed: record {
	rule: NetControl::Rule;
	ends: time;
	# Set while a plugin owes an answer.
	asked: time &optional;
};

# By prefix.
global placed: table[string] of Placed;

# Runs when a rule has gone, which a block may still need.
global rule_gone: hook(prefix: string);

const answer_patience = 30sec;
const rule_margin = 5sec;

# NetControl discards a rule with the same entity as another. The empty *mac* keeps
# Muster's apart from the site's own.
function rule_for(prefix: subnet, lifetime: interval): NetControl::Rule
	{
	return NetControl::Rule($ty=NetControl::DROP, $target=NetControl::FORWARD,
	    $entity=NetControl::Entity($ty=NetControl::ADDRESS, $ip=prefix,
	    $mac=""), $expire=lifetime, $location=location);
	}

function add_rule(block: Block): bool
	{
	local lifetime = 2 * max_interval(block$until - Muster::Runtime::timestamp(), 0sec) +
	    1min;
	local rule = rule_for(block$prefix, lifetime);

	if ( NetControl::add_rule(rule) == "" )
		return F;

	placed[cat(block$prefix)] = Placed($rule=rule, $ends=current_time() + lifetime,
	    $asked=current_time());
	return T;
	}

function remove_rule(entry: Placed, reason: string)
	{
	if ( entry?$asked )
		return;

	entry$asked = current_time();
	NetControl::remove_rule(entry$rule$id, reason);
	}

function is_address_drop(rule: NetControl::Rule): bool
	{
	return rule$ty == NetControl::DROP && rule$entity$ty == NetControl::ADDRESS;
	}

# A plugin that lifts Muster's rule would lift the site's with it.
function is_dropped_by_site(prefix: subnet): bool
	{
	for ( _, rule in NetControl::find_rules_subnet(prefix) )
		if ( ! is_ours(rule) && is_address_drop(rule) && rule$entity$ip == prefix )
			return T;

	return F;
	}

function advance(change: Change)
	{
	local prefix = cat(change$block$prefix);

	if ( prefix in placed )
		{
		if ( placed[prefix]?$asked )
			return;

		if ( change$lifts && ! is_dropped_by_site(change$block$prefix) )
			remove_rule(placed[prefix], "ended");
		else
			finish_change(change, "");
		}
	else if ( change$lifts
	    && change$block$confirmed_until == Muster::Runtime::time_zero )
		finish_change(change, "");
	# NetControl removes only a rule that it has, so one from before a restart is added first.
	else if ( ! add_rule(change$block) )
		finish_change(change, "no NetControl plugin took the rule; activate one, or set Muster::block_command and Muster::unblock_command");
	}

function advance_all()
	{
	for ( _, change in due_changes(by_plugins) )
		advance(change);
	}

function fail_rule(prefix: string, error: string)
	{
	if ( [prefix, by_plugins] in changes )
		finish_change(changes[prefix, by_plugins], error);
	}

# NetControl takes no rule until its plugins have started, which one may never do.
global plugins_due = Muster::Runtime::time_zero;

event NetControl::init()
	{
	plugins_due = current_time() + 10sec;
	}

event NetControl::init_done()
	{
	plugins_due = Muster::Runtime::time_zero;
	}

hook Muster::Runtime::tick()
	{
	if ( |changes| > 0
	    && current_time() > plugins_due
	    && ! is_dry_run()
	    && ! zeek_is_terminating() )
		advance_all();
	}

hook Muster::Runtime::each_second()
	{
	local now = current_time();
	local overdue: vector of string = vector();

	for ( prefix, entry in placed )
		if ( entry?$asked ? now - entry$asked > answer_patience : now > entry$ends -
		    rule_margin )
			overdue += prefix;

	for ( _, prefix in overdue )
		if ( placed[prefix]?$asked )
			{
			local id = placed[prefix]$rule$id;

			delete placed[prefix];
			NetControl::delete_rule(id, "no answer");
			fail_rule(prefix, "a NetControl plugin did not answer within 30 s");
			}
		else
			remove_rule(placed[prefix], "renewed");
	}

function is_current(rule: NetControl::Rule): bool
	{
	return is_ours(rule)
	    && cat(rule$entity$ip) in placed
	    && placed[cat(rule$entity$ip)]$rule$id == rule$id;
	}

function take_answer(rule: NetControl::Rule)
	{
	if ( ! is_current(rule) )
		return;

	local entry = placed[cat(rule$entity$ip)];

	if ( |entry$rule$_active_plugin_ids| == |entry$rule$_plugin_ids| )
		delete entry$asked;
	}

event NetControl::rule_added(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	take_answer(r);
	}

event NetControl::rule_exists(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	take_answer(r);
	}

# NetControl forgets the rule, so that the next attempt reaches this plugin again.
event NetControl::rule_error(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	if ( ! is_current(r) )
		return;

	local prefix = cat(r$entity$ip);
	local is_left = |placed[prefix]$rule$_plugin_ids| > 0;

	delete placed[prefix];
	fail_rule(prefix, fmt("a NetControl plugin said: %s", msg));

	if ( is_left )
		NetControl::delete_rule(r$id, "failed");
	}

event NetControl::rule_destroyed(r: NetControl::Rule)
	{
	if ( ! is_address_drop(r) )
		return;

	local prefix = cat(r$entity$ip);

	if ( is_current(r) )
		{
		delete placed[prefix];

		if ( [prefix, by_plugins] in changes && changes[prefix, by_plugins]$lifts )
			finish_change(changes[prefix, by_plugins], "");
		else
			hook rule_gone(prefix);
		}
	# The site's rule may have taken Muster's with it, or kept it from being removed.
	else if ( ! is_ours(r) && prefix in placed )
		remove_rule(placed[prefix], "renewed");
	}

# With only the commands, NetControl is told what they have done.
hook changed(change: Change)
	{
	if ( change$firewall != by_commands() || uses_plugins() )
		return;

	local prefix = cat(change$block$prefix);

	if ( prefix !in placed && ! change$lifts )
		add_rule(change$block);
	else if ( prefix in placed && change$lifts )
		remove_rule(placed[prefix], "ended");
	}
