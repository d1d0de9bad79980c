##! Turns a line into the record that Zeek would have made of its request.

@load ./main

module Muster::AccessLogs;

# A row of a batch. The last has only *state*.
type Row: record {
	log: string &optional;
	ts: time &optional;
	peer: addr &optional;
	method: string &optional;
	target: string &optional;
	status: count &optional;
	size: count &optional;
	host: string &optional;
	referrer: string &optional;
	agent: string &optional;
	forwarded: string &optional;
	user: string &optional;
	state: string &optional;
};

# A log names no server, so each gets an address that no host has.
function stand_in_for(log: string): addr
	{
	return count_to_v4_addr(fnv1a32(log) % 0x1000000);
	}

global stand_ins: table[string] of addr &default_insert=stand_in_for
    &create_expire=1day;

const no_endpoint = endpoint($size=0, $state=0, $flow_label=0);

function take_row(row: Row, now: time)
	{
	local id = conn_id($orig_h=row$peer, $orig_p=0/tcp, $resp_h=stand_ins[row$log],
	    $resp_p=0/tcp);
	local info = HTTP::Info($ts=row$ts < now ? row$ts : now, $uid="", $id=id,
	    $trans_depth=1, $tags=set(), $method=row$method,
	    $uri="%" in row$target ? unescape_URI(row$target) : row$target,
	    $status_code=row$status, $response_body_len=row$size,
	    $muster_log=row$log);

	if ( row?$host )
		info$muster_host = row$host;

	if ( row?$referrer )
		info$referrer = row$referrer;

	if ( row?$agent )
		info$user_agent = row$agent;

	if ( row?$user )
		info$username = row$user;

	if ( row?$forwarded && row$peer in Muster::trusted_proxies )
		Muster::Clients::take_forwarded_for(info, row$forwarded);

	hook Muster::Clients::request_logged(connection($id=id, $orig=no_endpoint,
	    $resp=no_endpoint, $start_time=info$ts, $duration=0sec,
	    $service=set(), $history="", $uid="", $http=info), row$target);
	}
