##! Posts each urgent incident to a URL, one at a time, until it has arrived.

@load base/utils/exec
@load ./priority

module Muster::Incidents;

const post_keys = "Muster/webhook/";
const max_posts = 1000;
const post_lifetime = 7days;

# Their keys in the store, oldest first.
global posts: vector of string;
global is_posting = F;
global post_failures = 0;
global post_due = Muster::Runtime::time_zero;
global post_error = "";

function has_webhook(): bool
	{
	return Muster::webhook_url != ""
	    && ! Muster::log_only
	    && ! reading_traces()
	    && ! Muster::Runtime::is_guest();
	}

# As code, in which a chat neither links nor pings, whatever a packet has said.
function as_chat_code(text: string): string
	{
	return fmt("`%s`", gsub(escape_string(text), /[`<>&]/, "_"));
	}

hook priority_raised(info: Muster::IncidentInfo)
	{
	if ( info$priority != "urgent" || ! has_webhook() )
		return;

	local text = fmt("Muster: urgent %s from %s: %s", info$note, info$src,
	    as_chat_code(info$why));
	local body = to_json([$text=text, $incident=info$id, $note=info$note,
	    $src=info$src, $priority=info$priority, $why=escape_string(
	    info$why), $ts=info$last]);

	if ( |posts| < max_posts
	    && Muster::State::put(post_keys + info$id, encode_base64(body), post_lifetime) )
		posts += post_keys + info$id;
	else
		Muster::Runtime::evictions["webhook_posts"] += 1;
	}

function curl_line(name: string, value: string): string
	{
	return fmt("%s = \"%s\"\n", name, subst_string(subst_string(value, "\\",
	    "\\\\"), "\"", "\\\""));
	}

function finish_post(status: string)
	{
	is_posting = F;

	# Too large or malformed for this receiver, which must not hold up the others.
	if ( status == /2..|400|413|422/ )
		{
		Muster::State::erase(posts[0]);
		posts = posts[1:];
		}

	post_error = status == /2../ ? "" : status == "000" ?
	    "does not answer, or curl is missing" : "answers " + status;
	post_failures = post_error == "" ? 0 : post_failures + 1;
	post_due = current_time() + min_count(post_failures, 15) * 1sec;
	}

# The URL goes through stdin, since anyone can list a process's arguments.
function post(body: string)
	{
	local command = Exec::Command($cmd="curl -qs -o /dev/null -m 10 -w '%{http_code}\\n' -H 'Content-Type: application/json' -K - 2>/dev/null; true",
	    $stdin=curl_line("url", Muster::webhook_url) + curl_line("data-raw",
	    body));

	is_posting = T;

	when [command] ( local result = Exec::run(command) )
		{
		finish_post(result?$stdout ? result$stdout[0] : "000");
		}
	timeout 30sec
		{
		finish_post("000");
		}
	}

hook Muster::Runtime::each_second()
	{
	if ( post_error != "" && ( |posts| > 0 || current_time() < post_due ) )
		Muster::Delivery::report_fault(Notice::Info($note=Muster::Webhook_Failed,
		    $n=|posts|, $msg=fmt("Muster::webhook_url %s; %d incidents wait, and Muster goes on trying",
		    post_error, |posts|)), 1hr);

	if ( |posts| == 0
	    || is_posting
	    || current_time() < post_due
	    || ! has_webhook()
	    || zeek_is_terminating() )
		return;

	local kept = Muster::State::get(posts[0], string);

	if ( kept$valid )
		post(decode_base64(kept$v as string));
	else
		posts = posts[1:];
	}

hook Muster::State::restored()
	{
	if ( ! is_posting )
		posts = Muster::State::keys(post_keys);
	}
