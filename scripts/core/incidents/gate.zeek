##! The gate: the one place that decides what is urgent, what is mailed and what may block.
##! It asks of every alarm how sure its source is, and whether what it tells of was seen.

@load ../main

module Muster::Gate;

export {
	type Verdict: record {
		priority: string &default="background";
		## The reason for a priority above "background", in words.
		why: string &default="";
		## Empty if the alarm may block its source.
		refusal: string &default="";
		## False if it counts for nothing towards any priority.
		is_serious: bool &default=F;
	};

	global judge: function(alarm: Muster::Alarm): Verdict;

	## link: What ties the source to its earlier doings, in words, or "".
	global judge_activity: function(activity: Muster::Activity, link: string)
	    : Verdict;

	## Returns: The verdict on a source whose serious alarms are tied together.
	global judge_link: function(link: string): Verdict;

	const priority_rank = table(["background"] = 0, ["review"] = 1, ["urgent"] = 2);
}

# A script that names no connection vouches for its source itself.
function is_sure(alarm: Muster::Alarm): bool
	{
	return ! alarm?$evidence
	    || alarm$evidence == /handshake|proxy/
	    || ( alarm$evidence == "unconfirmed" && alarm$note in Muster::unanswered_notes );
	}

function is_attack(alarm: Muster::Alarm): bool
	{
	return alarm$note in Muster::attack_notes
	    || ( alarm$note in Muster::probe_notes && ( alarm?$dst ? alarm$dst in Site::local_nets : alarm?$log ) );
	}

function judge(alarm: Muster::Alarm): Verdict
	{
	local is_low = alarm?$severity && alarm$severity == "low";
	local verdict = Verdict($is_serious=! is_low && ! ( alarm?$evidence &&
	    alarm$evidence == "tunnel" ), $refusal=! is_sure(
	    alarm) ? alarm$evidence : is_low && alarm$note in
	    Muster::probe_notes ? "low-severity" : "");
	local is_success = alarm$note in Muster::success_notes;

	if ( ! verdict$is_serious
	    || ! ( is_success || Muster::Runtime::is_local(alarm$src) ) )
		return verdict;

	verdict$priority = verdict$refusal == "" && ! alarm?$is_inferred && (
	    is_success || is_attack(alarm) ) ? "urgent" : "review";
	verdict$why = ! is_success ? "its source is local" : alarm?$msg ? alarm$msg :
	    "it succeeded";
	return verdict;
	}

function judge_link(link: string): Verdict
	{
	return link == "" ? Verdict() : Verdict($priority="review", $why=link);
	}

# A secret has left the server whoever fetched it, unless the whole exchange may be made up.
function judge_activity(activity: Muster::Activity, link: string): Verdict
	{
	local what = activity?$found ? activity$found[0] : "what it asked for";

	if ( ! activity?$served )
		return judge_link(activity?$found ? "it found " + what : link);

	if ( activity?$is_inferred
	    || ( activity?$evidence && activity$evidence == /unconfirmed|tunnel/ ) )
		return judge_link("it may have been served " + what);

	return Verdict($priority="urgent", $why="it was served " + what);
	}

# Types that tell of a success are mailed by Notice::emailed_types, unless the success is in doubt.
hook Notice::policy(n: Notice::Info) &priority=5
	{
	if ( ! n?$priority )
		return;

	if ( n$priority in Muster::mailed_priorities && n$is_mailed_by_priority )
		n$actions += set(Notice::ACTION_ALARM, Notice::ACTION_EMAIL);
	else if ( n$note in Muster::success_notes
	    && n$priority != "urgent"
	    && n$priority !in Muster::mailed_priorities )
		n$actions -= set(Notice::ACTION_ALARM, Notice::ACTION_EMAIL);
	}

# Anyone can make up all that is in a tunnel, so not even the site's own policy can mail it.
hook Notice::notice(n: Notice::Info) &priority=100
	{
	if ( ! n?$evidence || n$evidence != "tunnel" )
		return;

	n$email_dest = set();
	n$actions -= set(Notice::ACTION_EMAIL, Notice::ACTION_ALARM,
	    Notice::ACTION_PAGE, Notice::ACTION_EMAIL_ADMIN);
	}
