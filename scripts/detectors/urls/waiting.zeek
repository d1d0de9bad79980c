##! On workers: holds a request that has matched until its reply, and then raises its alarm.

@load ./pairing
@load ./served

module Muster::URLs;

type Request: record {
	c: connection;
	info: HTTP::Info;
	uri: string;
	# The most severe rule that applies so far.
	rule: Rule &optional;
	# Matches that depend on the Host header, which comes after the request line.
	if_host: vector of Rule &default=vector();
	# Matches that depend on the status or on the client.
	undecided: vector of Rule &default=vector();
	ticket: count &default=0;
	alarm: Muster::Alarm &optional;
};

redef record HTTP::State += {
	muster_unanswered: table[count] of Request &optional;
};

const max_waiting = 50000;
const max_unanswered = 100000;

# Sensitive requests that have not alarmed yet, by ticket, oldest first.
global waiting: table[count] of Request;
global first_ticket = 1;
global last_ticket = 0;

global unanswered = 0;

function is_in_step(c: connection): bool
	{
	return ! c?$muster_sender
	    && ! ( c?$http_state && c$http_state?$muster_out_of_step );
	}

function alarm_for(request: Request, status: count): Muster::Alarm
	{
	local info = request$info;

	info$muster_target = request$uri;

	local alarm = Muster::Clients::alarm_for_request(Muster::Sensitive_URL,
	    request$c, info);

	alarm$ts = info$ts;
	alarm$rule = request$rule$name;
	alarm$severity = request$rule$severity;
	alarm$uri = request$uri;
	alarm$technique = "T1595.002";

	if ( status != 0 )
		alarm$status = status;
	else if ( ! alarm?$claimed && ! alarm?$log )
		alarm$evidence = "unconfirmed";

	if ( info?$muster_host )
		alarm$host = info$muster_host[:255];

	return alarm;
	}

function apply_rule(request: Request, rule: Rule)
	{
	local id = request$info$id;

	request$info$muster_matched = T;

	# While the exemptions are awaited, the alarm itself waits for them.
	if ( from_files$version > 0
	    && Muster::Files::is_exempt(request$c?$muster_sender ? request$c$muster_sender : Muster::Clients::requester(request$info), id$resp_h, id$resp_p, "urls", rule$name) )
		return;

	if ( ! request?$rule || outranks(rule, request$rule) )
		request$rule = rule;

	add request$info$tags[Muster::SENSITIVE_URL];
	}

# An application names its own pages in parameters, and links to them.
function is_own_page(info: HTTP::Info, rule: Rule, status: count): bool
	{
	return rule$part == "value"
	    && rule$severity == "low"
	    && status / 100 == 2
	    && info?$referrer;
	}

function apply_undecided(request: Request, status: count, is_final: bool)
	{
	local rules = request$undecided;

	request$undecided = vector();

	for ( _, rule in rules )
		if ( ! rule$needs_guessing
		    && applies_to_status(rule, status)
		    && ! is_own_page(request$info, rule, is_final ? status : 200) )
			apply_rule(request, rule);
		else
			request$undecided += rule;
	}

# For a request that gives no alarm as it is.
function take_near_misses(request: Request, status: count)
	{
	for ( _, rule in request$undecided )
		if ( ! rule$needs_guessing )
			request$info$muster_suspect = request$info$muster_suspect ||
			    applies_to_status(rule, 404);
		else if ( status / 100 == 2
		    && ! request$info?$muster_matched
		    && is_in_step(request$c) )
			{
			local found = Request($c=request$c, $info=request$info, $uri=request$uri,
			    $rule=rule);

			take_answer(request$info, alarm_for(found, status), rule);
			return;
			}
	}

# A status of 0 means that no reply came.
function finish_request(request: Request, status: count)
	{
	delete waiting[request$ticket];

	if ( ! request?$alarm )
		{
		apply_undecided(request, status, T);

		if ( ! request?$rule )
			{
			take_near_misses(request, status);
			return;
			}

		request$alarm = alarm_for(request, status);
		Muster::raise(request$alarm);
		}

	# With no id, an exemption or a policy has dropped it.
	if ( status / 100 == 2 && request$alarm?$id && is_in_step(request$c) )
		{
		request$alarm$status = status;
		take_answer(request$info, request$alarm, request$rule);
		}
	}

# Ends the wait of the oldest request. False if it may go on.
function end_wait(patience: interval): bool
	{
	if ( first_ticket in waiting )
		{
		if ( network_time() - waiting[first_ticket]$info$ts <= patience
		    && |waiting| < max_waiting )
			return F;

		finish_request(waiting[first_ticket], 0);
		}

	return first_ticket <= last_ticket && ++first_ticket <= last_ticket;
	}

hook finish_connection(c: connection)
	{
	if ( ! c$http_state?$muster_unanswered )
		return;

	for ( _, request in c$http_state$muster_unanswered )
		finish_request(request, 0);

	unanswered -= |c$http_state$muster_unanswered|;
	delete c$http_state$muster_unanswered;
	}

function take_match(request: Request, rule: Rule)
	{
	# Behind a proxy the client, and so its exemptions, are known only after the headers.
	if ( rule?$status
	    || ( rule$part == "value" && rule$severity == "low" )
	    || request$info$id$orig_h in Muster::trusted_proxies )
		request$undecided += rule;
	else
		apply_rule(request, rule);

	if ( request$ticket > 0 || ( ! request?$rule && |request$undecided| == 0 ) )
		return;

	while ( |waiting| >= max_waiting )
		end_wait(Muster::reply_timeout);

	request$ticket = ++last_ticket;
	waiting[last_ticket] = request;
	}

function latest_request(c: connection, uri: string): Request
	{
	local state = c$http_state;
	local number = request_number(state);

	if ( ! state?$muster_unanswered )
		{
		state$muster_unanswered = table();
		Conn::register_removal_hook(c, finish_connection);
		}

	if ( number !in state$muster_unanswered )
		{
		# Those that are dropped here still alarm when their wait is over.
		if ( unanswered >= max_unanswered && |state$muster_unanswered| > 0 )
			{
			Muster::Runtime::evictions["unanswered_requests"] += |state$muster_unanswered|;
			unanswered -= |state$muster_unanswered|;
			clear_table(state$muster_unanswered);
			}

		++unanswered;
		state$muster_unanswered[number] = Request($c=c, $info=c$http, $uri=uri[:
		    Muster::max_logged_uri]);
		Muster::Web::watch(c, T);
		}

	return state$muster_unanswered[number];
	}

function take_reply(c: connection, code: count)
	{
	local state = c$http_state;
	local number = reply_number(state);

	if ( number in state$muster_unanswered && is_final_reply(code) )
		{
		finish_request(state$muster_unanswered[number], code);

		if ( state$muster_unanswered[number]$info?$muster_body )
			Muster::Web::watch(c, F);
		delete state$muster_unanswered[number];
		--unanswered;

		if ( |state$muster_unanswered| == 0 )
			delete state$muster_unanswered;
		}
	}

# Ahead of the other detectors, which go by what has matched.
hook Muster::Web::reply_seen(c: connection, code: count) &priority=5
	{
	if ( c?$http_state && c$http_state?$muster_pipeline )
		count_reply(c$http_state$muster_pipeline, code);

	if ( c?$http_state && c$http_state?$muster_unanswered )
		take_reply(c, code);

	if ( code == 404 && Muster::detect_urls && c$http?$uri && ! c?$muster_sender )
		take_sample(c$http, code);
	}

# So that http.log has the tag even if no reply comes.
event http_message_done(c: connection, is_orig: bool, stat: http_message_stat)
    &group="Muster::watched"
	{
	local state = c$http_state;

	if ( is_orig
	    && state?$muster_unanswered
	    && request_number(state) in state$muster_unanswered )
		apply_undecided(state$muster_unanswered[request_number(state)], 0, F);
	}

hook Muster::Runtime::expire() &priority=10
	{
	if ( first_ticket <= last_ticket )
		Muster::Runtime::in_slices("unanswered requests", function(): bool
			{
			return end_wait(Muster::reply_timeout);
			});
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$upcoming += |waiting|;
	}

hook Muster::Runtime::stop_detectors()
	{
	while ( |waiting| > 0 )
		end_wait(-1day);
	}
