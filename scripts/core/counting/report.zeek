##! On proxies: raises a tally's alarm, and passes what its source goes on to do to the incident.

@load ./horizon

module Muster::Counting;

# Sums of fractions are not exact.
const rounding = 0.0001;
const max_answered = 100;

# The reported tallies that the senders are to be told of.
global untold: table[string, addr] of Muster::Tally;

function tell_senders(tally: Muster::Tally)
	{
	if ( ! counters[tally$name]$counter?$subject )
		untold[tally$name, tally$key] = tally;
	}

function count_target(tally: Muster::Tally, dst: addr, p: port, ts: time)
	{
	if ( ! tally?$counts )
		tally$counts = Muster::Counts($first=ts, $last=ts);

	++tally$counts$n;
	tally$last = ts > tally$last ? ts : tally$last;

	if ( dst != [::] )
		{
		add tally$counts$hosts[dst];
		add tally$counts$ports[p];
		}
	}

function Muster::keep_failures(tally: Muster::Tally, kept: Muster::Items)
	{
	if ( |kept| == |tally$failures| )
		return;

	local attempts: table[addr, port, string] of Muster::Attempt;

	tally$n = |kept| == 0 ? 0 : max_count(|kept|, tally$n - min_count(tally$n,
	    |tally$failures| - |kept|));
	tally$failures = kept;
	tally$first = tally$last;

	for ( [dst, p, item, _], ts in kept )
		{
		tally$first = ts < tally$first ? ts : tally$first;

		if ( [dst, p, item] in tally$attempts )
			attempts[dst, p, item] = tally$attempts[dst, p, item];
		}

	tally$attempts = attempts;
	}

function forget_before(tally: Muster::Tally, ts: time)
	{
	Muster::keep_failures(tally, some_of(tally$failures, ts, |tally$failures|));
	tally$first = |tally$failures| == 0 ? ts : tally$first;
	}

# The alarm goes with each activity, since an exemption may have dropped it before. The manager
# raises it only once. It takes the probes of a first report, which another proxy may have made
# too, for a lower bound.
function report(tally: Muster::Tally, is_first: bool &default=F)
	{
	local counter = counters[tally$name]$counter;
	local activity = Muster::Activity($note=tally$alarm$note, $src=tally$alarm$src,
	    $first=tally$last, $last=tally$last, $alarm=copy(tally$alarm));

	if ( tally?$counts )
		{
		activity$first = tally$counts$first;
		activity$probes = is_first ? 0 : tally$counts$n;
		activity$min_probes = is_first ? tally$counts$n : 0;
		activity$hosts = tally$counts$hosts;
		activity$is_sampled = tally$counts$is_sampled;
		activity$ports = tally$counts$ports;

		if ( |tally$counts$answered| > 0 )
			activity$answered = tally$counts$answered;
		}
	else if ( horizon - tally$last > Muster::incident_idle_timeout )
		{
		activity$has_only_reached = T;
		activity$alarm$ts = activity$first = activity$last = horizon;
		}

	# A proxy that lags may have successes from after this incident, which are for the next report.
	local later = tally?$counts && |tally$successes| > 0 ? some_of(tally$successes,
	    tally$last + Muster::incident_idle_timeout, counter$max_successes) :
	    Muster::Items();

	for ( [dst, p, item, repeat] in later )
		delete tally$successes[dst, p, item, repeat];

	if ( counter?$after_alarm )
		counter$after_alarm(tally, activity);

	if ( tally?$counts || activity?$reached || activity?$found )
		Muster::observe(activity);

	delete tally$counts;
	tally$successes = later;
	tell_senders(tally);
	}

function start_reporting(counter: Muster::Counter, tally: Muster::Tally,
    alarm: Muster::Alarm)
	{
	local counts = tally?$counts ? tally$counts : Muster::Counts(
	    $first=tally$first, $last=tally$last);
	local hosts = counts$hosts;
	local ports = counts$ports;
	local times = table_values(tally$failures) as vector of time;

	for ( [dst, p, _, _] in tally$failures )
		{
		add hosts[dst];
		add ports[p];
		}

	# Workers' failures do not come in order.
	times += tally$first;
	tally$first = ( sort(times) as vector of time )[0];

	# These stand for no target.
	delete hosts[[::]];
	delete ports[0/unknown];

	for ( _, attempt in tally$attempts )
		if ( attempt$answered && |counts$answered| < max_answered )
			add counts$answered[attempt$dst, attempt$p];

	counts$n += tally$n;
	counts$first = tally$first;
	tally$counts = counts;

	if ( ! alarm?$ts )
		alarm$ts = tally?$crossed ? tally$crossed : tally$last;

	if ( counter?$severity )
		alarm$severity = counter$severity;

	if ( counter?$technique )
		alarm$technique = counter$technique;

	if ( counter?$describe )
		counter$describe(alarm, tally);

	tally$alarm = alarm;
	tally$is_reported = T;
	tally$keep = max_interval(tally?$keep ? tally$keep : counter$window,
	    Muster::incident_idle_timeout);
	report(tally, T);

	if ( ! counter$keeps_failures )
		Muster::keep_failures(tally, table());
	}
