##! On the manager: completes scan notices, and tells the workers of known scanners.

@load ./messages

module Muster::Scans;

const scan_notes = set(Muster::Address_Scan, Muster::Port_Scan,
    Muster::Mixed_Scan);

function scanner_of(info: Muster::IncidentInfo): Scanner
	{
	return Scanner($src=info$src, $note=info$note, $last=info$last);
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( activity?$alarm && info$note in scan_notes )
		hook send_scanner(scanner_of(info));
	}

# Workers that the scan has not reached lately would forget the scanner.
event Muster::incident_logged(info: Muster::IncidentInfo)
	{
	if ( info$note in scan_notes && info$state == "update" )
		hook send_scanner(scanner_of(info));
	}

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

hook Notice::policy(n: Notice::Info) &priority=5
	{
	if ( ( n$note in scan_notes || n$note == Muster::Distributed_Scan )
	    && n$sub == "local" )
		n$actions += set(Notice::ACTION_ALARM, Notice::ACTION_EMAIL);
	}
