##! Decides on a source. Each target that it has failed at weighs up to 1. It is a scanner when
##! the weight passes a threshold, in all or on one port, and its successes do not offset that.

@load ./distributed

module Muster::Scans;

# Over 3, so that the sources of a distributed scan do not give a notice each.
const early_threshold = 4.0;

# Servers elsewhere come and go, and so do the addresses that peers offer. So a local client may
# fail this often for each success on the same port, or on any high one.
const failures_per_server = 5;
const failures_per_peer = 3;
const any_high_port = 0/unknown;

# A client with this many successes on a port, and no answer since, has lost its uplink.
const min_habit = 5;

# Of the successes that have excused a client, these stay to show its habits.
const kept_successes = 50;

redef record Muster::Tally += {
	# The other successes of a remote client that no failure has used up yet.
	spare_successes: count &default=0;
};

# No more of them can be saved up for a scan.
const max_spare_successes = 5000;

# A monitor polls the hosts that it has pinged, and a client whose uplink is back succeeds again.
const patience = 3min;

# Weights are fractions, whose sums are not exact.
const rounding = 0.01;

# What the failures that count add up to.
type Sums: record {
	by_port: table[port] of double;
	surprise: double &default=0.0;
	hosts: set[addr] &default=set();
	dark_hosts: count &default=0;
	is_slow: bool &default=F;
	# Those that a success has cancelled, or that are too old.
	dropped: Muster::Items &default=table();
};

global knows_site = F;

hook Muster::Runtime::expire() &priority=5
	{
	knows_site = Muster::early_scan_detection &&
	    Muster::Counting::services_are_known(Muster::scan_learning_period);
	}

# Desktops fail at hundreds of remote hosts in a day, but at few local ones.
function local_sweep_limit(): double
	{
	return max_double(Muster::local_scan_threshold / 5.0, min_count(
	    Muster::sweep_threshold, Muster::local_scan_threshold));
	}

# From before this visit, only failures at local hosts count, and only if *is_remembered*.
function add_failure(sums: Sums, attempt: Muster::Attempt, context: Context,
    is_in_visit: bool, is_remembered: bool)
	{
	if ( is_cancelled(attempt, context)
	    || ! ( is_in_visit || ( is_remembered && attempt$dst in Site::local_nets ) ) )
		{
		sums$dropped[attempt$dst, attempt$p, "", 0] = attempt$ts;
		return;
		}

	local weight = weight_of(attempt, context, is_in_visit);

	sums$by_port[attempt$p] += weight;

	if ( weight < 1 )
		return;

	sums$is_slow = sums$is_slow || ! is_in_visit;
	sums$surprise += attempt$dst in Site::local_nets ? surprise_of(attempt,
	    attempt$dst in sums$hosts) : 0.0;
	sums$dark_hosts += attempt$dst in Muster::dark_nets && attempt$dst !in
	    sums$hosts ? 1 : 0;
	add sums$hosts[attempt$dst];
	}

function sum_up(tally: Muster::Tally, context: Context, is_remembered: bool,
    tests_early: bool): Sums
	{
	local by_port: table[port] of double &default=0.0;
	local sums = Sums($by_port=by_port);
	local unusual: vector of Muster::Attempt;
	# Failures do not come in order, and the previous visit is longer ago.
	local since = tally$visit - Muster::scan_idle_timeout / 2;
	local is_simple = ! tests_early
	    && |tally$attempts| + |tally$successes| + |Muster::dark_nets| == 0;

	for ( [dst, p, _, _], ts in tally$failures )
		if ( is_simple && ts >= since && dst !in Muster::Counting::service_hosts )
			by_port[p] += 1;
		else if ( ts >= since && [dst, p, ""] in tally$attempts )
			unusual += tally$attempts[dst, p, ""];
		else
			add_failure(sums, [dst, p, ""] in tally$attempts ? tally$attempts[dst, p, ""] :
			    Muster::Attempt($src=tally$src, $ts=ts, $dst=dst,
			    $p=p), context, ts >= since, is_remembered);

	# An ambiguous packet is judged by those before it, so the earlier visits must come first.
	for ( _, attempt in unusual )
		add_failure(sums, attempt, context, T, is_remembered);

	if ( |sums$dropped| > 0 )
		{
		local kept = copy(tally$failures);

		kept -= sums$dropped;
		Muster::keep_failures(tally, kept);
		}

	return sums;
	}

function alarm_for(tally: Muster::Tally, rule: string): Muster::Decision
	{
	return Muster::Decision($alarm=Muster::Alarm($note=Muster::Mixed_Scan,
	    $src=tally$src, $rule=rule));
	}

function decide_remote(tally: Muster::Tally, context: Context): Muster::Decision
	{
	local has_own = has_own_threshold(tally$src);

	# A slow scanner's incident closes between its probes, and it would soon be found again.
	local is_remembered = ! Muster::is_amid_flood(tally)
	    && ! ( tally?$alarm && tally$alarm$rule == /early|slow-.*/ && tally$last - tally$alarm$ts < Muster::incident_renotice_interval );
	local tests_early = is_remembered && ! has_own && knows_site;
	local sums = sum_up(tally, context, is_remembered, tests_early);
	local is_dark = sums$dark_hosts >= Muster::dark_host_threshold;
	local limit = has_own ? own_thresholds[tally$src] : is_dark ? min_count(
	    Muster::scan_threshold, Muster::dark_scan_threshold) :
	    Muster::scan_threshold;
	local sweep_limit = has_own ? limit : is_dark ? min_count(
	    Muster::sweep_threshold, Muster::dark_sweep_threshold) :
	    Muster::sweep_threshold;
	local total = 0.0;
	local widest = 0.0;

	for ( _, weight in sums$by_port )
		{
		total += weight;
		widest = weight > widest ? weight : widest;
		}

	local reached = |context$reached| + tally$spare_successes;
	local gap = max_double(min_double(limit - total, sweep_limit - widest), (
	    reached + 0.5 ) / Muster::successes_per_failure - total);
	local early_gap = tests_early ? early_threshold + reached - sums$surprise :
	    gap;

	if ( gap < rounding )
		return alarm_for(tally, cat(sums$is_slow ? "slow-" : "", has_own ? "subnet" :
		    cat(is_dark ? "dark-" : "", limit - total < rounding ?
		    "pairs" : "sweep")));

	if ( early_gap < rounding )
		return alarm_for(tally, "early");

	return Muster::Decision($gap=min_double(min_double(gap, early_gap),
	    |Muster::dark_nets| > 0 && ! is_dark ? Muster::dark_host_threshold -
	    sums$dark_hosts : gap));
	}

# Drops the failures that a lost uplink explains, and returns the successes at remote hosts by port.
function allow_for_outage(tally: Muster::Tally): table[port] of count
	{
	local habits: table[port] of count &default=0;
	local answered = Muster::Runtime::time_zero;
	local kept: Muster::Items;

	for ( [dst, p, _, _], ts in tally$successes )
		if ( dst !in Site::local_nets )
			{
			++habits[p];
			answered = ts > answered ? ts : answered;
			}

	for ( [dst, p, _, _], ts in tally$failures )
		if ( ts <= answered || habits[p] < min_habit || dst in Site::local_nets )
			kept[dst, p, "", 0] = ts;

	Muster::keep_failures(tally, kept);
	return habits;
	}

function decide_local(tally: Muster::Tally, context: Context): Muster::Decision
	{
	local habits = allow_for_outage(tally);
	local sums = sum_up(tally, context, F, F);
	local credit: table[port] of double &default=0.0;
	local inside: table[port] of double &default=0.0;
	local may_be_excused = 0;
	local total = 0.0;
	local sweep_gap = local_sweep_limit();

	for ( [dst, p] in context$reached )
		{
		local is_unreliable = dst !in Site::local_nets
		    || ( is_udp_port(p) && p >= 1024/udp );

		credit[p] += is_unreliable ? failures_per_server : 1;
		credit[any_high_port] += is_unreliable && port_to_count(p) >= 1024 ?
		    failures_per_peer : 0;
		}

	for ( [dst, p, _, _] in tally$failures )
		{
		inside[p] += dst in Site::local_nets ? 1 : 0;
		credit[any_high_port] -= port_to_count(p) >= 1024 ? 1 : 0;
		may_be_excused += ( dst in Site::local_nets ? is_icmp_port(p) : habits[p] >=
		    min_habit ) ? 1 : 0;
		}

	for ( p, weight in sums$by_port )
		if ( weight > credit[p]
		    && ( port_to_count(p) < 1024 || credit[any_high_port] < 0 || ( is_tcp_port(p) && inside[p] > 0 ) ) )
			{
			total += weight;
			sweep_gap = min_double(sweep_gap, min_double(local_sweep_limit() + ( p in
			    habits ? 0 : credit[p] ) - min_double(inside[p],
			    weight), is_tcp_port(p) && p !in habits ? 2 *
			    local_sweep_limit() - weight : sweep_gap));
			}

	local is_dark = sums$dark_hosts >= Muster::dark_host_threshold;
	local has_own = has_own_threshold(tally$src);
	local pairs_gap = max_double(( has_own ? own_thresholds[tally$src] : is_dark ?
	    min_count(Muster::local_scan_threshold,
	    Muster::dark_local_scan_threshold) : Muster::local_scan_threshold ) -
	    total, ( |context$reached| + 0.5 ) / Muster::successes_per_failure -
	    total);

	if ( pairs_gap >= rounding && ( sweep_gap >= rounding || has_own ) )
		return Muster::Decision($gap=has_own ? pairs_gap : min_double(pairs_gap,
		    sweep_gap));

	if ( may_be_excused * 10 < |tally$failures| * 9 || tally$is_marked )
		return alarm_for(tally, has_own ? "subnet" : pairs_gap >= rounding ? "sweep" :
		    is_dark ? "dark-pairs" : "pairs");

	tally$is_marked = T;
	return Muster::Decision($again=tally$last + patience);
	}

function has_failed_inside(tally: Muster::Tally): bool
	{
	for ( [dst, _, _, _] in tally$failures )
		if ( dst in Site::local_nets )
			return T;

	return F;
	}

# No source is looked through before it has as many failures as its lowest threshold. Asking
# again at three times as many has a remote source's tally saved now and then.
function screen(tally: Muster::Tally): double
	{
	local is_local = |tally$key| == 32 ? tally$key in Site::local_nets :
	    Muster::Runtime::is_local(tally$key);
	local least = |own_thresholds| > 0 && ( |tally$key| > 32 || tally$key in
	    own_thresholds ) ? min_probes : is_local ? min_double(
	    local_sweep_limit(), Muster::dark_local_scan_threshold) :
	    |Muster::dark_nets| > 0 ? min_probes : knows_site ? early_threshold :
	    min_count(Muster::sweep_threshold, Muster::scan_threshold);

	if ( is_local )
		tally$keep = Muster::scan_idle_timeout;
	else if ( ! tally$is_marked
	    && ( |tally$failures| >= min_probes || |tally$key| > 32 ) )
		{
		tally$is_marked = T;
		add_candidate(tally);
		}

	return min_double(least - |tally$failures|, is_local ? least : 2.0 *
	    |tally$failures|);
	}

function decide(tally: Muster::Tally): Muster::Decision
	{
	local is_local = Muster::Runtime::is_local(tally$src);

	# Failures do not come in order, so a visit may have begun a little earlier than it seemed.
	local context = Context(
	    $is_first_visit=tally$visit - tally$first < Muster::scan_idle_timeout / 2);

	local surplus: int = +|tally$successes| + tally$spare_successes -
	    Muster::successes_per_failure * |tally$failures|;

	# A client with far more successes than failures need not be looked through.
	if ( surplus >= 0 && ! ( is_local && has_failed_inside(tally) ) )
		{
		Muster::keep_failures(tally, table());
		tally$successes = Muster::Counting::some_of(tally$successes,
		    Muster::Runtime::time_zero, kept_successes);
		tally$spare_successes = is_local || surplus < |tally$successes| ? 0 :
		    min_count(|surplus| - |tally$successes|,
		    max_spare_successes);
		tally$is_marked = ! is_local;
		return Muster::Decision($gap=min_probes);
		}

	for ( [dst, p, _, _], ts in tally$successes )
		if ( ts >= ( is_local ? tally$visit : tally$first ) -
		    Muster::scan_idle_timeout )
			{
			add context$reached[dst, p];
			add context$reached_hosts[dst];
			}

	return is_local ? decide_local(tally, context) : decide_remote(tally, context);
	}
