##! On workers: login forms, WordPress's two ways in, and phpMyAdmin's.

@load ./http

module Muster::Logins;

const wordpress_path = /\/(wp-login|xmlrpc)\.php/i;
const account_field =
    /(^|&)(log|login|(j_|pma_)?user(_?name)?|name|e?mail|account)=[^&]*/i;
const password_field = /(^|&)(pwd|(j_|pma_)?pass(w(or)?d)?)=[^&]*/i;
const xmlrpc_string = /<value>(<string>)?[^<]+/;

# phpMyAdmin takes them from the query too.
const query_login = /[?&]pma_password=/;

# WordPress redirects after other actions too. One for a second factor shows that the password,
# which was answered with a page, was right.
const other_action = /[?&]action=/;
const second_factor = /[?&]action=[a-z_-]*(2fa|two[_-]factor)/;

# By path: the status of a failure, or 0 for the usual ones.
global failure_statuses: table[string] of count;
const usual_failures = set(200, 401, 403, 422);

function field_in(body: string, field: pattern): string
	{
	local found = match_pattern(body, field);

	return found$matched ? unescape_URI(subst_string(split_string1(found$str,
	    /=/)[1], "+", " ")) : "";
	}

# Writes the strings of a JSON object as a form's fields.
function as_form(body: string): string
	{
	return body[0] == "{" ? gsub(gsub(body, /\" *: *\"/, "="),
	    /[{\"][ \r\n\t,}]*\"?/, "&") : body;
	}

hook Muster::Web::request_seen(c: connection, target: string)
    &group="Muster::logins"
	{
	local path = split_string1(c$http$uri[:1024], /\?/)[0];

	if ( query_login in c$http$uri
	    || ( c$http$method == "POST" && ( wordpress_path in path || path in failure_statuses ) ) )
		{
		Muster::Web::watch(c, T);
		request_of(c)$form = path;
		}
	}

function read_fields(fields: string, login: Muster::Login)
	{
	if ( account_field in fields )
		login$account = field_in(fields, account_field);

	if ( password_field in fields )
		login$password = field_in(fields, password_field);
	}

# This and the next are false if the reply tells nothing. A redirect back to the form is a failure.
function read_status(info: HTTP::Info, location: string, login: Muster::Login)
    : bool
	{
	local parts = split_string1(info$uri[:4096], /\?/);
	local status = info$status_code;
	local failure = parts[0] in failure_statuses ? failure_statuses[parts[0]] : 0;
	local next_path = sub(split_string1(location, /[?#;]/)[0],
	    /^(https?:)?\/\/[^\/]*/, "");
	local is_back = query_login !in info$uri
	    && next_path != ""
	    && ( parts[0] == next_path || ends_with(parts[0], "/" + next_path) );

	if ( query_login in info$uri )
		read_fields(parts[1], login);

	if ( second_factor in info$uri )
		login$realm = "second factor";

	login$succeeded = ! is_back && ( failure > 0 ? status != failure && status >= 200 &&
	    status < 400 : status == 302 || status == 303 );

	return parts[0] !in failure_statuses && other_action in info$uri &&
	    ! login?$password ? login$succeeded && login?$realm :
	    login$succeeded || is_back || ( failure > 0 ? status == failure :
	    status in usual_failures );
	}

function read_result(request: Request, info: HTTP::Info, answer: string,
    login: Muster::Login): bool
	{
	if ( request$form in failure_statuses || /xmlrpc/i !in request$form )
		return read_status(info, request$location, login)
		    && ( request$form in failure_statuses || login?$password || login?$realm );

	local values = find_all_ordered(request$body, xmlrpc_string);

	if ( |values| < 2
	    || /<methodName> *(wp|blogger|metaWeblog|system\.multicall)/ !in request$body )
		return F;

	# Other methods have more arguments, of which any may be the password.
	if ( |values| == 2 && /wp\.getUsersBlogs/ in request$body )
		login$account = sub(values[0], /.*>/, "");

	login$password = request$body;
	login$succeeded = /faultCode/ !in answer;

	return /<int>403</ in answer || ( login$succeeded && /<params>/ in answer );
	}

# *answer* is the start of the reply's body.
function take_form(c: connection, answer: string)
	{
	local request = request_of(c);

	delete requests[c$uid, c$http$trans_depth];

	local login = Muster::Login($protocol="web", $succeeded=F,
	    $about=Muster::alarm_for(Muster::Password_Guessing, c));

	read_fields(/xmlrpc/i in request$form ? "" : as_form(request$body), login);

	if ( read_result(request, c$http, answer, login) )
		hook Muster::login_seen(login);
	}

# XML-RPC answers 200 either way, so its body is awaited. So is the target of a redirect.
hook Muster::Web::reply_seen(c: connection, code: count) &priority=-1
	{
	if ( ! c$http?$muster_login || code < 200 || ! request_of(c)?$form )
		return;

	if ( code / 100 == 3
	    || ( /xmlrpc/i in request_of(c)$form && request_of(c)$form !in failure_statuses ) )
		Muster::Web::watch(c, F);
	else
		take_form(c, "");
	}

event http_message_done(c: connection, is_orig: bool, stat: http_message_stat)
    &group="Muster::watched"
	{
	if ( ! is_orig
	    && c?$http
	    && [c$uid, c$http$trans_depth] in requests
	    && request_of(c)?$form
	    && c$http?$status_code
	    && c$http$status_code / 100 == 3 )
		take_form(c, "");
	}

# Zeek keeps the first 4 kB of a body to find its type.
event file_sniff(f: fa_file, meta: fa_metadata) &group="Muster::watched"
	{
	if ( ! f?$http
	    || ! f?$bof_buffer
	    || [f$http$uid, f$http$trans_depth] !in requests )
		return;

	local request = requests[f$http$uid, f$http$trans_depth];

	if ( f$is_orig )
		request$body = f$bof_buffer;
	else if ( request?$form )
		for ( _, c in f$conns )
			take_form(c, f$bof_buffer);
	}

function read_forms()
	{
	clear_table(failure_statuses);

	for ( form in Muster::login_forms )
		{
		local words = split_string(strip(form), / +/);

		if ( strip(form) == /\/[^ ?]*( +[1-5][0-9]{2})?/ )
			failure_statuses[words[0]] = |words| > 1 ? to_count(words[1]) : 0;
		else
			Muster::Runtime::warn(fmt("Muster: '%s' in login_forms is ignored; write it like /login or /api/login 401",
			    form));
		}
	}

event zeek_init() &priority=100
	{
	Muster::Runtime::follow_options(vector("Muster::login_forms"), read_forms);
	}
