##! The one answer to "who is responsible, and how sure are we?". The gate decides by it
##! what may page and what may block.

@load ./framing

module Muster::Clients;

export {
	## Like :zeek:see:`Muster::alarm_for`, for a request that may no longer be the
	## connection's current one.
	##
	## is_brief: Leaves out the Community ID, which takes longer than all the rest.
	global alarm_for_request: function(note: Notice::Type, c: connection,
	    request: HTTP::Info, is_brief: bool &default=F): Muster::Alarm;

	## Sets the *evidence* of an alarm whose *src* is one end of a connection.
	global attribute: function(alarm: Muster::Alarm, c: connection);

	## Returns: The client that a trusted proxy names, or else the originator.
	global requester: function(request: HTTP::Info): addr;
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

# A browser resolves these in a path before it sends it.
const dot_segment = /^[^?]*(\/(\.|%2e){1,2}(\/|\?|$)|\\)/i;

# Any page can make its visitors' browsers ask for any URL, and hide that it did. Over
# plain HTTP a browser does not say whether its user has typed the address.
function is_led_browser(request: HTTP::Info): bool
	{
	local signs = request$muster_headers;

	if ( ! request?$user_agent
	    || /^(Mozilla|Opera)\// !in request$user_agent
	    || ( request?$muster_target && dot_segment in request$muster_target ) )
		return F;

	# A browser names the page that has made it post, and no stranger writes a local server's pages.
	local page = "ORIGIN" in signs ? signs["ORIGIN"] : request?$origin ?
	    request$origin : request?$referrer &&
	    ! request$muster_shows_browsers ? request$referrer : "";

	if ( request?$method
	    && request$method == "POST"
	    && ( page == "" ? request$muster_shows_browsers && ! request?$muster_log : is_local_server(request) && ! is_other_site(page, request) ) )
		return F;

	if ( "SEC-FETCH-SITE" in signs )
		return signs["SEC-FETCH-SITE"] != "none";

	return ! request$muster_shows_browsers
	    || ( request?$referrer && is_other_site(request$referrer, request) )
	    || "ORIGIN" in signs
	    || ( "ACCEPT" in signs && /^(image|video|audio)\/|^text\/css/ in signs["ACCEPT"] )
	    || ( "ACCEPT-LANGUAGE" in signs && "ACCEPT-ENCODING" in signs && /deflate|identity/ in signs["ACCEPT-ENCODING"] );
	}

# Zeek takes any ACK for the end of a handshake. Only the client that got the SYN-ACK
# knows its number, and only that client is sent data.
function has_shaken_hands(c: connection): bool
	{
	if ( c$id$proto != IPPROTO_TCP || /[AD]/ !in c$history )
		return F;

	if ( "d" in c$history || ( c?$muster_has_shaken && c$muster_has_shaken ) )
		return T;

	if ( /^S.*h/ !in c$history || c$resp$size > 0 || ! connection_exists(c$id) )
		return F;

	local segment = Muster::Runtime::transport_bytes(c$id);

	return segment != ""
	    && Muster::Runtime::number_at(segment, 8, 4) == get_resp_seq(c$id) % 0x100000000;
	}

@ifdef ( Intel::seen_policy )
event Muster::Clients::see_again(s: Intel::Seen)
	{
	s$conn = Muster::Runtime::up_to_date(s$conn);
	s$conn$muster_has_shaken = "d" in s$conn$history;
	Intel::seen(s);
	}

# Its notice is raised on the manager. An address is seen at the SYN-ACK, which proves
# nothing, so that match waits until the server has had time to answer.
hook Intel::seen_policy(s: Intel::Seen, found: bool)
	{
	if ( ! found || ! s?$conn || s$conn?$muster_has_shaken )
		return;

	if ( s$conn$history == "Sh" && |Muster::adopted_notices| > 0 )
		{
		schedule 2sec { see_again(s) };
		break;
		}

	if ( has_shaken_hands(s$conn) )
		s$conn$muster_has_shaken = T;
	}
@endif

# For a request that has surely reached its server. A local host that names clients is their proxy.
function evidence_of(request: HTTP::Info): string
	{
	local peer = request$id$orig_h;

	return request?$muster_evidence && ( request$muster_evidence != "relay" || peer !in
	    Muster::trusted_proxies ) ? request$muster_evidence :
	    is_led_browser(request) ? "browser" : requester(request) != peer ?
	    "proxy" : peer in Muster::trusted_proxies || ( request?$proxied &&
	    unlisted_header(request) != "" && ( is_busy_proxy(peer) || peer in
	    Site::local_nets ) ) ? "relay" : "handshake";
	}

function attribute_request(alarm: Muster::Alarm, c: connection,
    request: HTTP::Info)
	{
	alarm$src = requester(request);

	if ( is_tunnelled(c) )
		{
		blame_sender(alarm, c$muster_sender);
		return;
		}

	if ( alarm$src != c$id$orig_h )
		alarm$proxy = c$id$orig_h;

	alarm$evidence = request?$status_code || has_shaken_hands(c) ? evidence_of(
	    request) : "unconfirmed";
	}

function attribute(alarm: Muster::Alarm, c: connection)
	{
	if ( c?$http && alarm$src == c$id$orig_h )
		attribute_request(alarm, c, c$http);
	else if ( is_tunnelled(c) )
		blame_sender(alarm, c$muster_sender);
	else
		alarm$evidence = has_shaken_hands(c) ? "handshake" : "unconfirmed";
	}

function alarm_about(note: Notice::Type, c: connection, is_brief: bool)
    : Muster::Alarm
	{
	local id = c$id;

	if ( ! c?$http || ! c$http?$muster_log )
		return is_brief ? Muster::Alarm($note=note, $src=id$orig_h, $dst=id$resp_h,
		    $p=id$resp_p, $uid=c$uid) : Muster::Alarm($note=note,
		    $src=id$orig_h, $dst=id$resp_h, $p=id$resp_p, $uid=c$uid,
		    $community_id=Muster::Runtime::community_id(id));

	return id$resp_p == 0/tcp ? Muster::Alarm($ts=c$http$ts, $note=note,
	    $src=id$orig_h, $log=c$http$muster_log) : Muster::Alarm(
	    $ts=c$http$ts, $note=note, $src=id$orig_h, $dst=id$resp_h,
	    $p=id$resp_p, $log=c$http$muster_log);
	}

function alarm_for_request(note: Notice::Type, c: connection,
    request: HTTP::Info, is_brief: bool): Muster::Alarm
	{
	local alarm = alarm_about(note, c, is_brief);

	attribute_request(alarm, c, request);
	return alarm;
	}

function Muster::alarm_for(note: Notice::Type, c: connection): Muster::Alarm
	{
	local alarm = alarm_about(note, c, F);

	attribute(alarm, c);
	return alarm;
	}
