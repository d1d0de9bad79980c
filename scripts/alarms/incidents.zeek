##! On the manager: one incident per source and kind, with its notice and rows.

@load ./main
@load ./distinct

module Muster;

type Incident: record {
	info: IncidentInfo;
	kind: string;
	key: addr;
	# The alarm that a notice describes. Unset in an incident that only carries
	# on what an earlier manager had reported.
	sample: Alarm &optional;
	remote_hosts: Distinct &default=Distinct();
	local_hosts: Distinct &default=Distinct();
	ports: Distinct &default=Distinct();
	noticed: time;
	written: time;
	changed: bool &default=F;
	# Its place on the agenda; 0 once it is closed.
	slot: count &default=0;
};

# Lets a detector complete a row before it is written.
global completing_row: hook(incident: Incident, row: IncidentInfo);

# Runs whenever an incident has counted something new.
global incident_active: hook(incident: Incident);

global incidents: table[string, addr] of Incident;

# These are in agenda.zeek.
global put_on_agenda: function(incident: Incident);
global redraw_agenda: function();

function write_incident(incident: Incident, state: string, ts: time)
	{
	local row = copy(incident$info);

	row$ts = ts;
	row$state = state;
	row$local_hosts = distinct_total(incident$local_hosts);
	row$hosts = row$local_hosts + distinct_total(incident$remote_hosts);
	row$ports = distinct_total(incident$ports);
	hook completing_row(incident, row);

	incident$written = ts;
	incident$changed = F;
	log_incident(row);
	event Muster::incident_logged(row);
	}

function notice_incident(incident: Incident, ts: time)
	{
	local alarm = incident$sample;
	local n = Notice::Info($ts=ts, $note=alarm$note, $src=alarm$src,
	    $identifier=cat(incident$key));

	if ( alarm?$dst )
		n$dst = alarm$dst;

	if ( alarm?$p )
		n$p = alarm$p;

	if ( alarm?$uid )
		n$uid = alarm$uid;

	incident$noticed = ts;
	hook describe_alarm(alarm, n);
	raise_notice(n);
	}

function close_incident(incident: Incident, reason: string)
	{
	incident$info$reason = reason;
	incident$slot = 0;
	write_incident(incident, "closed", max_time(packet_time(),
	    incident$info$last));
	release_distinct(incident$remote_hosts);
	release_distinct(incident$local_hosts);
	release_distinct(incident$ports);
	delete incidents[incident$kind, incident$key];
	}

function weight_of(incident: Incident): count
	{
	return min_count(incident$info$alarms + incident$info$probes, 1000);
	}

function evict_incidents()
	{
	local weights: table[count] of count &default=0;
	local closing: vector of Incident = vector();

	for ( _, incident in incidents )
		weights[weight_of(incident)] += 1;

	local cutoff = lightest(weights, |incidents| / 10 + 1);

	for ( _, incident in incidents )
		if ( falls_below(cutoff, weight_of(incident)) )
			closing += incident;

	evictions["incidents"] += |closing|;

	for ( _, incident in closing )
		close_incident(incident, "evicted");

	# Else it would keep them in memory.
	redraw_agenda();
	}

# Finds or makes the incident that activity from *first* to *last* belongs to.
# The caller adds its counts and then calls announce_incident.
function incident_for(kind: string, note: Notice::Type, src: addr, first: time,
    last: time): Incident
	{
	local key = source_key(src);

	if ( [kind, key] in incidents )
		{
		local incident = incidents[kind, key];
		local info = incident$info;

		if ( first - info$last <= incident_idle_timeout )
			{
			if ( first < info$first )
				info$first = first;

			if ( last > info$last )
				info$last = last;

			if ( ! incident$changed )
				{
				incident$changed = T;
				put_on_agenda(incident);
				}

			return incident;
			}

		close_incident(incident, "idle");
		}

	if ( |incidents| >= max_incidents )
		evict_incidents();

	local opened = Incident($kind=kind, $key=key, $noticed=last, $written=last,
	    $info=IncidentInfo($ts=last, $id=new_id(), $note=note, $src=src,
	    $state="", $first=first, $last=last, $side=side_of(src)));

	incidents[kind, key] = opened;
	put_on_agenda(opened);
	return opened;
	}

function count_host(incident: Incident, host: addr)
	{
	count_distinct(host in Site::local_nets ? incident$local_hosts :
	    incident$remote_hosts, host);
	}

# Writes the opening row and raises the notice, where they are due.
function announce_incident(incident: Incident)
	{
	local info = incident$info;

	if ( info$state == "" )
		{
		info$state = "open";
		write_incident(incident, "open", info$last);
		}

	if ( incident?$sample
	    && info$last - incident$noticed >= incident_renotice_interval )
		notice_incident(incident, info$last);

	hook incident_active(incident);
	}

# Gives an incident its alarm. The first one raises the notice.
function attach_alarm(incident: Incident, alarm: Alarm)
	{
	local first = ! incident?$sample;

	incident$sample = alarm;

	if ( first )
		notice_incident(incident, alarm$ts);

	announce_incident(incident);
	}

event zeek_done() &priority=-5
	{
	local closing: vector of Incident = vector();

	for ( _, incident in incidents )
		closing += incident;

	for ( _, incident in closing )
		close_incident(incident, "shutdown");
	}
