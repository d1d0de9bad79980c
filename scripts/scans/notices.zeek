##! On the manager: completes scan notices.

@load ./counter

module Muster::Scans;

const scan_notes = set(Muster::Address_Scan, Muster::Port_Scan,
    Muster::Mixed_Scan);

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=10
	{
	if ( n$note !in scan_notes )
		return;

	n$n = info$probes;
	n$sub = info$side;

	# A later notice is about all that the incident has counted. Large counts of
	# targets are estimates, which must not exceed the probes.
	if ( n$ts > alarm$ts )
		n$msg = describe_scan(n$src, min_count(info$hosts, info$probes), min_count(
		    info$local_hosts, info$probes), min_count(info$ports,
		    info$probes), info$last - info$first);
	}
