##! On workers: matches each request, and holds a sensitive one until its reply.

@load ./index
@load ./pairing
@load ./default-rules

module Muster::URLs;

type Request: record {
	info: HTTP::Info;
	uri: string;
	# The most severe rule that applies so far.
	rule: Rule &optional;
	# Matches that depend on the Host header, which comes after the request line.
	if_host: vector of Rule &default=vector();
	ticket: count &default=0;
	alarm: Muster::Alarm &optional;
};

redef record HTTP::State += {
	# The latest target as sent, kept only while some rule looks at hosts.
	muster_uri: string &optional;
	muster_hosts: count &optional;
	muster_unanswered: table[count] of Request &optional;
};

const max_waiting = 50000;
const max_unanswered_per_connection = 5000;

# Sensitive requests that have not alarmed yet, by ticket, oldest first.
global waiting: table[count] of Request;
global first_ticket = 1;
global last_ticket = 0;

# Replies are looked at only while some connection has a request to pair them with.
const reply_events = "Muster::replies";
global awaiting_replies = 0;

# The pairs of server and rule that the manager was told of lately.
global served_lately: set[addr, string] &create_expire=10min;
const max_served_lately = 10000;

function report_served(alarm: Muster::Alarm, status: count)
	{
	if ( [alarm$dst, alarm$rule] in served_lately )
		return;

	if ( |served_lately| >= max_served_lately )
		{
		Muster::Runtime::evictions["served"] += 1;
		return;
		}

	add served_lately[alarm$dst, alarm$rule];
	alarm$status = status;
	Muster::observe(Muster::Activity($note=alarm$note, $src=alarm$src,
	    $last=alarm$ts, $served_alarm=alarm));
	}

function alarm_for(request: Request): Muster::Alarm
	{
	local info = request$info;
	local alarm = Muster::Alarm($ts=info$ts, $note=Muster::Sensitive_URL,
	    $src=info$id$orig_h, $dst=info$id$resp_h, $p=info$id$resp_p,
	    $uid=info$uid, $rule=request$rule$name,
	    $severity=request$rule$severity, $uri=request$uri);

	if ( info?$host )
		alarm$host = info$host[:255];

	return alarm;
	}

# A status of 0 means that no reply came.
function finish_request(request: Request, status: count)
	{
	if ( ! request?$rule )
		return;

	if ( ! request?$alarm )
		{
		request$alarm = alarm_for(request);

		if ( status != 0 )
			request$alarm$status = status;

		delete waiting[request$ticket];
		Muster::raise(request$alarm);
		}

	# With no id, an exemption or a policy has dropped it.
	if ( status / 100 == 2
	    && request$alarm?$id
	    && request$alarm$dst in Site::local_nets
	    && request$rule$severity != "low" )
		report_served(request$alarm, status);
	}

function stop_waiting_before(cutoff: time)
	{
	while ( first_ticket <= last_ticket )
		{
		if ( first_ticket in waiting )
			{
			if ( waiting[first_ticket]$info$ts >= cutoff && |waiting| < max_waiting )
				return;

			finish_request(waiting[first_ticket], 0);
			}

		++first_ticket;
		}
	}

function stop_awaiting_replies(state: HTTP::State)
	{
	delete state$muster_unanswered;

	if ( --awaiting_replies == 0 )
		disable_event_group(reply_events);
	}

hook finish_connection(c: connection)
	{
	if ( ! c$http_state?$muster_unanswered )
		return;

	for ( _, request in c$http_state$muster_unanswered )
		finish_request(request, 0);

	stop_awaiting_replies(c$http_state);
	}

function apply_rule(request: Request, rule: Rule)
	{
	if ( request?$rule )
		{
		local rank = Muster::severity_rank[rule$severity];
		local best = Muster::severity_rank[request$rule$severity];

		if ( rank > best || ( rank == best && rule$name < request$rule$name ) )
			request$rule = rule;

		return;
		}

	if ( |waiting| >= max_waiting )
		stop_waiting_before(Muster::Runtime::time_zero);

	request$rule = rule;
	request$ticket = ++last_ticket;
	waiting[last_ticket] = request;
	add request$info$tags[Muster::SENSITIVE_URL];
	}

function latest_request(c: connection, uri: string): Request
	{
	local state = c$http_state;
	local number = request_number(state);

	if ( ! state?$muster_unanswered )
		{
		state$muster_unanswered = table();
		Conn::register_removal_hook(c, finish_connection);

		if ( ++awaiting_replies == 1 )
			enable_event_group(reply_events);
		}

	if ( number !in state$muster_unanswered )
		{
		# Those that are dropped here still alarm when their wait is over.
		if ( |state$muster_unanswered| >= max_unanswered_per_connection )
			clear_table(state$muster_unanswered);

		state$muster_unanswered[number] = Request($info=c$http, $uri=uri[:
		    Muster::max_logged_uri]);
		}

	return state$muster_unanswered[number];
	}

function is_on_host(rule: Rule, host: string): bool
	{
	return rule$host[0] == "*" ? ends_with(host, rule$host[1:]) : host ==
	    rule$host;
	}

# *hosts* holds the request's host if that is known by now.
function take_matches(c: connection, uri: string, rules: vector of Rule,
    hosts: vector of string)
	{
	local id = c$id;

	for ( _, rule in rules )
		{
		if ( rule?$host && |hosts| == 0 )
			latest_request(c, uri)$if_host += rule;
		else if ( rule?$host && ! is_on_host(rule, hosts[0]) )
			next;
		else if ( ! Muster::Files::is_exempt(id$orig_h, id$resp_h, id$resp_p, "urls",
		    rule$name) )
			apply_rule(latest_request(c, uri), rule);
		}
	}

function examine_request(c: connection, method: string, uri: string)
	{
	if ( |uri| > Muster::max_target_length )
		{
		take_matches(c, uri, anomaly_rules("oversized-target"), vector());
		return;
		}

	local readings = read_target(uri);
	local hosts: vector of string = vector();

	for ( host in readings["host"] )
		hosts += host;

	take_matches(c, uri, matching_rules(readings, to_upper(method)), hosts);
	}

const host_events = "Muster::hosts";
const max_host_headers = 4;

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string) &group="Muster::hosts"
	{
	c$http_state$muster_uri = original_URI;
	c$http_state$muster_hosts = 0;
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::hosts"
	{
	if ( name != "HOST"
	    || ! is_orig
	    || ! Muster::detect_urls
	    || ! c$http_state?$muster_uri
	    || ! c$http?$method )
		return;

	local state = c$http_state;

	if ( ++state$muster_hosts > max_host_headers )
		{
		if ( state$muster_hosts == max_host_headers + 1 )
			take_matches(c, state$muster_uri, anomaly_rules("over-complex"), vector());

		return;
		}

	local host = value[:max_host_length];

	if ( host != /[a-z0-9.-]*[a-z0-9]/ )
		host = normalise_host(host);

	if ( state?$muster_unanswered
	    && request_number(state) in state$muster_unanswered )
		take_matches(c, state$muster_uri, state$muster_unanswered[request_number(
		    state)]$if_host, vector(host));

	if ( |unindexed| > 0 || |paraglob_match(needle_index, host)| > 0 )
		take_matches(c, state$muster_uri, matching_rules(table(["host"] = set(host)),
		    to_upper(c$http$method)), vector(host));
	}

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string)
	{
	if ( |c$http_state$pending| >= HTTP::max_pending_requests )
		count_pipeline(c);

	# Most requests end here, and nearly all others at the next test.
	if ( ( needs_a_look !in original_URI && |original_URI| <=
	    Muster::max_target_length )
	    || ! Muster::detect_urls )
		return;

	if ( |original_URI| <= min_count(Muster::max_target_length, 2 * max_piece)
	    && |unindexed| == 0
	    && needs_resolving !in unescaped_URI
	    && "%%" !in original_URI
	    && |paraglob_match(needle_index, to_lower(unescaped_URI))| == 0 )
		return;

	examine_request(c, method, original_URI);
	}

function take_reply(state: HTTP::State, code: count)
	{
	local number = reply_number(state);

	if ( number in state$muster_unanswered && is_final_reply(code) )
		{
		finish_request(state$muster_unanswered[number], code);
		delete state$muster_unanswered[number];

		if ( |state$muster_unanswered| == 0 )
			stop_awaiting_replies(state);
		}
	}

event http_reply(c: connection, version: string, code: count, reason: string)
    &group="Muster::replies"
	{
	if ( c$http_state?$muster_unanswered )
		take_reply(c$http_state, code);
	}

hook Muster::Runtime::tick()
	{
	if ( first_ticket <= last_ticket )
		stop_waiting_before(network_time() - Muster::reply_timeout);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$upcoming += |waiting|;
	}

function activate_rules(contents: Muster::Files::Contents)
	{
	local rules: vector of Rule = vector();
	local needs_hosts = F;

	for ( _, source in vector(default_rules, contents$url_rules) )
		for ( _, rule in source )
			if ( rule$name !in contents$rules_off )
				{
				rules += rule;
				needs_hosts = needs_hosts || rule?$host || rule$part == "host";
				}

	install_rules(rules);

	# A handler for every header costs more than all the rest, so it runs only if needed.
	if ( needs_hosts )
		enable_event_group(host_events);
	else
		disable_event_group(host_events);
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	activate_rules(contents);
	}

event zeek_init()
	{
	disable_event_group(reply_events);
	activate_rules(Muster::Files::active);
	}

hook Muster::Runtime::stop_detectors()
	{
	stop_waiting_before(network_time() + 1day);
	}
