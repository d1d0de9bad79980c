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
	local number = Muster::State::take_turn(cat("Muster/served/", alarm$dst),
	    alarm$ts, Muster::max_served_notices, served_memory, alarm$rule);

	if ( number == 0 )
		return F;

	local msg = fmt("%s answered %d to %s for %s", alarm$dst, alarm$status,
	    alarm$src, shown_url(alarm));

	if ( number == Muster::max_served_notices )
		msg += "; this is the last such notice for this server today";

	Muster::Delivery::raise_notice(Notice::Info($ts=alarm$ts,
	    $note=Muster::Sensitive_URL_Served, $src=alarm$src, $dst=alarm$dst,
	    $p=alarm$p, $uid=alarm$uid, $sub=alarm$rule, $incident=info$id,
	    $identifier=cat(alarm$dst, " ", alarm$rule), $msg=msg));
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

	held[key] = report;
	}

# False if none is due.
function release_one(before: time): bool
	{
	if ( |held| == 0 )
		return F;

	local key = held_order[first_held];
	local report = held[key];
	local alarm = report$alarm;

	if ( alarm$ts > before && |held| < max_held )
		return F;

	delete held[key];
	delete held_order[first_held];
	++first_held;
	Muster::State::erase(key);

	if ( ! is_catch_all(alarm$dst, report$length) )
		Muster::observe(Muster::Activity($note=alarm$note, $src=alarm$src,
		    $last=alarm$ts, $served=report$n, $was_served=alarm));

	return T;
	}

hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=-5
	{
	if ( ! activity?$may_be_served )
		return;

	local key = held_keys + activity$may_be_served$alarm$id;

	Muster::State::put(key, activity$may_be_served, served_memory);
	hold(key, activity$may_be_served);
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
		release_one(held[held_order[first_held]]$alarm$ts);
	}
