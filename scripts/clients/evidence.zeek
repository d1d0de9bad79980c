##! The one answer to "who is responsible, and how sure are we?". Blocks, mail and
##! "served" all go by an alarm's *evidence*.

@load ./framing

module Muster::Clients;

export {
	## Like :zeek:see:`Muster::alarm_for`, for a request that may no longer be the
	## connection's current one.
	global alarm_for_request: function(note: Notice::Type, c: connection,
	    request: HTTP::Info): Muster::Alarm;

	## Sets the *evidence* of an alarm whose *src* is one end of a connection.
	global attribute: function(alarm: Muster::Alarm, c: connection);

	## Returns: The client that a trusted proxy names, or else the originator.
	global requester: function(request: HTTP::Info): addr;

	## Returns: The *evidence* for a request that was answered.
	global evidence_of: function(c: connection, request: HTTP::Info): string;
}

redef record connection += {
	# For the copy that another node gets, which has no packet to go by.
	muster_has_shaken: bool &optional;
};

function requester(request: HTTP::Info): addr
	{
	return request?$muster_client ? request$muster_client : request$id$orig_h;
	}

function Muster::client_of(c: connection): addr
	{
	return c?$muster_sender ? c$muster_sender : c?$http ? requester(c$http) :
	    c$id$orig_h;
	}

function is_other_site(url: string, request: HTTP::Info): bool
	{
	return ! request?$muster_host
	    || to_lower(split_string_n(url + "//", /\//, F, 3)[2]) != to_lower(request$muster_host);
	}

# Any page can make its visitors' browsers ask for any URL, and hide that it did. Over
# plain HTTP a browser does not say whether its user has typed the address.
function is_led_browser(request: HTTP::Info): bool
	{
	if ( ! request?$user_agent || /^(Mozilla|Opera)\// !in request$user_agent )
		return F;

	# A log has too few headers to tell, and a page can hide the Referer.
	if ( request?$muster_log )
		return T;

	if ( request?$muster_fetch_site )
		return request$muster_fetch_site != "none";

	return ( request?$referrer && is_other_site(request$referrer, request) )
	    || ( request?$origin && is_other_site(request$origin, request) )
	    || ( request?$muster_accept && /^(image|video|audio)\/|^text\/css/ in request$muster_accept )
	    || ( request?$muster_language && request?$muster_encoding && /deflate|identity/ in request$muster_encoding );
	}

# Zeek takes any ACK for the end of a handshake. Only the client that got the SYN-ACK
# knows its number, and only that client is sent data.
function has_shaken_hands(c: connection): bool
	{
	if ( c$id$proto != IPPROTO_TCP || /[AD]/ !in c$history )
		return F;

	if ( "d" in c$history || c?$muster_has_shaken )
		return T;

	if ( /^S.*h/ !in c$history || c$resp$size > 0 || ! connection_exists(c$id) )
		return F;

	local segment = Muster::Runtime::transport_bytes(c$id);

	return segment != ""
	    && Muster::Runtime::number_at(segment, 8, 4) == get_resp_seq(c$id) % 0x100000000;
	}

@ifdef ( Intel::seen_policy )
# Its notice is raised on the manager.
hook Intel::seen_policy(s: Intel::Seen, found: bool)
	{
	if ( found && s?$conn && has_shaken_hands(s$conn) )
		s$conn$muster_has_shaken = T;
	}
@endif

function evidence_of(c: connection, request: HTTP::Info): string
	{
	return c?$muster_sender ? "tunnel" : is_led_browser(request) ? "browser" :
	    requester(request) != c$id$orig_h ? "proxy" : request?$proxied &&
	    is_busy_proxy(c$id$orig_h) ? "relay" : "handshake";
	}

function attribute_request(alarm: Muster::Alarm, c: connection,
    request: HTTP::Info)
	{
	alarm$src = requester(request);

	if ( c?$muster_sender )
		{
		blame_sender(alarm, c$muster_sender);
		return;
		}

	if ( alarm$src != c$id$orig_h )
		alarm$proxy = c$id$orig_h;

	alarm$evidence = request?$status_code || has_shaken_hands(c) ? evidence_of(c,
	    request) : "unconfirmed";
	}

function attribute(alarm: Muster::Alarm, c: connection)
	{
	if ( c?$http && alarm$src == c$id$orig_h )
		attribute_request(alarm, c, c$http);
	else if ( c?$muster_sender )
		blame_sender(alarm, c$muster_sender);
	else
		alarm$evidence = has_shaken_hands(c) ? "handshake" : "unconfirmed";
	}

function alarm_about(note: Notice::Type, c: connection): Muster::Alarm
	{
	local id = c$id;

	if ( c?$http && c$http?$muster_log )
		return Muster::Alarm($ts=c$http$ts, $note=note, $src=id$orig_h,
		    $log=c$http$muster_log);

	return Muster::Alarm($note=note, $src=id$orig_h, $dst=id$resp_h, $p=id$resp_p,
	    $uid=c$uid, $community_id=Muster::Runtime::community_id(id));
	}

function alarm_for_request(note: Notice::Type, c: connection,
    request: HTTP::Info): Muster::Alarm
	{
	local alarm = alarm_about(note, c);

	attribute_request(alarm, c, request);
	return alarm;
	}

function Muster::alarm_for(note: Notice::Type, c: connection): Muster::Alarm
	{
	local alarm = alarm_about(note, c);

	attribute(alarm, c);
	return alarm;
	}
