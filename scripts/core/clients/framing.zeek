##! Only the head of a request is a proxy's word; the body is the client's. Zeek gives
##! the headers of a body's parts and trailers like any other. It also ends a multipart
##! body where the client's text says, and reads the rest as further requests.

@load ./headers
@load ./tunnels

module Muster::Clients;

export {
	redef record HTTP::State += {
		## Set once Zeek has lost track of where a proxy's requests begin.
		muster_out_of_step: bool &optional;
	};
}

redef record HTTP::State += {
	# The previous request if it was multipart, and the place in the stream where it ends.
	muster_multipart: HTTP::Info &optional;
	muster_body_end: count &optional;
};

function note_multipart(c: connection, info: HTTP::Info)
	{
	local payload = Muster::Runtime::tcp_payload(c$id);
	local blank_line = find_str(payload, "\r\n\r\n");

	c$http_state$muster_multipart = info;
	delete c$http_state$muster_body_end;

	if ( "CONTENT-LENGTH" in info$muster_headers
	    && info$muster_headers["CONTENT-LENGTH"] == /[0-9]{1,15}/
	    && "TRANSFER-ENCODING" !in info$muster_headers
	    && blank_line >= 0 )
		c$http_state$muster_body_end = c$orig$size - |payload[blank_line + 4 :]| +
		    to_count(info$muster_headers["CONTENT-LENGTH"]);
	}

# This comes at the end of each head, and the request's own is the first.
event http_content_type(c: connection, is_orig: bool, ty: string, subty: string)
    &priority=10 &group="Muster::forwarding"
	{
	if ( ! is_orig || c$id$orig_h !in Muster::trusted_proxies || ! c?$http_state )
		return;

	local state = c$http_state;

	if ( state$current_request !in state$pending )
		return;

	local info = state$pending[state$current_request];

	if ( info?$muster_client || state?$muster_out_of_step || c?$muster_sender )
		return;

	info$muster_client = named_client(info);

	if ( ty == "MULTIPART" || ty == "MESSAGE" )
		note_multipart(c, info);
	}

# A proxy waits for each reply, so its next request begins a packet.
function follows_body(c: connection, line: string): bool
	{
	local payload = Muster::Runtime::tcp_payload(c$id);

	return c$http_state?$muster_body_end
	    && c$orig$size - |payload| == c$http_state$muster_body_end
	    && starts_with(payload, line);
	}

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string) &priority=5
    &group="Muster::forwarding"
	{
	local state = c$http_state;

	if ( ! state?$muster_multipart )
		return;

	if ( ! state?$muster_out_of_step
	    && follows_body(c, method + " " + original_URI + " ") )
		{
		delete state$muster_multipart;
		return;
		}

	state$muster_out_of_step = T;

	# What comes before the reply is a part of that client's body.
	if ( ! state$muster_multipart?$status_code
	    || state$muster_multipart$status_code < 200 )
		c$http$muster_client = state$muster_multipart$muster_client;
	}
