##! On proxies: a reported source's attempts go to its incident, as totals. So a proxy
##! that takes over counts nothing twice, and the manager raises the alarm only once.

@load ./updates

module Muster::Counting;

const max_answered = 100;

function forget_targets(tally: Muster::Tally)
	{
	tally$hosts = set();
	tally$ports = set();
	}

function forget_items(tally: Muster::Tally)
	{
	local counter = owners[tally$owner]$counter;

	if ( counter?$after_alarm )
		counter$after_alarm(tally);

	if ( |tally$failures| + |tally$successes| > 0 )
		{
		tally$failures = table();
		tally$successes = table();
		}

	forget_targets(tally);
	tally$first = tally$last;
	}

# Turns the items into targets.
function take_activity(tally: Muster::Tally): Muster::Activity
	{
	local answered: set[addr, port];
	local reached: set[addr, port];
	local hosts = tally$hosts;
	local ports = tally$ports;

	for ( [dst, p, item], failure in tally$failures )
		{
		if ( failure$weight == 0 && ! tally$counts_unsure )
			next;

		if ( item == "" )
			{
			add hosts[dst];
			add ports[p];
			}
		else if ( failure?$dst )
			add hosts[failure$dst];

		if ( failure$answered && |answered| < max_answered )
			add answered[dst, p];
		}

	for ( [dst, p, item] in tally$successes )
		if ( item == "" && |answered| < max_answered )
			{
			add answered[dst, p];
			add reached[dst, p];
			}

	local activity = Muster::Activity($note=owners[tally$owner]$counter$note,
	    $src=tally$src, $first=tally$first, $last=tally$last, $hosts=hosts,
	    $ports=ports, $min_probes=tally$failed + ( tally$counts_unsure ?
	    tally$unsure : 0 ));

	if ( |answered| > 0 )
		activity$answered = answered;

	if ( |reached| > 0 )
		activity$reached = reached;

	return activity;
	}

# The alarm goes with each, since an exemption may have dropped it before.
function observe(tally: Muster::Tally, activity: Muster::Activity)
	{
	if ( tally?$alarm )
		{
		activity$note = tally$alarm$note;
		activity$alarm = copy(tally$alarm);

		if ( activity?$has_only_reached )
			activity$alarm$ts = activity$last;
		}

	Muster::observe(activity);
	forget_items(tally);
	}

function report(tally: Muster::Tally)
	{
	local activity = take_activity(tally);

	if ( |tally$failures| + |tally$hosts| == 0
	    && horizon - tally$last > Muster::incident_idle_timeout )
		{
		activity$has_only_reached = T;
		activity$first = activity$last = tally$active;
		activity$min_probes = 0;
		}

	observe(tally, activity);
	}

function start_reporting(tally: Muster::Tally, alarm: Muster::Alarm)
	{
	local counter = owners[tally$owner]$counter;
	local unsure = 0;
	local first = tally$last;

	for ( _, failure in tally$failures )
		{
		if ( failure$ts < first )
			first = failure$ts;

		if ( failure$weight == 0 )
			++unsure;
		}

	# Zeek gives up on attempts in no strict order, so a pause may hide the very first.
	if ( |tally$hosts| == 0 || |first - tally$first| > 10 )
		tally$first = first;

	tally$counts_unsure = 2 * unsure > |tally$failures|;

	local activity = take_activity(tally);

	if ( ! alarm?$ts )
		alarm$ts = tally$last;

	if ( counter?$severity )
		alarm$severity = counter$severity;

	if ( counter?$technique )
		alarm$technique = counter$technique;

	if ( counter?$describe )
		counter$describe(alarm, tally);

	tally$alarm = alarm;
	tally$weight = 0.0;
	tally$is_reported = tally$is_unsaved = T;
	tally$keep = max_interval(tally$keep, Muster::incident_idle_timeout);
	delete tally$example;
	observe(tally, activity);
	}
