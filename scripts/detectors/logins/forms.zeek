##! On workers: login forms, and WordPress's two ways in.

@load ./http

module Muster::Logins;

const wordpress_path = /\/(wp-login|xmlrpc)\.php/i;
const account_field =
    /(^|&)(log|login|(j_)?user(_?name)?|name|e?mail|account)=[^&]*/i;
const password_field = /(^|&)(pwd|(j_)?pass(w(or)?d)?)=[^&]*/i;
const xmlrpc_string = /<value>(<string>)?[^<]+/;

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
	local path = c$http$method == "POST" ? split_string1(c$http$uri[:1024],
	    /\?/)[0] : "";

	if ( wordpress_path in path || path in failure_statuses )
		{
		Muster::Web::watch(c, T);
		request_of(c)$form = path;
		}
	}

# This and the next are false if the reply tells nothing.
function read_status(path: string, status: count, login: Muster::Login): bool
	{
	local failure = path in failure_statuses ? failure_statuses[path] : 0;

	login$succeeded = failure > 0 ? status != failure && status < 400 : status == 302 ||
	    status == 303;
	return login$succeeded
	    || ( failure > 0 ? status == failure : status in usual_failures );
	}

function read_result(request: Request, status: count, answer: string,
    login: Muster::Login): bool
	{
	if ( request$form in failure_statuses || /xmlrpc/i !in request$form )
		return ( request$form in failure_statuses || login?$password )
		    && read_status(request$form, status, login);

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
	local info = c$http;

	delete requests[c$uid, info$trans_depth];

	local fields = /xmlrpc/i in request$form ? "" : as_form(request$body);
	local login = Muster::Login($protocol="web", $succeeded=F,
	    $about=Muster::alarm_for(Muster::Password_Guessing, c));

	if ( account_field in fields )
		login$account = field_in(fields, account_field);

	if ( password_field in fields )
		login$password = field_in(fields, password_field);

	if ( read_result(request, info$status_code, answer, login) )
		hook Muster::login_seen(login);
	}

# XML-RPC answers 200 either way, so its body is awaited.
hook Muster::Web::reply_seen(c: connection, code: count) &priority=-1
	{
	if ( ! c$http?$muster_login || code < 200 || ! request_of(c)?$form )
		return;

	if ( /xmlrpc/i in request_of(c)$form
	    && request_of(c)$form !in failure_statuses )
		Muster::Web::watch(c, F);
	else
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
