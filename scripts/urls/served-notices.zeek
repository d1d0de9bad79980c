##! On the manager: counts served requests into their incidents, and gives notice of them.

@load ./catch-all
@load ./notices

module Muster::URLs;

const served_memory = 24hr;

# The requests that follow may yet show that the server answers 200 to everything.
const hold_time = 5sec;
const max_held = 10000;
const held_keys = "Muster/may-be-served/";

# By their keys in the state store, and those keys by ticket, oldest first.
global held: table[string] of Served;
global held_order: table[count] of string;
global first_held = 0;

# False if the server has had its notice for this rule, or all its notices.
function notice_served(alarm: Muster::Alarm, info: Muster::IncidentInfo): bool
	{
	local server = alarm?$dst ? cat(alarm$dst) : "the server of " + alarm$log;
	local number = Muster::State::take_turn("Muster/served/" + server, alarm$ts,
	    Muster::max_served_notices, served_memory, alarm$rule);

	if ( number == 0 )
		return F;

	local msg = fmt("%s answered %d to %s for %s", server, alarm$status, alarm$src,
	    shown_url(alarm));

	if ( number == Muster::max_served_notices )
		msg += "; this is the last such notice for this server today";

	local n = Notice::Info($ts=alarm$ts, $note=Muster::Sensitive_URL_Served,
	    $src=alarm$src, $sub=alarm$rule, $incident=info$id,
	    $priority=info$priority, $identifier=cat(server, " ", alarm$rule),
	    $msg=msg);

	if ( alarm?$dst )
		{
		n$dst = alarm$dst;
		n$p = alarm$p;
		n$uid = alarm$uid;
		}

	Muster::Delivery::raise_notice(n);
	return T;
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( ! activity?$was_served )
		return;

	local is_first = info$served == activity$served;

	if ( ! notice_served(activity$was_served, info)
	    && is_first
	    && ! info$noticed_success )
		Muster::Incidents::notice_again(activity$was_served);
	}

function hold(key: string, report: Served)
	{
	if ( key !in held )
		held_order[first_held + |held|] = key;

	report$since = report$alarm?$log ? Muster::Runtime::now() : report$alarm$ts;
	held[key] = report;
	}

function server_of(report: Served): addr
	{
	return report?$server ? report$server : report$alarm$dst;
	}

# The paths that have been served to sources which were not guessing.
global public_paths: set[addr, string] &write_expire=30days;
const max_public_paths = 10000;

function is_guessing(src: addr): bool
	{
	for ( _, info in Muster::Incidents::open_incidents(addr_to_subnet(src)) )
		if ( info$note == Muster::Sensitive_URL ? info$alarms > 1 : cat(info$note) ==
		    "Muster::Web_Probing" )
			return T;

	return F;
	}

function release(report: Served)
	{
	local alarm = report$alarm;
	local path = split_string1(alarm$uri[:200], /\?/)[0];

	if ( is_catch_all(server_of(report), report$length) )
		return;

	if ( ! alarm?$id
	    && ! is_guessing(alarm$src)
	    && |public_paths| < max_public_paths )
		add public_paths[server_of(report), path];

	if ( ! alarm?$id
	    && [server_of(report), path] !in public_paths
	    && is_guessing(alarm$src) )
		Muster::raise(alarm);

	if ( alarm?$id )
		Muster::observe(Muster::Activity($note=alarm$note, $src=alarm$src,
		    $last=alarm$ts, $served=report$n, $was_served=alarm,
		    $found=vector(shown_path(alarm))));
	}

# False if none is due.
function release_one(before: time): bool
	{
	if ( |held| == 0 )
		return F;

	local key = held_order[first_held];
	local report = held[key];

	if ( report$since > before && |held| < max_held )
		return F;

	delete held[key];
	delete held_order[first_held];
	++first_held;
	Muster::State::erase(key);

	release(report);
	return T;
	}

hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=-5
	{
	if ( ! activity?$may_be_served )
		return;

	local report = activity$may_be_served;
	local server = server_of(report);

	if ( report$alarm?$id && server in servers && servers[server]$has_missed )
		{
		release(report);
		return;
		}

	local key = held_keys + ( report$alarm?$id ? report$alarm$id :
	    Muster::Runtime::new_id() );

	Muster::State::put(key, report, served_memory);
	hold(key, report);
	}

hook Muster::Runtime::expire()
	{
	if ( |held| > 0 )
		Muster::Runtime::in_slices("served", function(): bool
			{
			return release_one(Muster::Runtime::now() - hold_time);
			});
	}

hook Muster::State::restored()
	{
	for ( _, key in Muster::State::keys(held_keys) )
		{
		local saved = Muster::State::get(key, Served);

		if ( saved$valid )
			hold(key, saved$v as Served);
		}
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |held|;
	}

hook Muster::Runtime::stop_detectors() &priority=-5
	{
	while ( |held| > 0 )
		release_one(held[held_order[first_held]]$since);
	}
