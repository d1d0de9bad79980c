##! Distributed scans: two counters, whose items are the sources that look like scanners but stay
##! below the thresholds. One counts them by prefix, and the other by port.

@load ./weights

module Muster::Scans;

# Fewer failures do not tell an IPv4 source from a forged one.
const min_probes = 3;

# Unrelated scanners share ports far more often than prefixes.
const port_factor = 3;

# Bots probe a popular port all day. In a surge, this time has four times the usual number.
const surge_period = 10min;
const surge_factor = 4;
const port_memory = 6hr;

# The notice waits for the sources that are still to come.
const gathering_time = 6min;

const named_sources = 3;

global prefix_counter: Muster::CounterState;
global port_counter: Muster::CounterState;

# Sources with a few failures wait for one or two such periods. By then a fast scanner is
# reported by itself, and a flood is known.
const candidate_wait = 30sec;

# By the multiple of that period which is nearest to when their failures became known.
global candidates: table[count] of vector of Muster::Tally
    &default_insert=vector();

function add_candidate(tally: Muster::Tally)
	{
	candidates[double_to_count(max_double(|tally$last|, |Muster::Runtime::now()|) /
	    |candidate_wait|)] += tally;
	}

function prefix_of(src: addr): subnet
	{
	return mask_addr(src, is_v4_addr(src) ? 24 : 32);
	}

# In IPv6 an address for each probe costs nothing, so there one probe is enough among those
# that share its port.
function count_for_others(tally: Muster::Tally)
	{
	if ( ! Muster::detect_distributed_scans
	    || tally$is_reported
	    || Muster::is_amid_flood(tally)
	    || |tally$successes| >= |tally$failures|
	    || tally$src in own_thresholds )
		return;

	local ports: set[port];

	for ( [dst, p, _, _], ts in tally$failures )
		if ( p !in ports
		    && dst in Site::local_nets
		    && ! is_expected(dst, p)
		    && ! ( is_icmp_port(p) && dst in Muster::Counting::service_hosts )
		    && ( [dst, p, ""] !in tally$attempts || ! tally$attempts[dst, p, ""]?$ambiguity ) )
			{
			add ports[p];

			if ( |ports| == 1 || is_v6_addr(tally$src) )
				Muster::count_failed(prefix_counter, Muster::Attempt($src=tally$src,
				    $ts=tally$last, $dst=dst, $p=p, $item=cat(
				    tally$src), $is_plain=T));

			if ( |tally$failures| >= min_probes )
				Muster::count_failed(port_counter, Muster::Attempt($src=tally$src,
				    $ts=tally$last, $dst=dst, $p=p, $item=cat(
				    prefix_of(tally$src)), $is_plain=T));
			}
	}

function take_candidates(until: time)
	{
	for ( period in table_keys(candidates) as set[count] )
		if ( ( period + 0.5 ) * |candidate_wait| <= |until| )
			{
			for ( _, tally in candidates[period] )
				count_for_others(tally);

			delete candidates[period];
			}
	}

hook Muster::Runtime::expire()
	{
	if ( |candidates| > 0 )
		take_candidates(Muster::Runtime::now() - candidate_wait);
	}

hook Muster::Runtime::stop_detectors()
	{
	take_candidates(Muster::Runtime::now() + 1day);
	}

# The end of the period with the most sources. They do not come in order.
function peak_of(tally: Muster::Tally, after: time): time
	{
	local times = sort(table_values(tally$failures) as vector of time) as vector of
	    time;
	local peak = tally$last;
	local first = 0;
	local most = 0;

	for ( last, ts in times )
		{
		while ( times[first] < ts - surge_period )
			++first;

		if ( times[first] > after && last - first >= most )
			{
			most = last - first;
			peak = ts;
			}
		}

	return peak;
	}

function decide_on_crowd(tally: Muster::Tally): Muster::Decision
	{
	local is_port = tally$name == port_counter$name;
	local reported = tally?$alarm ? tally$alarm$ts : Muster::Runtime::time_zero;
	# The last alarm's incident has counted the sources that followed it.
	local until = is_port ? peak_of(tally, reported + Muster::incident_idle_timeout -
	    surge_period) : tally$last;
	local since = Muster::Runtime::later(reported, until - ( is_port ? surge_period :
	    prefix_counter$counter$window ));
	local members: set[string];
	local targets: set[addr, port];
	local earlier = 0;

	local ports: set[port];
	local oldest = since;

	for ( [dst, p, item, _], ts in tally$failures )
		if ( ts <= since )
			{
			++earlier;
			oldest = ts < oldest ? ts : oldest;
			}
		else if ( ts <= until )
			{
			add members[item];
			add targets[dst, p];
			add ports[p];
			}

	local usual = is_port ? earlier * ( surge_period / max_interval(surge_period,
	    since - oldest) ) : 0.0;
	local threshold = ( is_port ? port_counter : prefix_counter
	    )$counter$threshold;

	# Sources that all want the same few targets are the clients of a dead server.
	local gap = max_double(max_double(threshold, surge_factor * usual) - |members|,
	    threshold / 2 - |targets|);

	if ( gap > 0 )
		return Muster::Decision($gap=gap);

	local names = members as vector of string;

	sort(names, strcmp);

	# The next alarm joins the same incident, if that is still open.
	local alarm = Muster::Alarm($note=Muster::Distributed_Scan,
	    $src=tally?$alarm ? tally$alarm$src : tally$src,
	    $evidence="unconfirmed", $rule=is_port ? "port" : "prefix",
	    $sub="remote", $technique="T1595.001");

	alarm$msg = fmt("%d %s scanned the site%s, among them %s", |members|, is_port ?
	    "networks" : fmt("sources in %s", prefix_of(alarm$src)), |ports| == 1 ?
	    fmt(" on %s", ( ports as vector of port )[0]) : "", join_string_vec(
	    names[:named_sources], ", "));

	if ( is_port && ( tally$crossed > until || tally$crossed < since ) )
		alarm$ts = until - surge_period / 2;

	if ( |ports| == 1 )
		alarm$p = ( ports as vector of port )[0];

	tally$n = |tally$failures| - earlier;
	return Muster::Decision($alarm=alarm);
	}

function prefix_subject(attempt: Muster::Attempt): string
	{
	return cat(prefix_of(attempt$src), is_v6_addr(attempt$src) ? cat(attempt$p) :
	    "");
	}

function port_subject(attempt: Muster::Attempt): string
	{
	return cat(attempt$p);
	}

# One botnet may sweep several ports, whose alarms then name the same source.
function name_subject(tally: Muster::Tally, activity: Muster::Activity)
	{
	activity$subject = cat(tally$key);
	}

function register_crowds()
	{
	prefix_counter = Muster::register_counter("scan-prefixes", Muster::Counter(
	    $note=Muster::Distributed_Scan,
	    $threshold=Muster::distributed_scan_threshold,
	    $first_look=Muster::distributed_scan_threshold,
	    $window=max_interval(Muster::slow_scan_timeout, 1hr),
	    $subject=prefix_subject, $decide=decide_on_crowd,
	    $after_alarm=name_subject, $delay=gathering_time,
	    $max_failures=1000));
	port_counter = Muster::register_counter("scan-ports", Muster::Counter(
	    $note=Muster::Distributed_Scan,
	    $threshold=port_factor * Muster::distributed_scan_threshold,
	    $first_look=port_factor * Muster::distributed_scan_threshold,
	    $window=port_memory, $subject=port_subject, $decide=decide_on_crowd,
	    $after_alarm=name_subject, $delay=gathering_time, $keeps_failures=T,
	    $max_failures=2000));
	}
