##! The table of open incidents, and their rows and notices.

@load base/utils/addrs
@load ../delivery
@load ./distinct
@load ./gate

module Muster::Incidents;

export {
	## On the manager: the open incidents of these sources. Do not change the records.
	global open_incidents: function(sources: subnet): vector of
	    Muster::IncidentInfo;

	## The same in steps, for :zeek:see:`Muster::Runtime::in_slices`.
	type Search: record {
		sources: subnet;
		key: addr;
		all: vector of any &default=vector();
		done: count &default=0;
		found: vector of Muster::IncidentInfo &default=vector();
	};

	global begin_search: function(sources: subnet): Search;

	## Returns: True if it has looked at one more.
	global go_on: function(search: Search): bool;

	## Brings an open incident's counts of distinct targets, and its summary, up to date.
	global with_counts: function(info: Muster::IncidentInfo): Muster::IncidentInfo;

	## The ids of the open incidents.
	global open_ids: set[string];

	## The store has one of these for each incident that an operator has acknowledged.
	const acknowledged_keys = "Muster/acked/";

	## Gives the open incident of this alarm a further notice, which describes it.
	global notice_again: function(alarm: Muster::Alarm);

	## For a detector whose alarms have no *msg*, or too old a one: sets the *summary*, and breaks.
	global describing: hook(info: Muster::IncidentInfo, alarm: Muster::Alarm);
}

type Incident: record {
	info: Muster::IncidentInfo;
	detector: string;
	key: addr;
	# The latest, which a notice describes. Unset if there has been only activity.
	alarm: Muster::Alarm &optional;

	hosts: Targets &default=Targets($step=Muster::host_sample_step);
	ports: Targets &default=Targets();
	answered: set[string] &optional;
	# Those of the activities that have had their alarm.
	subjects: set[string] &default=set();
	noticed: time;
	written: time;
	# When it last counted something, by the manager's clock.
	heard: time;
	changed: bool &default=F;
	was_updated: bool &default=F;

	# The gate has taken one of its alarms seriously.
	is_serious: bool &default=F;
	# When it is next looked at; see timers.zeek.
	slot: count &default=0;
};

global incidents: table[string, addr] of Incident;
global detectors: set[string];

# By id: those that have changed since the last commit.
global unsaved: table[string] of Incident;

global closing: hook(incident: Incident);

# timers.zeek handles these.
global reschedule: hook(incident: Incident);
global unschedule: hook(incident: Incident);
global reschedule_all: hook();

global open_gauge = Telemetry::register_gauge_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_incidents_open", $unit="",
    $help_text="Open incidents"));

hook Telemetry::sync()
	{
	Telemetry::gauge_family_set(open_gauge, vector(), |incidents|);
	}

const max_listed_ports = 10;
const protocols = vector(unknown_transport, tcp, udp, icmp);

# Ports are counted as addresses, with their protocol above the number.
function port_names(ports: Distinct): vector of string
	{
	local names: vector of string = vector();

	for ( value in known_values(ports) )
		names += cat(count_to_port(addr_to_counts(value)[0] % 0x10000,
		    protocols[addr_to_counts(value)[0] / 0x10000]));

	return sort(names, strcmp);
	}

function update_counts(incident: Incident)
	{
	local info = incident$info;

	info$hosts = counted(incident$hosts)$at_least;
	info$local_hosts = incident$hosts$exact$inside;
	info$ports = counted(incident$ports)$at_least;

	if ( info$ports > max_listed_ports )
		delete info$port_list;
	else if ( info$ports > ( info?$port_list ? |info$port_list| : 0 ) )
		info$port_list = port_names(incident$ports$exact);

	if ( incident?$answered )
		info$answered = sort(incident$answered as vector of string, strcmp);
	}

function describe(incident: Incident)
	{
	local info = incident$info;

	update_counts(incident);

	if ( info?$outcome )
		info$summary = info$outcome;
	else if ( incident?$alarm
	    && hook describing(info, incident$alarm)
	    && incident$alarm?$msg )
		info$summary = escape_string(incident$alarm$msg[:500]);
	}

# Empty if the source has no open incident of this kind.
function open_incident(note: Notice::Type, src: addr): vector of Incident
	{
	return [Muster::Runtime::detector_of[note], Muster::Runtime::source_key(src)] in
	    incidents ? vector(incidents[Muster::Runtime::detector_of[note],
	    Muster::Runtime::source_key(src)]) : vector();
	}

function with_counts(info: Muster::IncidentInfo): Muster::IncidentInfo
	{
	for ( _, incident in open_incident(info$note, info$src) )
		describe(incident);

	return info;
	}

function side_of(src: addr): string
	{
	return Muster::Runtime::is_local(src) ? "local" : "remote";
	}

function mark_unsaved(incident: Incident)
	{
	if ( Muster::state_dir != "" )
		unsaved[incident$info$id] = incident;
	}

function write_row(incident: Incident, state: string, ts: time)
	{
	describe(incident);
	incident$info$ts = ts;
	incident$info$state = state;
	incident$written = ts;
	incident$changed = F;
	incident$was_updated = state != "open";
	mark_unsaved(incident);

	local row = copy(incident$info);

	hook Muster::Delivery::log_incident(row);
	event Muster::incident_logged(row);
	}

function is_acknowledged(id: string): bool
	{
	return Muster::State::get(acknowledged_keys + id, bool)$valid;
	}

# A detector of probes tells of what was served in notices of its own.
function has_own_notice(info: Muster::IncidentInfo): bool
	{
	return info$served > 0 && info$note in Muster::probe_notes;
	}

function raise_notice(incident: Incident, ts: time)
	{
	local info = incident$info;
	local alarm = incident?$alarm ? incident$alarm : Muster::Alarm($ts=info$first,
	    $note=info$note, $src=info$src);
	local n = Notice::Info($ts=ts, $note=alarm$note, $src=alarm$src,
	    $identifier=cat(incident$key), $incident=info$id,
	    $priority=info$priority, $is_mailed_by_priority=info$priority !=
	    "background" && ! has_own_notice(info) && alarm$note !in
	    Muster::success_notes && ! is_acknowledged(info$id));

	if ( alarm?$dst )
		n$dst = alarm$dst;

	if ( alarm?$p )
		n$p = alarm$p;

	if ( alarm?$uid )
		n$uid = alarm$uid;

	if ( alarm?$cid )
		n$id = alarm$cid;

	if ( alarm?$evidence )
		n$evidence = alarm$evidence;

	# The store does not keep an alarm's text.
	if ( alarm?$msg )
		n$msg = alarm$msg;
	else if ( ! alarm?$id )
		n$msg = fmt("%s is still active, with %d alarms and %d probes so far",
		    info$src, info$alarms, info$probes);

	if ( alarm?$sub )
		n$sub = alarm$sub;

	incident$noticed = ts;

	if ( hook Muster::notice_policy(info, alarm, n) )
		Muster::Delivery::raise_notice(n);
	}

function renotice(incident: Incident, alarm: Muster::Alarm)
	{
	incident$alarm = alarm;
	write_row(incident, "update", incident$info$last);
	raise_notice(incident, alarm$ts);
	}

function notice_again(alarm: Muster::Alarm)
	{
	for ( _, incident in open_incident(alarm$note, alarm$src) )
		renotice(incident, alarm);
	}

hook Muster::Delivery::alarms_repeated(alarm: Muster::Alarm)
	{
	for ( _, incident in open_incident(alarm$note, alarm$src) )
		alarm$incident = incident$info$id;
	}

function finish_incident(incident: Incident, reason: string)
	{
	incident$info$reason = reason;
	write_row(incident, "closed", Muster::Runtime::later(Muster::Runtime::now(),
	    incident$info$last));
	distinct_bytes -= incident$hosts$bytes + incident$ports$bytes;
	}

function close_incident(incident: Incident, reason: string)
	{
	finish_incident(incident, reason);
	hook closing(incident);
	delete open_ids[incident$info$id];
	delete incidents[incident$detector, incident$key];
	hook unschedule(incident);
	}

function worth_of(entry: any): double
	{
	local info = ( entry as Incident )$info;

	return info$state == "closed" ? 0.0 : 1.0 + info$alarms + info$probes + 1e12 *
	    Muster::Gate::priority_rank[info$priority];
	}

function evict_incident(entry: any)
	{
	if ( worth_of(entry) > 0 )
		close_incident(entry as Incident, "evicted");
	}

# The store is read before a configuration file can raise the limit.
global is_restoring = F;

global cap = Muster::Runtime::new_cap(Muster::Runtime::Cap($name="incidents",
    $worth=worth_of, $drop=evict_incident, $is_full=function(): bool
	{
	return |incidents| >= Muster::max_incidents && ! is_restoring;
	}));

function add_incident(incident: Incident)
	{
	Muster::Runtime::add_entry(cap, incident);
	add detectors[incident$detector];
	add open_ids[incident$info$id];
	incidents[incident$detector, incident$key] = incident;
	}

function begin_search(sources: subnet): Search
	{
	local key = Muster::Runtime::source_key(subnet_to_addr(sources));
	local search = Search($sources=sources, $key=key);

	if ( subnet_width(sources) < |key| )
		search$all = cap$entries[0:];
	else
		for ( detector in detectors )
			if ( [detector, key] in incidents )
				search$all[|search$all|] = incidents[detector, key];

	return search;
	}

function go_on(search: Search): bool
	{
	if ( search$done == |search$all| )
		return F;

	local incident = search$all[++search$done - 1] as Incident;

	if ( ( incident$info$src in search$sources || incident$key == search$key )
	    && incident$info$state != "closed" )
		search$found += incident$info;

	return T;
	}

function open_incidents(sources: subnet): vector of Muster::IncidentInfo
	{
	local search = begin_search(sources);

	while ( go_on(search) )
		next;

	return search$found;
	}

# True if activity that begins at *first* belongs to an open incident.
function is_open(detector: string, key: addr, first: time): bool
	{
	if ( [detector, key] in incidents
	    && first - incidents[detector, key]$info$last > Muster::incident_idle_timeout )
		close_incident(incidents[detector, key], "idle");

	return [detector, key] in incidents;
	}

# Finds or makes the incident that activity from *first* to *last* belongs to.
function incident_for(note: Notice::Type, src: addr, first: time, last: time)
    : Incident
	{
	local detector = Muster::Runtime::detector_of[note];
	local key = Muster::Runtime::source_key(src);

	# After an outage, a node's backlog must not close and reopen its incidents.
	local heard = Muster::Runtime::clustered ? Muster::Runtime::now() : last;
	local incident: Incident;

	if ( is_open(detector, key, first) )
		{
		incident = incidents[detector, key];

		incident$info$first = first < incident$info$first ? first :
		    incident$info$first;

		if ( last > incident$info$last )
			{
			incident$info$last = last;
			incident$heard = heard;
			}

		mark_unsaved(incident);

		if ( incident$changed )
			return incident;

		incident$changed = T;
		}
	else
		{
		incident = Incident($detector=detector, $key=key, $noticed=last,
		    $written=last, $heard=heard, $info=Muster::IncidentInfo(
		    $ts=last, $id=Muster::Runtime::new_id(), $note=note,
		    $src=src, $state="", $first=first, $last=last,
		    $side=side_of(src)));
		add_incident(incident);
		}

	hook reschedule(incident);
	return incident;
	}

hook Muster::Runtime::stop_incidents()
	{
	for ( _, incident in table_values(incidents) as vector of Incident )
		{
		if ( ! Muster::State::is_kept )
			close_incident(incident, "shutdown");
		else if ( incident$changed )
			write_row(incident, "update", Muster::Runtime::later(Muster::Runtime::now(),
			    incident$info$last));
		}
	}
