##! On workers: HTTP authentication. Headers are read only for a client that has had a 401 or a 407.

@load ./challenges

module Muster::Logins;

# What a request has said that its reply will need. It is not kept in the connection's
# record, which other scripts send to other nodes.
type Request: record {
	# By the name of its header.
	authorization: table[string] of string &default=table();
	form: string &optional;
	body: string &default="";
	# Of its reply.
	location: string &default="";
};

global requests: table[string, count] of Request &create_expire=1min;
const max_requests = 10000;

redef record HTTP::Info += {
	muster_login: bool &optional;
};

redef record HTTP::State += {
	# A browser sends its password with every request, but logs in once. This names
	# the client too, since a proxy's connection carries many.
	muster_logged_in: string &optional;
};

# The last of NTLM's three messages, in base64.
const ntlm_answer = /^(NTLM|Negotiate) +TlRMTVNTUAAD/i;

function request_of(c: connection): Request
	{
	if ( c$http?$muster_login && [c$uid, c$http$trans_depth] in requests )
		return requests[c$uid, c$http$trans_depth];

	local request = Request();

	if ( |requests| < max_requests )
		requests[c$uid, c$http$trans_depth] = request;
	else
		Muster::Runtime::evictions["login_requests"] += 1;

	c$http$muster_login = T;
	return request;
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::watched"
	{
	if ( is_orig
	    && name == /(PROXY-)?AUTHORIZATION/
	    && ( /^(Basic|Digest) /i in value || ntlm_answer in value ) )
		request_of(c)$authorization[name] = value[:1024];
	else if ( ! is_orig && name == "LOCATION" && c$http?$muster_login )
		request_of(c)$location = value[:1024];
	}

# Its first directory. A path that climbs may leave that, so it is a realm of its own.
function realm_of(info: HTTP::Info): string
	{
	return ! info?$uri ? "" : /^[^?]*(\.\.|%)/ in info$uri ? info$uri[:200] :
	    split_string_n(info$uri[:100] + "/", /[\/?]/, F, 2)[1];
	}

# A server may redirect before it has looked at the password.
function is_accepted(code: count): bool
	{
	return code / 100 == 2 || code == 304;
	}

function take_authentication(c: connection, code: count)
	{
	local headers: table[string] of string = c$http?$muster_login ? request_of(
	    c)$authorization : table();
	local is_proxys = code == 407
	    || ( "AUTHORIZATION" !in headers && "PROXY-AUTHORIZATION" in headers );
	local name = is_proxys ? "PROXY-AUTHORIZATION" : "AUTHORIZATION";
	local header = name in headers ? headers[name] : "";
	local login = Muster::Login($c=c, $protocol="http", $succeeded=code != (
	    is_proxys ? 407 : 401 ), $realm=is_proxys ? "proxy" : realm_of(
	    c$http));

	if ( /^Digest /i in header )
		login$account = digest_account(header);
	else if ( c$http?$username && ( header != "" || |headers| == 0 ) )
		{
		# Zeek's word for what it cannot decode goes on with the header.
		login$account = starts_with(c$http$username, "<problem-decoding>") ? "" :
		    c$http$username;

		# Until a client is watched, its failures at an account are taken for repeats.
		if ( header != "" )
			login$password = header;
		else
			login$gap = 0sec;
		}
	else if ( ntlm_answer !in header )
		return;

	login$about = Muster::alarm_for(Muster::Password_Guessing, c);

	local user = fmt("%s %s %s", login$about$src, login$realm, login?$account ?
	    login$account : "");

	if ( login$succeeded
	    && c$http_state?$muster_logged_in
	    && c$http_state$muster_logged_in == user )
		return;

	if ( login$succeeded )
		c$http_state$muster_logged_in = user;

	hook Muster::login_seen(login);
	}

hook Muster::Web::reply_seen(c: connection, code: count) &group="Muster::logins"
	{
	if ( code == 401 || code == 407 )
		Muster::Web::suspect(c$id$orig_h);

	if ( ( c$http?$username || c$http?$muster_login )
	    && ( code == 401 || code == 407 || is_accepted(code) )
	    && c?$http_state )
		take_authentication(c, code);
	}
