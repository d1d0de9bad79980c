##! The handlers for a request and for its reply.

@load ../clients
@load ../counting
@load ./watch

module Muster::Web;

export {
	## A request whose decoded target matches this goes to *request_seen*. So does a POST,
	## an odd or long target, and each request of a suspect, a trusted proxy or a notable connection.
	global notable_targets = /.?/;

	## A longer target goes there too.
	global max_plain_target = 0;

	## target: As it was sent.
	global request_seen: hook(c: connection, target: string);

	## Runs for the replies to all but plain requests that succeed, and for each line of a log.
	global reply_seen: hook(c: connection, code: count);

	## While this is set, any other reply is a success of *page_counter*, once for each target.
	global counts_pages = F;

	## The counter of web probing.
	global page_counter: Muster::CounterState;

	## Runs for a sample of a local server's 200s and 304s.
	global page_sampled: hook(info: HTTP::Info);

	## Has the heads of this client's requests watched for a day.
	global suspect: function(client: addr);

	## Runs on the manager for each line of an access log. The connection is made up
	## around its *http*, with an address for each log as its responder.
	global request_logged: hook(c: connection);
}

global suspects: set[addr] &write_expire=1day;
const max_suspects = 10000;

# A server's first replies of the hour are all sampled, and then one in so many.
const first_samples = 8;
const sample_step = 32;
global samples: table[addr] of count &default=0 &create_expire=1hr;
global replies = 0;

function suspect(client: addr)
	{
	if ( |suspects| >= max_suspects )
		clear_table(suspects);

	add suspects[client];
	}

function sample_page(info: HTTP::Info)
	{
	++samples[info$id$resp_h];
	hook page_sampled(info);
	}

# Zeek's decoding drops the first of two percent signs, and it mixes up the replies of a long pipeline.
event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string)
	{
	if ( notable_targets in unescaped_URI
	    || method == "POST"
	    || c$id$orig_h in suspects
	    || c$id$orig_h in Muster::trusted_proxies
	    || c$http_state?$muster_is_notable
	    || "%%" in original_URI
	    || |original_URI| > max_plain_target
	    || |c$http_state$pending| >= HTTP::max_pending_requests )
		hook request_seen(c, original_URI);
	}

hook request_seen(c: connection, target: string) &priority=5
	{
	if ( c$id$orig_h in suspects || c$id$orig_h in Muster::trusted_proxies )
		watch(c, T);
	}

# A redirect from a link is a part of browsing, and says nothing.
event http_reply(c: connection, version: string, code: count, reason: string)
	{
	local info = c$http;

	if ( c$http_state?$muster_is_notable
	    || ! info?$uri
	    || info?$username
	    || info?$proxied
	    || c?$muster_sender )
		hook reply_seen(c, code);
	else if ( code == 200 || code == 304 )
		{
		if ( counts_pages )
			Muster::count_reached(page_counter, c$id, info$ts, fnv1a32(info$uri));

		if ( c$id$resp_h in Site::local_nets
		    && ( samples[c$id$resp_h] < first_samples || ++replies % sample_step == 0 || info$uri == "/" ) )
			sample_page(info);
		}
	else if ( code / 100 != 3 || ! info?$referrer )
		hook reply_seen(c, code);
	}

hook reply_seen(c: connection, code: count) &priority=5
	{
	if ( c$http?$proxied && ! c?$muster_sender )
		Muster::Clients::look_for_unlisted(c$http);
	}

# After the detectors, which may find that the client is guessing.
hook reply_seen(c: connection, code: count) &priority=-5
	{
	if ( ( code == 200 || code == 304 )
	    && c$http?$uri
	    && ! c?$muster_sender
	    && Muster::Clients::is_local_server(c$http)
	    && ( samples[c$id$resp_h] < first_samples || ++replies % sample_step == 0 || c$http$uri == "/" ) )
		sample_page(c$http);
	}

hook request_logged(c: connection) &priority=-5
	{
	hook reply_seen(c, c$http$status_code);
	}
