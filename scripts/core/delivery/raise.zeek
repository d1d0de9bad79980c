##! Where alarms and activities enter, on any node.

@load ./ledger
@load ./notices

module Muster::Delivery;

export {
	## Completes an alarm and applies :zeek:see:`Muster::alarm_policy`.
	##
	## Returns: False if the alarm is dropped.
	global admit: function(alarm: Muster::Alarm): bool;

	## Runs on the node that raised an admitted alarm.
	global alarm_raised: hook(alarm: Muster::Alarm);

	## Runs on the node that observed an activity, and on the manager when it gets there.
	## At priority 0 it is passed on, or counted into its incident. Break to take it.
	global activity_observed: hook(activity: Muster::Activity);

	## Appends a rule's name to an incident's or a group's, unless it is there or they are full.
	global add_rule: function(rules: vector of string, rule: string);

	## True until the exemptions have arrived. What is raised meanwhile waits for them.
	global is_holding = F;
	global stop_holding: function();

	## What this node holds until the logger has it, in alarms.
	global backlog = 0;
}

const max_rules = 20;

function add_rule(rules: vector of string, rule: string)
	{
	for ( _, known in rules )
		if ( known == rule )
			return;

	if ( |rules| < max_rules )
		rules += rule;
	}

# Alarms and activities, by their turn.
global held: table[count] of any;
global released = 0;

function hold(each: any)
	{
	held[released + |held|] = each;
	}

function complete(alarm: Muster::Alarm)
	{
	if ( ! alarm?$ts )
		alarm$ts = Muster::Runtime::timestamp();

	if ( ! alarm?$node )
		alarm$node = Muster::Runtime::this_node;

	alarm$id = Muster::Runtime::new_id();
	delete alarm$incident;
	}

function admit(alarm: Muster::Alarm): bool
	{
	complete(alarm);

	if ( ! hook Muster::alarm_policy(alarm) )
		delete alarm$id;

	return alarm?$id;
	}

function Muster::raise(alarm: Muster::Alarm)
	{
	if ( ( is_holding || |held| > 0 ) && |held| < Muster::max_backlog )
		{
		complete(alarm);
		hold(copy(alarm));
		}
	else if ( admit(alarm) )
		hook alarm_raised(copy(alarm));
	}

function release_one(): bool
	{
	if ( |held| == 0 )
		return F;

	local each = held[released];

	delete held[released];
	++released;

	if ( each is Muster::Activity )
		hook activity_observed(each as Muster::Activity);
	else if ( hook Muster::alarm_policy(each as Muster::Alarm) )
		hook alarm_raised(each as Muster::Alarm);

	return T;
	}

function stop_holding()
	{
	is_holding = F;
	Muster::Runtime::in_slices("held alarms", release_one);
	}

hook reporting(report: Report)
	{
	report$upcoming += |held|;
	}

hook Muster::Runtime::stop_detectors() &priority=100
	{
	is_holding = F;

	while ( |held| > 0 )
		release_one();
	}

function Muster::observe(activity: Muster::Activity)
	{
	if ( ! activity?$last )
		activity$last = Muster::Runtime::timestamp();

	if ( ! activity?$first )
		activity$first = activity$last;

	if ( activity?$alarm && ! activity$alarm?$node )
		activity$alarm$node = Muster::Runtime::this_node;

	if ( ( is_holding || |held| > 0 ) && |held| < Muster::max_backlog )
		hold(activity);
	else
		hook activity_observed(activity);
	}

function Muster::backlog_has_room(): bool
	{
	return backlog < Muster::max_backlog;
	}
