##! Turns a line into a login, or into the record that Zeek would have made of its request.

@load ../logins/main
@load ./main

module Muster::AccessLogs;

export {
	## A row of a batch; see weblogs/rows.py. The last has only *state*.
	type Row: record {
		log: string &optional;
		ts: time &optional;
		peer: addr &optional;
		method: string &optional;
		target: string &optional;
		status: count &optional;
		size: count &optional;
		mime_type: string &optional;
		server: addr &optional;
		p: count &optional;
		host: string &optional;
		referrer: string &optional;
		agent: string &optional;
		user: string &optional;
		## Each like "NAME:value".
		headers: vector of string &optional;
		evidence: string &optional;
		shows_browsers: bool &optional;
		## Set for a login in an authentication log, whose *method* is its service.
		login: string &optional;
		state: string &optional;
	};

	## Gives one line to the detectors.
	global take_row: function(row: Row);

	## Keeps a site's own settings for the input framework from applying to batches.
	const batch_format = table(["separator"] = "\t", ["set_separator"] = ",", [
	    "unset_field"] = "-", ["empty_field"] = "(empty)");
}

# Where a log names no server, it gets an address in 0.0.0.0/8, which no host has.
function stand_in_for(log: string): addr
	{
	return count_to_v4_addr(fnv1a32(log) % 0x1000000);
	}

global stand_ins: table[string] of addr &default_insert=stand_in_for
    &create_expire=1day;

const no_endpoint = endpoint($size=0, $state=0, $flow_label=0);

# Dovecot holds back its answer to a guesser for up to 15 s, also where it answers for Postfix.
const gaps = table(["ssh"] = 10sec) &default=20sec;

# A key is never guessed, so a login with one is in a realm where no source has failed.
function take_login(row: Row)
	{
	hook Muster::login_seen(Muster::Login($protocol=row$method,
	    $succeeded=row$login == /succeeded|key/,
	    $account=row?$user ? row$user : "",
	    $realm=row$login == "key" ? "key" : "",
	    $is_real=row$login == "real", $gap=gaps[row$method] + row$size * 1sec,
	    $about=Muster::Alarm($ts=row$ts, $note=Muster::Password_Guessing,
	    $src=row$peer, $log=row$log, $host=row?$host ? row$host : row$log,
	    $evidence="handshake")));
	}

function take_request(row: Row)
	{
	local id = conn_id($orig_h=row$peer, $orig_p=0/tcp,
	    $resp_h=row?$server ? row$server : stand_ins[row$log],
	    $resp_p=row?$p ? count_to_port(row$p, tcp) : 0/tcp);
	local info = HTTP::Info($ts=row$ts, $uid="", $id=id, $trans_depth=1,
	    $tags=set(), $method=row$method,
	    $uri="%" in row$target ? unescape_URI(row$target) : row$target,
	    $status_code=row$status, $response_body_len=row$size,
	    $muster_log=row$log, $muster_target=row$target,
	    $muster_shows_browsers=row$shows_browsers);

	if ( row?$host )
		info$muster_host = row$host;

	if ( row?$referrer )
		info$referrer = row$referrer;

	if ( row?$agent )
		info$user_agent = row$agent;

	if ( row?$user )
		info$username = row$user;

	if ( row?$mime_type )
		info$resp_mime_types = vector(row$mime_type);

	if ( row?$evidence )
		info$muster_evidence = row$evidence;

	Muster::Clients::take_logged_headers(info, row$headers);

	hook Muster::Web::request_logged(connection($id=id, $orig=no_endpoint,
	    $resp=no_endpoint, $start_time=info$ts, $duration=0sec,
	    $service=set(), $history="", $uid="", $http=info));
	}

function take_row(row: Row)
	{
	row$ts = row$ts < current_time() ? row$ts : current_time();

	if ( row?$login )
		take_login(row);
	else
		take_request(row);
	}
