##! On the manager: the text of URL notices, and Sensitive_URL_Served.

@load ./main

module Muster;

type ServedBy: record {
	since: time;
	rules: set[string] &default=set();
};

const served_memory = 24hr;
const max_servers = 50000;

global served_by: table[addr] of ServedBy;
global servers_swept = double_to_time(0);

# The host and path alone: credentials, parameters and queries may hold secrets.
function shown_url(alarm: Alarm): string
	{
	local path = split_string1(alarm$uri[|authority_of(alarm$uri)| :],
	    /[?;#&]|%(25)*3[fb]/i)[0];
	local host = alarm?$host ? sub(alarm$host, /^.*@/, "") : addr_to_uri(
	    alarm$dst);

	return escape_string(host[:100] + path[:200]);
	}

hook describe_alarm(alarm: Alarm, n: Notice::Info)
	{
	if ( alarm$note != Sensitive_URL )
		return;

	n$msg = fmt("%s requested %s", alarm$src, shown_url(alarm));
	n$sub = alarm$rule;
	}

function notice_served(alarm: Alarm)
	{
	if ( alarm$dst !in served_by
	    || alarm$ts - served_by[alarm$dst]$since > served_memory )
		{
		if ( |served_by| >= max_servers )
			{
			evictions["served"] += |served_by|;
			clear_table(served_by);
			}

		served_by[alarm$dst] = ServedBy($since=alarm$ts);
		}

	local rules = served_by[alarm$dst]$rules;

	if ( alarm$rule in rules || |rules| >= max_served_notices )
		return;

	add rules[alarm$rule];
	raise_notice(Notice::Info($ts=alarm$ts, $note=Sensitive_URL_Served,
	    $src=alarm$src, $dst=alarm$dst, $p=alarm$p, $uid=alarm$uid,
	    $sub=alarm$rule, $identifier=cat(alarm$dst, " ", alarm$rule),
	    $msg=fmt("%s answered %d to %s for %s", alarm$dst, alarm$status,
	    alarm$src, shown_url(alarm))));
	}

hook batch_arrived(batch: Batch) &priority=-5
	{
	if ( batch?$served )
		for ( _, alarm in batch$served )
			notice_served(alarm);
	}

hook sweep()
	{
	if ( |served_by| == 0 || packet_time() - servers_swept < 1hr )
		return;

	local stale: vector of addr = vector();

	servers_swept = packet_time();

	for ( server, served in served_by )
		if ( servers_swept - served$since > served_memory )
			stale += server;

	for ( _, server in stale )
		delete served_by[server];
	}
