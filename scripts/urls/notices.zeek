##! On the manager: the text of URL notices, and Sensitive_URL_Served.

@load ./rules

module Muster::URLs;

type ServedBy: record {
	since: time;
	rules: set[string] &default=set();
};

const served_memory = 24hr;

# The host and path alone: credentials, parameters and queries may hold secrets.
function shown_url(alarm: Muster::Alarm): string
	{
	local path = split_string1(alarm$uri[|authority_of(alarm$uri)| :],
	    /[?;#&]|%(25)*3[fb]/i)[0];
	local host = alarm?$host ? sub(alarm$host, /^.*@/, "") : addr_to_uri(
	    alarm$dst);

	return escape_string(host[:100] + path[:200]);
	}

hook Muster::notice_policy(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: Notice::Info) &priority=10
	{
	if ( alarm$note != Muster::Sensitive_URL
	    || ! alarm?$uri
	    || ! alarm?$dst
	    || ! alarm?$rule )
		return;

	n$msg = fmt("%s requested %s", alarm$src, shown_url(alarm));
	n$sub = alarm$rule;
	}

function notice_served(alarm: Muster::Alarm)
	{
	local key = cat("Muster/served/", alarm$dst);
	local saved = Muster::State::get(key, ServedBy);
	local served = saved$valid ? saved$v as ServedBy : ServedBy($since=alarm$ts);

	if ( alarm$ts - served$since > served_memory )
		served = ServedBy($since=alarm$ts);

	if ( alarm$rule in served$rules
	    || |served$rules| >= Muster::max_served_notices )
		return;

	add served$rules[alarm$rule];
	Muster::State::put(key, served, served_memory);
	Muster::Delivery::raise_notice(Notice::Info($ts=alarm$ts,
	    $note=Muster::Sensitive_URL_Served, $src=alarm$src, $dst=alarm$dst,
	    $p=alarm$p, $uid=alarm$uid, $sub=alarm$rule, $identifier=cat(
	    alarm$dst, " ", alarm$rule), $msg=fmt("%s answered %d to %s for %s",
	    alarm$dst, alarm$status, alarm$src, shown_url(alarm))));
	}

hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=-5
	{
	if ( activity?$served_alarm )
		notice_served(activity$served_alarm);
	}
