##! On the manager: the back end that keeps one NetControl rule for each prefix that is blocked.
##!
##! NetControl cannot extend a rule, and a plugin that is given the same rule twice
##! never removes it. So a rule is placed for well over its block's time and removed
##! when the block ends. Its own expiry is only for a manager that never comes back.

@load ./commands

module Muster::Respond;

type Placed: record {
	id: string;
	ends: time;
	# Set while a plugin owes an answer.
	asked: time &optional;
};

# By prefix.
global placed: table[string] of Placed;

# Runs when a rule has gone, which a block may still need.
global rule_gone: hook(prefix: string);

const location = "Muster";
const answer_patience = 30sec;

# NetControl discards a rule with the same entity as another. The empty *mac* keeps
# Muster's apart from the site's own.
function rule_for(prefix: subnet, lifetime: interval): NetControl::Rule
	{
	return NetControl::Rule($ty=NetControl::DROP, $target=NetControl::FORWARD,
	    $entity=NetControl::Entity($ty=NetControl::ADDRESS, $ip=prefix,
	    $mac=""), $expire=lifetime, $location=location);
	}

function add_rule(change: Change)
	{
	local lifetime = 2 * max_interval(change$block$until -
	    Muster::Runtime::timestamp(), 0sec) + 1min;
	local id = NetControl::add_rule(rule_for(change$block$prefix, lifetime));

	if ( id == "" )
		finish_change(change, "no NetControl plugin took the rule; activate one, or set Muster::block_command and Muster::unblock_command");
	else
		placed[cat(change$block$prefix)] = Placed($id=id,
		    $ends=current_time() + lifetime, $asked=current_time());
	}

function remove_rule(entry: Placed)
	{
	entry$asked = current_time();
	NetControl::remove_rule(entry$id, "ended");
	}

# NetControl forgets the rule, so that the next attempt reaches every plugin again.
function give_up_rule(prefix: string, error: string)
	{
	local id = placed[prefix]$id;

	delete placed[prefix];

	for ( _, rule in NetControl::find_rules_subnet(to_subnet(prefix)) )
		if ( rule$id == id )
			NetControl::delete_rule(id, "failed");

	if ( [prefix, by_plugins] in changes )
		finish_change(changes[prefix, by_plugins], error);
	}

function is_sites_drop(rule: NetControl::Rule): bool
	{
	return rule$ty == NetControl::DROP
	    && rule$entity$ty == NetControl::ADDRESS
	    && ! ( rule?$location && rule$location == location );
	}

# A plugin that lifts Muster's rule would lift the site's with it.
function is_dropped_by_site(prefix: subnet): bool
	{
	for ( _, rule in NetControl::find_rules_subnet(prefix) )
		if ( is_sites_drop(rule) && rule$entity$ip == prefix )
			return T;

	return F;
	}

# NetControl removes only a rule that it has, so one from before a restart is added first.
function advance(change: Change)
	{
	local prefix = cat(change$block$prefix);

	if ( prefix !in placed
	    && ( ! change$lifts || change$block$confirmed_until > Muster::Runtime::time_zero ) )
		add_rule(change);
	else if ( prefix in placed && placed[prefix]?$asked )
		{
		if ( current_time() - placed[prefix]$asked > answer_patience )
			give_up_rule(prefix, "a NetControl plugin did not answer within 30 s");
		}
	else if ( prefix in placed
	    && ( change$lifts ? ! is_dropped_by_site(change$block$prefix) : change$block$until > placed[prefix]$ends ) )
		remove_rule(placed[prefix]);
	else
		finish_change(change, "");
	}

function apply_rules(batch: vector of Change)
	{
	for ( _, change in batch )
		if ( ! zeek_is_terminating() || is_last_run() )
			advance(change);
	}

# NetControl takes no rule until its plugins have started, which one may never do.
event zeek_init() &priority=1000
	{
	back_ends[by_plugins] = BackEnd($apply=apply_rules,
	    $busy_until=current_time() + 30sec);
	}

event NetControl::init_done()
	{
	back_ends[by_plugins]$busy_until = Muster::Runtime::time_zero;
	}

function is_current(rule: NetControl::Rule): bool
	{
	return rule$entity?$ip
	    && cat(rule$entity$ip) in placed
	    && placed[cat(rule$entity$ip)]$id == rule$id;
	}

event NetControl::rule_added(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	if ( is_current(r) )
		delete placed[cat(r$entity$ip)]$asked;
	}

event NetControl::rule_exists(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	if ( is_current(r) )
		delete placed[cat(r$entity$ip)]$asked;
	}

# Another plugin may have confirmed the rule before this one failed.
event NetControl::rule_error(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string) &priority=-10
	{
	if ( ! is_current(r) )
		return;

	hook rule_gone(cat(r$entity$ip));
	give_up_rule(cat(r$entity$ip), fmt("a NetControl plugin said: %s", msg));
	}

event NetControl::rule_destroyed(r: NetControl::Rule)
	{
	local prefix = r$entity?$ip ? cat(r$entity$ip) : "";

	if ( is_current(r) )
		{
		delete placed[prefix];

		if ( [prefix, by_plugins] in changes && changes[prefix, by_plugins]$lifts )
			finish_change(changes[prefix, by_plugins], "");
		else
			hook rule_gone(prefix);
		}
	# The site's rule may have taken Muster's with it, or kept it from being removed.
	else if ( prefix in placed && is_sites_drop(r) && ! placed[prefix]?$asked )
		remove_rule(placed[prefix]);
	}
