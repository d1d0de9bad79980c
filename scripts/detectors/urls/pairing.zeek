##! On workers: gives a request and its reply the same number.
##!
##! Zeek's own numbers serve up to 100 pipelined requests. There Zeek gives up and
##! hands replies to the wrong requests, so a connection that nears it is counted here.

@load ./main

module Muster::URLs;

type Pipeline: record {
	requests: count;
	replies: count;
};

redef record HTTP::State += {
	muster_pipeline: Pipeline &optional;
};

# Call it after Zeek has counted a request, once it has as many pending as it keeps.
function count_pipeline(c: connection)
	{
	local state = c$http_state;

	local replies = state$current_response;

	# Zeek counts a reply at its first interim one.
	if ( replies in state$pending
	    && state$pending[replies]?$status_code
	    && state$pending[replies]$status_code < 200 )
		--replies;

	state$muster_pipeline = Pipeline($requests=state$current_request,
	    $replies=replies);
	state$muster_is_notable = T;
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

hook Muster::Web::request_seen(c: connection, target: string) &priority=5
	{
	if ( c$http_state?$muster_pipeline )
		++c$http_state$muster_pipeline$requests;
	else if ( |c$http_state$pending| >= HTTP::max_pending_requests )
		count_pipeline(c);
	}

# A reply that has no request pairs with none.
function count_reply(pipeline: Pipeline, code: count)
	{
	if ( is_final_reply(code) && pipeline$replies < pipeline$requests )
		++pipeline$replies;
	}
