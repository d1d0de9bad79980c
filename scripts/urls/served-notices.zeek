##! On the manager: counts served requests into their incidents, and gives notice of them.

@load ./catch-all
@load ./notices

module Muster::URLs;

type ServedBy: record {
	since: time;
	rules: set[string] &default=set();
};

const served_memory = 24hr;

# The requests that follow may yet show that the server answers 200 to everything.
const hold_time = 5sec;
const max_held = 10000;
const held_keys = "Muster/may-be-served/";

# By their keys in the state store, oldest first.
global held: table[string] of Served &ordered;

# False if the server has had its notice for this rule, or all its notices.
function notice_served(alarm: Muster::Alarm, info: Muster::IncidentInfo): bool
	{
	local key = cat("Muster/served/", alarm$dst);
	local saved = Muster::State::get(key, ServedBy);
	local served = saved$valid ? saved$v as ServedBy : ServedBy($since=alarm$ts);

	if ( alarm$ts - served$since > served_memory )
		served = ServedBy($since=alarm$ts);

	if ( alarm$rule in served$rules
	    || |served$rules| >= Muster::max_served_notices )
		return F;

	add served$rules[alarm$rule];
	Muster::State::put(key, served, served_memory);

	local msg = fmt("%s answered %d to %s for %s", alarm$dst, alarm$status,
	    alarm$src, shown_url(alarm));

	if ( |served$rules| == Muster::max_served_notices )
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

function release_held(before: time)
	{
	local due: vector of string = vector();

	for ( key, report in held )
		{
		if ( report$alarm$ts > before && |held| - |due| < max_held )
			break;

		due += key;
		}

	for ( _, key in due )
		{
		local alarm = held[key]$alarm;

		if ( ! is_catch_all(alarm$dst, held[key]$length) )
			Muster::observe(Muster::Activity($note=alarm$note, $src=alarm$src,
			    $last=alarm$ts, $served=held[key]$n,
			    $was_served=alarm));

		delete held[key];
		Muster::State::erase(key);
		}
	}

hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=-5
	{
	if ( ! activity?$may_be_served )
		return;

	local key = held_keys + Muster::Runtime::new_id();

	held[key] = activity$may_be_served;

	if ( Muster::State::is_kept )
		Muster::State::put(key, activity$may_be_served, served_memory);
	}

hook Muster::Runtime::expire()
	{
	if ( |held| > 0 )
		release_held(Muster::Runtime::now() - hold_time);
	}

hook Muster::State::restored()
	{
	for ( _, key in Muster::State::keys(held_keys) )
		{
		local saved = Muster::State::get(key, Served);

		if ( saved$valid )
			held[key] = saved$v as Served;
		}
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |held|;
	}

hook Muster::Runtime::stop_detectors() &priority=-5
	{
	release_held(Muster::Runtime::now() + 1day);
	}
