##! On workers: gives a request and its reply the same number.
##!
##! Zeek's own numbers serve up to 100 pipelined requests. There Zeek gives up and
##! hands replies to the wrong requests, so a connection that nears it is counted here.

@load base/protocols/http

module Muster::URLs;

type Pipeline: record {
	requests: count;
	replies: count;
};

redef record HTTP::State += {
	muster_pipeline: Pipeline &optional;
};

const pipeline_events = "Muster::pipelines";

global pipelines = 0;

hook end_pipeline(c: connection)
	{
	if ( --pipelines == 0 )
		disable_event_group(pipeline_events);
	}

# Call it after Zeek has counted a request, once it has as many pending as it keeps.
function count_pipeline(c: connection)
	{
	local state = c$http_state;

	if ( state?$muster_pipeline )
		return;

	local replies = state$current_response;

	# Zeek counts a reply at its first interim one.
	if ( replies in state$pending
	    && state$pending[replies]?$status_code
	    && state$pending[replies]$status_code < 200 )
		--replies;

	state$muster_pipeline = Pipeline($requests=state$current_request,
	    $replies=replies);
	Conn::register_removal_hook(c, end_pipeline);

	if ( ++pipelines == 1 )
		enable_event_group(pipeline_events);
	}

function request_number(state: HTTP::State): count
	{
	return state?$muster_pipeline ? state$muster_pipeline$requests :
	    state$current_request;
	}

function reply_number(state: HTTP::State): count
	{
	return state?$muster_pipeline ? state$muster_pipeline$replies :
	    state$current_response;
	}

function is_final_reply(code: count): bool
	{
	return code >= 200 || code == 101;
	}

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string) &priority=1
    &group="Muster::pipelines"
	{
	if ( c$http_state?$muster_pipeline )
		++c$http_state$muster_pipeline$requests;
	}

event http_reply(c: connection, version: string, code: count, reason: string)
    &priority=1 &group="Muster::pipelines"
	{
	if ( ! c$http_state?$muster_pipeline || ! is_final_reply(code) )
		return;

	local pipeline = c$http_state$muster_pipeline;

	# A reply that has no request pairs with none.
	if ( pipeline$replies < pipeline$requests )
		++pipeline$replies;
	}

event zeek_init()
	{
	disable_event_group(pipeline_events);
	}
