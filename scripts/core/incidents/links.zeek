##! Applies the gate's verdicts to incidents, whose priority only rises, and finds what
##! ties an alarm to the other things that its source has done.

@load ./gate
@load ./incidents

module Muster::Incidents;

export {
	## Runs on the manager when an incident's priority has risen.
	global priority_raised: hook(info: Muster::IncidentInfo);
}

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

# True if it has given the incident a notice.
function raise_priority(incident: Incident, verdict: Muster::Gate::Verdict)
    : bool
	{
	local info = incident$info;

	if ( Muster::Gate::priority_rank[verdict$priority] <=
	    Muster::Gate::priority_rank[info$priority] )
		return F;

	info$priority = verdict$priority;
	info$why = verdict$why;

	# A new incident's first row and notice are still to come.
	local is_due = info$state != ""
	    && incident?$alarm
	    && ! has_own_notice(info)
	    && ( info$priority == "urgent" || info$priority in Muster::mailed_priorities );

	if ( info$state != "" )
		write_row(incident, "update", info$last);

	if ( is_due )
		raise_notice(incident, info$last);

	hook priority_raised(info);
	return is_due;
	}

# Among the targets that have answered this source, in this incident or lately in any.
function has_found(key: addr, dst: addr, p: port): bool
	{
	for ( detector in detectors )
		if ( [detector, key] in incidents
		    && incidents[detector, key]?$answered
		    && target_name(dst, p) in incidents[detector, key]$answered )
			return T;

	return target_name(dst, p) in Muster::State::get_or(finds_key(key), string_set,
	    string_set()) as string_set;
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

# Empty if there is none. An incident of another detector rises too.
function link_of(incident: Incident, alarm: Muster::Alarm): string
	{
	local link = "";

	for ( detector in detectors )
		if ( [detector, incident$key] in incidents
		    && family_of(detector) != family_of(incident$detector)
		    && incidents[detector, incident$key]$is_serious )
			{
			local other = incidents[detector, incident$key];

			link = fmt("its source also has %s", other$info$note);
			raise_priority(other, Muster::Gate::judge_link(fmt(
			    "its source went on to %s", alarm$note)));
			}

	return alarm?$dst && alarm?$p && ! incident?$answered && has_found(
	    incident$key, alarm$dst, alarm$p) ? fmt(
	    "it went on to attack %s, which it had found", target_name(
	    alarm$dst, alarm$p)) : link;
	}

# True if it has given the incident a notice.
function weigh_alarm(incident: Incident, alarm: Muster::Alarm): bool
	{
	local verdict = Muster::Gate::judge(alarm);
	local link = verdict$is_serious && incident$info$priority == "background" ?
	    link_of(incident, alarm) : "";

	incident$is_serious = incident$is_serious || verdict$is_serious;
	return raise_priority(incident, verdict$priority == "background" ?
	    Muster::Gate::judge_link(link) : verdict);
	}

hook closing(incident: Incident)
	{
	if ( incident?$answered && Muster::State::fullness() < 0.75 )
		Muster::State::put(finds_key(incident$key), incident$answered, finds_memory);
	}
