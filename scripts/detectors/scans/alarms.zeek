##! The counter of scans, and the text of its alarms and notices.

@load ./decide

module Muster::Scans;

global probes: Muster::CounterState;

const scan_notes = set(Muster::Address_Scan, Muster::Port_Scan,
    Muster::Mixed_Scan);

# A scanner that has found something is watched for this long, in case it comes back to use it.
const finds_memory = 7days;

const max_listed = 100;
const max_named_ports = 3;

const threshold_entry = /[0-9a-fA-F:.\[\]]+\/[0-9]{1,3} *= *[0-9]{1,9}/;

function scan_text(alarm: Muster::Alarm, hosts: count, local_hosts: count,
    ports: string, duration: interval): string
	{
	return fmt("%s scanned %s on %s in %.0f s", alarm$src, hosts == 1 && alarm?$dst ?
	    cat(alarm$dst) : fmt("%s (%d local)", Muster::Runtime::plural(hosts,
	    "host"), local_hosts), ports, duration);
	}

# Large counts of targets are estimates, which must not exceed the probes.
function text_so_far(info: Muster::IncidentInfo, alarm: Muster::Alarm): string
	{
	return scan_text(alarm, min_count(info$hosts, info$probes), min_count(
	    info$local_hosts, info$probes), info?$port_list && info$ports <=
	    max_named_ports ? join_string_vec(info$port_list, ", ") :
	    Muster::Runtime::plural(min_count(info$ports, info$probes), "port"),
	    info$last - info$first);
	}

@if ( Muster::Runtime::is_manager )
hook Muster::Incidents::describing(info: Muster::IncidentInfo,
    alarm: Muster::Alarm)
	{
	if ( alarm$note !in scan_notes || info$probes == 0 )
		return;

	info$summary = text_so_far(info, alarm);
	break;
	}
@endif

function describe(alarm: Muster::Alarm, tally: Muster::Tally)
	{
	const few = 5;
	local hosts = tally$counts$hosts;
	local ports = tally$counts$ports;
	local is_local = Muster::Runtime::is_local(alarm$src);
	local local_hosts = 0;

	for ( host in hosts )
		local_hosts += host in Site::local_nets ? 1 : 0;

	if ( |hosts| == 1 )
		alarm$dst = ( hosts as vector of addr )[0];

	if ( |ports| == 1 )
		alarm$p = ( ports as vector of port )[0];

	alarm$note = |hosts| > few && |ports| > few ? Muster::Mixed_Scan : |ports| <=
	    |hosts| ? Muster::Address_Scan : Muster::Port_Scan;
	alarm$evidence = "unconfirmed";
	alarm$sub = is_local ? "local" : "remote";

	# Network service discovery from within, or scanning of IP blocks.
	alarm$technique = is_local ? "T1046" : "T1595.001";
	alarm$msg = scan_text(alarm, |hosts|, local_hosts, alarm?$p ? cat(alarm$p) :
	    Muster::Runtime::plural(|ports|, "port"), tally$last -
	    tally$counts$first);
	}

# A connection that it has only opened and reset is a find, and no use of the service.
function list_reached(tally: Muster::Tally, activity: Muster::Activity)
	{
	local answered: set[addr, port] = activity?$answered ? activity$answered :
	    set();
	local reached: set[addr, port];

	for ( [dst, p, _, _] in tally$successes )
		if ( [dst, p] !in answered && |reached| < max_listed )
			add reached[dst, p];

	if ( |reached| > 0 )
		{
		activity$reached = reached;
		activity$answered = answered | reached;
		}

	if ( activity?$answered && ! Muster::Runtime::is_local(activity$src) )
		tally$watch = finds_memory;
	}

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=10
	{
	if ( n$note !in scan_notes && n$note != Muster::Distributed_Scan )
		return;

	n$n = info$probes;
	n$sub = info$side;

	# A later notice is about all that the incident has counted.
	if ( n$note in scan_notes
	    && ( n$ts > alarm$ts || info$ports <= max_named_ports )
	    && info$probes > 0 )
		n$msg = text_so_far(info, alarm);
	}

function gather_own_thresholds()
	{
	own_thresholds = copy(Muster::subnet_scan_thresholds);

	for ( entry in Muster::subnet_scan_threshold_list )
		{
		local parts = split_string(strip(entry), / *= */);

		if ( strip(entry) == threshold_entry && is_valid_subnet(parts[0]) )
			own_thresholds[to_subnet(parts[0])] = to_count(parts[1]);
		else if ( Muster::Runtime::is_manager )
			Muster::Runtime::warn(fmt("Muster: '%s' in subnet_scan_threshold_list is ignored; write it like 192.0.2.0/24=50",
			    entry));
		}
	}

# Zeek gives up on a SYN after 5 s. The decision waits a little longer, for slow servers and for
# the SYN that a client repeats after 7 s.
function register()
	{
	probes = Muster::register_counter("scans", Muster::Counter(
	    $note=Muster::Mixed_Scan, $threshold=Muster::sweep_threshold,
	    $first_look=min_probes, $first_look_v6=1.0, $window=max_interval(
	    Muster::scan_idle_timeout, Muster::slow_scan_timeout),
	    $lead=Muster::scan_idle_timeout, $delay=8sec, $screen=screen,
	    $decide=decide, $describe=describe, $after_alarm=list_reached,
	    $max_failures=1000));
	gather_own_thresholds();
	register_crowds();
	Muster::Runtime::switch_events("Muster::scans", Muster::detect_scans);
	}

event zeek_init()
	{
	Muster::Runtime::follow_options(vector("Muster::detect_scans",
	    "Muster::sweep_threshold", "Muster::slow_scan_timeout",
	    "Muster::scan_idle_timeout", "Muster::subnet_scan_thresholds",
	    "Muster::subnet_scan_threshold_list",
	    "Muster::distributed_scan_threshold"), register);
	}
