##! Posts each urgent incident to a URL until it has arrived. When many wait, one post
##! names them all, so that none waits long.

@load base/utils/exec
@load ./links

module Muster::Incidents;

type Post: record {
	text: string;
	incident: string;
	note: string;
	src: addr;
	priority: string;
	why: string;
	ts: time;
	summary: string &optional;
};

type Posts: vector of Post;

const post_file = "muster-post.json";
const max_single_posts = 10;
const max_folded = 200;

global posts = Muster::State::Queue($prefix="Muster/webhook/");
global fold_size = max_folded;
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
	return fmt("`%s`", gsub(text, /[`<>&]/, "_"));
	}

hook priority_raised(info: Muster::IncidentInfo)
	{
	if ( info$priority != "urgent" || ! has_webhook() )
		return;

	local why = escape_string(info$why);
	local summary = with_counts(info)?$summary ? info$summary : why;

	Muster::State::push(posts, to_json(Post($text=fmt(
	    "Muster: urgent %s from %s: %s", info$note, info$src, as_chat_code(
	    summary)), $incident=info$id, $note=cat(info$note), $src=info$src,
	    $priority=info$priority, $why=why, $ts=info$last,
	    $summary=summary)));
	}

# The first one's fields, with the texts of all, and each of them whole under "incidents".
function folded(bodies: vector of string): string
	{
	local all = from_json("[" + join_string_vec(bodies, ",") + "]", Posts)$v as
	    Posts;
	local first = copy(all[0]);

	for ( _, each in all[1:] )
		first$text += "\n" + each$text;

	return to_json(first)[: -1] + ",\"incidents\":" + to_json(all) + "}";
	}

# *said* is the reply's headers, and then its status.
function finish_post(number: count, said: vector of string)
	{
	local status = said[-1];
	local wait = find_first(to_lower(join_string_vec(said, "\n")),
	    /\nretry-after: *[^\r\n]+/)[13:];

	is_posting = F;
	fold_size = status == /2../ ? max_folded : status == /400|413|422/ ? max_count(
	    number / 2, 1) : fold_size;

	# A post that this receiver cannot take goes last, so that it holds up no other.
	if ( status == /2../ )
		Muster::State::pop(posts, number);
	else if ( number == 1 && status == /400|413|422/ )
		{
		posts$keys += posts$keys[0];
		posts$keys[:1] = vector();
		}

	post_error = status == /2../ ? "" : status == "000" ?
	    "does not answer, or curl is missing" : "answers " + status;
	post_failures = post_error == "" ? 0 : post_failures + 1;
	post_due = current_time() + ( wait == "" || post_error == "" ? min_count(
	    post_failures, 15) : wait == / *[0-9]{1,9}/ ? min_count(to_count(
	    wait), 3600) : 60 ) * 1sec;
	}

# The URL goes through stdin, since anyone can list a process's arguments.
function post(bodies: vector of string)
	{
	local command = Exec::Command($cmd="curl -qs -o /dev/null -D - -m 10 -w '%{http_code}\\n' -H 'Content-Type: application/json' -H Expect: --data-binary @" + post_file + " -K - 2>/dev/null; true",
	    $stdin=fmt("url = \"%s\"\n", subst_string(subst_string(
	    Muster::webhook_url, "\\", "\\\\"), "\"", "\\\"")));

	is_posting = Muster::Runtime::replace_file(post_file, |bodies| == 1 ? bodies[0] :
	    folded(bodies));

	if ( is_posting )
		when [command, bodies] ( local result = Exec::run(command) )
			{
			finish_post(|bodies|, result?$stdout ? result$stdout : vector("000"));
			}
		timeout 30sec
			{
			finish_post(|bodies|, vector("000"));
			}
	}

hook Muster::Runtime::each_second()
	{
	if ( post_error != "" && ( |posts$keys| > 0 || current_time() < post_due ) )
		Muster::Delivery::report_fault(Notice::Info($note=Muster::Webhook_Failed,
		    $n=|posts$keys|, $msg=fmt("Muster::webhook_url %s; %d incidents wait, and Muster goes on trying",
		    post_error, |posts$keys|)), 1hr);

	if ( |posts$keys| == 0
	    || is_posting
	    || current_time() < post_due
	    || ! has_webhook()
	    || zeek_is_terminating() )
		return;

	local bodies = Muster::State::front(posts, |posts$keys| > max_single_posts ?
	    fold_size : 1);

	if ( |bodies| > 0 )
		post(bodies);
	}

hook Muster::State::restored()
	{
	if ( ! is_posting )
		posts$keys = Muster::State::keys(posts$prefix);
	}
