##! Whether a person should look at an incident. Its priority only rises, and for that it
##! is linked to what else its source has done.

@load ./incidents

module Muster::Incidents;

export {
	## Runs on the manager when an incident's priority has risen.
	global priority_raised: hook(info: Muster::IncidentInfo);
}

const priority_rank = table(["background"] = 0, ["review"] = 1, ["urgent"] = 2);

# What answered a source is remembered for this long after its incident has closed.
const finds_memory = 7days;

function finds_key(key: addr): string
	{
	return cat("Muster/answered/", key);
	}

function target_name(dst: addr, p: port): string
	{
	return fmt("%s:%s", addr_to_uri(dst), p);
	}

function raise_priority(incident: Incident, priority: string, why: string)
	{
	local info = incident$info;

	if ( priority_rank[priority] <= priority_rank[info$priority] )
		return;

	info$priority = priority;
	info$why = why;

	# A new incident's first row and notice are still to come.
	if ( info$state != "" )
		write_row(incident, "update", info$last);

	if ( info$state != ""
	    && priority == "review"
	    && priority in Muster::mailed_priorities )
		raise_notice(incident, info$last);

	hook priority_raised(info);
	}

# Among the targets that have answered this source, in this incident or lately in any.
function has_found(key: addr, dst: addr, p: port): bool
	{
	for ( detector in detectors )
		if ( [detector, key] in incidents
		    && incidents[detector, key]?$answered
		    && target_name(dst, p) in incidents[detector, key]$answered )
			return T;

	local earlier = Muster::State::get(finds_key(key), string_set);

	return earlier$valid && target_name(dst, p) in earlier$v as string_set;
	}

# Empty unless the source has used a service that it had found.
function return_in(activity: Muster::Activity): string
	{
	if ( activity?$reached )
		for ( [dst, p] in activity$reached )
			if ( has_found(Muster::Runtime::source_key(activity$src), dst, p) )
				return fmt("it came back to %s, which it had found", target_name(dst, p));

	return "";
	}

# Web probing is a part of URLs, and nearly every prober has an incident of each.
function family_of(detector: string): string
	{
	return Muster::Runtime::part_of[detector] != "" ?
	    Muster::Runtime::part_of[detector] : detector;
	}

function is_serious(incident: Incident): bool
	{
	return incident?$alarm
	    && ! incident$is_doubted
	    && ! ( incident$info?$severity && incident$info$severity == "low" );
	}

function link_incidents(incident: Incident, alarm: Muster::Alarm)
	{
	if ( incident$info$priority == "background"
	    && alarm?$dst
	    && alarm?$p
	    && ! incident?$answered
	    && has_found(incident$key, alarm$dst, alarm$p) )
		raise_priority(incident, "review", fmt(
		    "it went on to attack %s, which it had found", target_name(
		    alarm$dst, alarm$p)));

	for ( detector in detectors )
		if ( detector != incident$detector
		    && [detector, incident$key] in incidents
		    && family_of(detector) != family_of(incident$detector)
		    && is_serious(incidents[detector, incident$key]) )
			{
			local other = incidents[detector, incident$key];

			raise_priority(incident, "review", fmt("its source also has %s",
			    other$info$note));
			raise_priority(other, "review", fmt("its source went on to %s", alarm$note));
			}
	}

# Call it for an incident's first alarm, and for one that is worse.
function weigh_alarm(incident: Incident, alarm: Muster::Alarm)
	{
	if ( ! is_serious(incident) )
		return;

	local evidence = alarm?$evidence ? alarm$evidence : "";

	# A web page can lead any browser, and anyone can forge what a success is said to follow.
	if ( alarm$note in Muster::success_notes )
		raise_priority(incident, evidence == /browser|unconfirmed/ ? "review" :
		    "urgent", alarm?$msg ? alarm$msg : "it succeeded");

	if ( incident$info$side == "local" )
		raise_priority(incident, evidence == "browser" ? "review" : "urgent",
		    "its source is local");

	link_incidents(incident, alarm);
	}

function weigh_activity(incident: Incident, activity: Muster::Activity,
    came_back: string)
	{
	if ( activity?$served )
		raise_priority(incident, "urgent", "it was served " + ( activity?$found ?
		    activity$found[0] : "what it asked for" ));

	if ( activity?$found )
		raise_priority(incident, "review", "it found " + activity$found[0]);

	if ( came_back != "" )
		raise_priority(incident, "review", came_back);
	}

hook closing(incident: Incident)
	{
	if ( incident?$answered && Muster::State::fullness() < 0.75 )
		Muster::State::put(finds_key(incident$key), incident$answered, finds_memory);
	}

# Types that tell of a success are mailed by Notice::emailed_types, and have their own limits.
hook Notice::policy(n: Notice::Info) &priority=5
	{
	if ( n?$priority
	    && n$priority in Muster::mailed_priorities
	    && n$is_mailed_by_priority )
		n$actions += set(Notice::ACTION_ALARM, Notice::ACTION_EMAIL);
	}
