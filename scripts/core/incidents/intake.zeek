##! Counts alarms and activities into their incidents.

@load ./links

module Muster::Incidents;

const max_answered = 100;
const max_report_delay = 4min;

function is_worse(alarm: Muster::Alarm, info: Muster::IncidentInfo): bool
	{
	return alarm?$severity
	    && ( ! info?$severity || Muster::severity_rank[alarm$severity] > Muster::severity_rank[info$severity] );
	}

# One such request is as often a mistake, and botnets send them by the thousand.
function is_lone_and_low(info: Muster::IncidentInfo): bool
	{
	return info$alarms == 1 && info?$severity && info$severity == "low";
	}

function open_if_new(incident: Incident)
	{
	if ( incident$info$state == "" )
		write_row(incident, "open", incident$info$last);
	}

function renotice_if_due(incident: Incident)
	{
	if ( incident$info$last - incident$noticed <
	    Muster::incident_renotice_interval )
		return;

	update_counts(incident);
	raise_notice(incident, incident$info$last);
	}

function with_added(names: vector of string, more: vector of string): vector of
    string
	{
	for ( _, name in more )
		Muster::Delivery::add_rule(names, name);

	return names;
	}

hook Muster::Delivery::alarms_arrived(alarm: Muster::Alarm, n: count,
    last: time, other_rules: vector of string)
	{
	local incident = incident_for(alarm$note, alarm$src, alarm$ts, last);
	local info = incident$info;
	local is_first = ! incident?$alarm;
	local is_unnoticed = is_first || is_lone_and_low(info);
	local has_risen = is_worse(alarm, info);
	local was_serious = incident$is_serious;

	info$alarms += n;
	alarm$incident = info$id;
	incident$alarm = alarm;

	if ( has_risen )
		info$severity = alarm$severity;

	if ( alarm?$rule || |other_rules| > 0 )
		info$rules = with_added(with_added(info?$rules ? info$rules : vector(),
		    alarm?$rule ? vector(alarm$rule) : other_rules),
		    other_rules);

	if ( alarm?$dst )
		count_one(incident$hosts, alarm$dst);

	if ( alarm?$p )
		count_one(incident$ports, count_to_v4_addr(|alarm$p|));

	local is_noticed = weigh_alarm(incident, alarm);

	open_if_new(incident);
	hook Muster::alarm_received(info, alarm, n);

	if ( is_noticed || is_lone_and_low(info) )
		return;

	if ( is_first )
		raise_notice(incident, alarm$ts);
	else if ( is_unnoticed || has_risen || was_serious != incident$is_serious )
		renotice(incident, alarm);
	else
		renotice_if_due(incident);
	}

function count_ports(incident: Incident, ports: set[port])
	{
	local values: set[addr];

	# Unlike port_to_count, |p| tells the protocols apart.
	for ( p in ports )
		add values[count_to_v4_addr(|p|)];

	count_all(incident$ports, values);
	}

function count_answered(incident: Incident, answered: set[addr, port])
	{
	if ( ! incident?$answered )
		incident$answered = set();

	for ( [dst, p] in answered )
		if ( |incident$answered| < max_answered )
			add incident$answered[target_name(dst, p)];
	}

hook Muster::Delivery::activity_observed(activity: Muster::Activity)
	{
	local detector = Muster::Runtime::detector_of[activity$note];
	local key = Muster::Runtime::source_key(activity$src);
	local was_open = is_open(detector, key, activity$first);
	local came_back = return_in(activity);

	if ( activity?$has_only_reached && ! was_open && came_back == "" )
		return;

	# An incident from an earlier release has no subjects, and has had its alarm.
	local is_other_subject = was_open
	    && activity?$subject
	    && |incidents[detector, key]$subjects| > 0
	    && activity$subject !in incidents[detector, key]$subjects;
	local raises = activity?$alarm
	    && ( ! was_open || is_other_subject || ! incidents[detector, key]?$alarm || is_worse(activity$alarm, incidents[detector, key]$info) );

	if ( raises ? ! Muster::Delivery::admit(activity$alarm) : ! was_open &&
	    activity$probes == 0 )
		return;

	local incident = incident_for(activity$note, activity$src, activity$first,
	    activity$last);
	local info = incident$info;

	# A counter's next report takes a while to come.
	if ( activity?$alarm )
		incident$heard = Muster::Runtime::later(incident$heard, info$last +
		    min_interval(max_report_delay, Muster::incident_idle_timeout /
		    2));

	info$probes = activity$probes + ( raises ? info$probes + activity$min_probes :
	    max_count(info$probes, activity$min_probes) );

	if ( activity?$hosts )
		count_all(incident$hosts, activity$hosts, activity?$is_sampled
		    && activity$is_sampled);

	if ( activity?$ports )
		count_ports(incident, activity$ports);

	if ( activity?$answered )
		count_answered(incident, activity$answered);

	local verdict = Muster::Gate::judge_activity(activity, came_back);

	if ( verdict$priority == "urgent" )
		info$served += activity$served;
	else
		delete activity$served;

	if ( activity?$msg
	    && ( ! info?$outcome || ( activity?$served && activity$served == info$served ) ) )
		info$outcome = activity$msg;

	if ( activity?$found )
		info$found = with_added(info?$found ? info$found : vector(), activity$found);

	raise_priority(incident, verdict);

	if ( raises )
		hook Muster::Delivery::alarm_raised(activity$alarm);

	if ( activity?$subject )
		add incident$subjects[activity$subject];

	if ( raises && is_other_subject )
		renotice(incident, activity$alarm);

	open_if_new(incident);
	hook Muster::activity_received(info, activity);
	renotice_if_due(incident);
	}
