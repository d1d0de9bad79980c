##! On proxies: looks at each tally that has changed, a moment later, and raises its alarm.

@load ./count
@load ./horizon
@load ./merge
@load ./report
@load ./threshold

module Muster::Counting;

export {
	## Returns: A time up to which all decisions have been made.
	global decided_until: function(): time;
}

redef record Muster::Tally += {
	# Its slot on the agenda, or 0.
	due: count &default=0;
	saved: time &optional;
};

# Successes that follow a failure, such as the rest of a page, have this long to arrive.
const decision_delay = 3sec;
const report_interval = 30sec;
const success_delay = 1min;

const slots_per_second = 4;

# In items, so that a tick stays short.
const work_per_tick = 8000;

# Beyond this it is a busy client, which soon proves itself again.
const max_saved_successes = 200;
const save_pause_per_item = 20msec;
const max_unreported_targets = 20000;

global agenda: table[count] of vector of Muster::Tally;
global next_slot = 0;

function slot_of(ts: time): count
	{
	return double_to_count(|ts| * slots_per_second);
	}

function decided_until(): time
	{
	return |agenda| > 0 && next_slot <= slot_of(horizon) ? double_to_time(next_slot /
	    slots_per_second) : horizon;
	}

function look_at(tally: Muster::Tally, ts: time)
	{
	local slot = slot_of(ts) + 1;

	if ( tally$due > 0 && tally$due <= slot )
		return;

	if ( |agenda| == 0 || slot < next_slot )
		next_slot = slot;

	if ( slot in agenda )
		agenda[slot] += tally;
	else
		agenda[slot] = vector(tally);

	tally$due = slot;

	# It must not expire unseen, however long a proxy is cut off.
	tally$active = Muster::Runtime::later(tally$active, ts - report_interval);
	}

function note_change(tally: Muster::Tally, ts: time, is_failure: bool)
	{
	if ( ! is_failure && ! tally$is_reported && ! tally?$saved )
		return;

	tally$is_unsaved = T;

	if ( ! tally$is_reported )
		look_at(tally, ts + ( is_failure ? decision_delay : success_delay ));
	else
		look_at(tally, ts + ( ! is_failure && owners[tally$owner]$counter?$after_alarm ? 1sec
		    : report_interval ));
	}

function save(tally: Muster::Tally, now: time)
	{
	if ( ! keeps_copies()
	    || ! tally$is_unsaved
	    || ( tally$amid_flood && tally$size < failures_to_pass && ! tally$is_reported )
	    || |tally$successes| > max_saved_successes )
		return;

	local earliest = tally?$saved ? tally$saved + tally$size * save_pause_per_item :
	    now;

	if ( now < earliest && ! zeek_is_terminating() )
		{
		look_at(tally, earliest);
		return;
		}

	tally$is_unsaved = F;
	tally$saved = now;
	for_manager$copies += copy_of(tally);
	for_manager$size += 1 + tally$size;
	}

hook dropping(tally: Muster::Tally)
	{
	if ( tally$due > 0 && tally$is_reported )
		report(tally);

	# The agenda may hold it for some seconds more.
	if ( tally$due > 0 )
		tally$failures = table();

	tally$due = 0;

	if ( tally?$saved )
		{
		for_manager$copies += empty_update(tally);
		++for_manager$size;
		}
	}

function follow_up(tally: Muster::Tally, decision: Muster::Decision, now: time)
	{
	if ( decision?$sighting )
		{
		for_manager$sightings += NamedSighting($name=owners[tally$owner]$name,
		    $sighting=decision$sighting);
		for_manager$size += 1 + |decision$sighting$failures|;
		}

	if ( decision?$again )
		look_at(tally, Muster::Runtime::later(decision$again, now));
	}

function decide(tally: Muster::Tally, now: time)
	{
	local counter = owners[tally$owner]$counter;
	local flood = owners[tally$owner]$flood;

	tally$amid_flood = tally$born >= flood$began && tally$last <= flood$ends;

	local decision = counter?$decide ? counter$decide(tally, now) :
	    Muster::decide_by_threshold(tally);

	tally$keep = decision?$keep ? decision$keep : idle_limit(owners[tally$owner]);
	follow_up(tally, decision, now);

	if ( decision?$alarm )
		start_reporting(tally, decision$alarm);
	else
		{
		forget_old_items(tally);

		if ( ! decision?$again && |tally$failures| >= counter$max_failures )
			tally$failures = table();

		# Its failures so far are excused, so a pause would hide the next.
		if ( ! decision?$again )
			tally$weight = tally$resume_at = 0;

		if ( tally$failed > tally$size
		    && |tally$hosts| + |tally$ports| > max_unreported_targets )
			forget_targets(tally);
		}

	if ( decision$save || tally$is_reported )
		save(tally, now);

	shelve(tally);
	}

function take_turn(tally: Muster::Tally, now: time)
	{
	tally$due = 0;
	tally$has_changed = F;

	if ( ! tally$is_reported )
		{
		decide(tally, now);
		return;
		}

	if ( tally$is_unsaved )
		report(tally);

	save(tally, now);
	}

function skip_empty_slots()
	{
	if ( next_slot in agenda || ++next_slot in agenda )
		return;

	if ( slot_of(horizon) < next_slot + |agenda| && ! zeek_is_terminating() )
		return;

	next_slot = 0xffffffffffffffff;

	for ( slot in agenda )
		next_slot = min_count(next_slot, slot);
	}

function work_until(now: time, work: int)
	{
	local last_slot = slot_of(now);

	while ( |agenda| > 0 && next_slot <= last_slot && work > 0 )
		{
		if ( next_slot !in agenda )
			{
			skip_empty_slots();
			next;
			}

		local slot = next_slot;
		local due = agenda[slot];
		local tally = due[-1];

		due[-1 :] = vector();

		if ( |due| == 0 )
			delete agenda[slot];

		if ( tally$due == slot )
			{
			work -= 10 + ( tally$is_reported ? |tally$hosts| / 4 : tally$size );
			take_turn(tally, now);
			}
		}
	}

function tell_manager()
	{
	if ( for_manager$size == 0 || Muster::Runtime::has_proxies )
		return;

	local batch = for_manager;

	for_manager = Batch();
	hook reached_manager(batch, Muster::Runtime::this_node);
	}

hook Muster::Runtime::tick()
	{
	move_horizon();

	if ( |agenda| > 0 && Muster::backlog_has_room() && ! zeek_is_terminating() )
		work_until(horizon, +0 + work_per_tick);

	if ( for_manager$size > 0 )
		tell_manager();
	}

hook reached_proxy(batch: Batch)
	{
	for ( _, update in batch$updates )
		{
		if ( update$name !in decided )
			next;

		local tallies = decided[update$name];
		local key = Muster::Runtime::source_key(update$src);
		local is_known = key in tallies$by_key;
		local is_copy = update?$is_reported;
		local has_failed = |update$failures| > 0 || update?$hosts;

		if ( ! is_known
		    && has_failed
		    && ! is_copy
		    && ! admits(tallies, key, update$last, |update$failures|) )
			next;

		local tally = is_known ? tallies$by_key[key] : new_tally(tallies, key,
		    update$first);

		# What the manager counts has no successes at a worker to wait for.
		local now = batch?$until ? batch$until : is_copy ? Muster::Runtime::later(
		    newest, update$last) : horizon;

		merge(tally, update);

		if ( is_copy && ! is_known )
			{
			tally$saved = update$last;
			look_at(tally, now + decision_delay);
			}
		else if ( has_failed || is_copy || |update$successes| > 0 )
			note_change(tally, now, tally$is_reported ? |update$successes| == 0 :
			    has_failed || is_copy);
		}
	}

@if ( ! Muster::Runtime::clustered )
hook changed(tally: Muster::Tally, is_failure: bool)
	{
	note_change(tally, network_time(), is_failure);
	tally$has_changed = tally$has_changed || is_failure;
	}
@endif

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	local last_slot = slot_of(|passed| > 0 ? horizon + time_after_last : horizon);

	report$unsettled += for_manager$size;

	for ( slot, due in agenda )
		if ( slot <= last_slot )
			report$unsettled += |due|;
	}

# While a worker goes on, the next proxy decides. With a store, so can the next run.
hook Muster::Runtime::stop_detectors() &priority=-2
	{
	move_horizon();

	if ( |passed| == 0 )
		{
		work_until(horizon, +1000000000);
		tell_manager();
		work_until(horizon + ( Muster::state_dir == "" ? 5min : 1sec ), +1000000000);
		}

	for ( _, due in agenda )
		for ( _, tally in due )
			if ( tally$due > 0 )
				{
				tally$due = 0;

				if ( tally$is_reported && tally$is_unsaved )
					report(tally);

				save(tally, horizon);
				}

	tell_manager();
	}
