##! On the manager: turns detections and summaries into one incident per scanner.

@load ./main

module Muster;

redef record Incident += {
	# The proxy's count stands in until the workers' summaries have passed it.
	probes_at_least: count &default=0;
	answered: set[string] &optional;
};

const scan_kind = "scan";
const scan_notes = set(Address_Scan, Port_Scan, Mixed_Scan);

function wanted_for(incident: Incident): Wanted
	{
	return Wanted($key=incident$key, $note=incident$info$note,
	    $last=incident$info$last);
	}

function count_targets(incident: Incident, hosts: set[addr], ports: set[port])
	{
	count_ports(incident$ports, ports);

	if ( has_all(incident$local_hosts, hosts)
	    || has_all(incident$remote_hosts, hosts) )
		return;

	local fresh = uncounted(incident$remote_hosts, uncounted(incident$local_hosts,
	    hosts));
	local near: set[addr];
	local far: set[addr];

	for ( host in fresh )
		if ( host in Site::local_nets )
			add near[host];
		else
			add far[host];

	count_all(incident$local_hosts, near);
	count_all(incident$remote_hosts, far);
	}

function take_detection(detection: Detection)
	{
	local alarm = detection$alarm;
	local incident = incident_for(scan_kind, alarm$note, alarm$src,
	    detection$first, alarm$ts);

	incident$probes_at_least = max_count(incident$probes_at_least,
	    detection$probes);
	count_targets(incident, detection$hosts, detection$ports);

	# A second proxy finds the same scanner when the first has gone.
	if ( ! incident?$sample )
		{
		++incident$info$alarms;
		log_own_alarm(alarm);
		attach_alarm(incident, alarm);
		}

	send_wanted(wanted_for(incident));
	}

function take_summary(summary: Summary)
	{
	# A scanner's ordinary connections neither open an incident nor keep one open.
	if ( summary$probes == 0
	    && [scan_kind, source_key(summary$src)] !in incidents )
		return;

	local incident = incident_for(scan_kind, summary$note, summary$src,
	    summary$first, summary$last);

	incident$info$probes += summary$probes;
	count_targets(incident, summary$hosts, summary$ports);

	if ( summary?$answered )
		{
		if ( ! incident?$answered )
			incident$answered = set();

		for ( [dst, p] in summary$answered )
			if ( |incident$answered| < max_answered )
				add incident$answered[fmt("%s:%s", addr_to_uri(dst), p)];
		}

	if ( summary$probes > 0 )
		announce_incident(incident);
	}

hook batch_arrived(batch: Batch)
	{
	if ( batch?$detections )
		for ( _, detection in batch$detections )
			take_detection(detection);

	if ( batch?$summaries )
		for ( _, summary in batch$summaries )
			take_summary(summary);
	}

hook completing_row(incident: Incident, row: IncidentInfo)
	{
	if ( incident$kind != scan_kind )
		return;

	row$probes = max_count(row$probes, incident$probes_at_least);

	if ( incident?$answered )
		{
		row$answered = vector();

		for ( target in incident$answered )
			row$answered += target;

		sort(row$answered, strcmp);
		}

	# Workers that the scan has not reached lately would forget the scanner.
	if ( row$state == "update" )
		send_wanted(wanted_for(incident));
	}

function plural(number: count, noun: string): string
	{
	return fmt("%d %s%s", number, noun, number == 1 ? "" : "s");
	}

hook describe_alarm(alarm: Alarm, n: Notice::Info)
	{
	if ( alarm$note !in scan_notes )
		return;

	local incident = incidents[scan_kind, source_key(alarm$src)];
	local info = incident$info;
	local local_hosts = distinct_total(incident$local_hosts);
	local hosts = local_hosts + distinct_total(incident$remote_hosts);

	n$n = max_count(info$probes, incident$probes_at_least);
	n$sub = info$side;
	n$msg = fmt("%s scanned %s (%d local) on %s in %.0f s", alarm$src, plural(
	    hosts, "host"), local_hosts, plural(distinct_total(incident$ports),
	    "port"), info$last - info$first);
	}

hook Notice::policy(n: Notice::Info) &priority=5
	{
	if ( n$note in scan_notes && n$sub == "local" )
		add n$actions[Notice::ACTION_ALARM];
	}
