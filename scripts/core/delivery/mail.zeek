##! On the manager: the mail for Muster's notices. An attacker can neither forge it nor
##! flood a mailbox, and does not learn from a DNS query that it was sent. Past the cap,
##! urgent notices are named in summaries, so that no flood hides one.

@load base/frameworks/notice
@load ../state
@load ./raise

module Muster::Delivery;

export {
	## Says whether an incident's source is blocked, or why not.
	const block_text = function(src: addr, incident: string): string
		{
		return "no, since muster/respond is not loaded";
		} &redef;
}

redef record Notice::Info += {
	hidden_email_dest: set[string] &optional;
};

# Zeek's extend-email/hostnames, at priority -1, looks up a notice's addresses if it
# has recipients.
hook Notice::notice(n: Notice::Info)
	{
	if ( ! n$from_muster || |n$email_dest| == 0 )
		return;

	n$hidden_email_dest = n$email_dest;
	n$email_dest = set();
	}

# So does Zeek's digest of alarms. Muster's texts name the addresses anyway.
const print_for_digest = Notice::pretty_print_alarm;

function print_without_addresses(out: file, n: Notice::Info)
	{
	if ( n$from_muster )
		{
		n = copy(n);
		delete n$id;
		delete n$src;
		}

	print_for_digest(out, n);
	}

redef Notice::pretty_print_alarm = print_without_addresses;

# Each is a line, after its recipient and a tab.
global unmailed = Muster::State::Queue($prefix="Muster/unmailed/");
global summary_due = Muster::Runtime::time_zero;
const summary_delay = 20sec;
const max_summary_lines = 2000;

function fold_mail(n: Notice::Info)
	{
	if ( |unmailed$keys| == 0 )
		summary_due = current_time() + summary_delay;

	for ( dest in n$email_dest )
		Muster::State::push(unmailed, fmt("%s\t%s %s: %s", dest, n$incident, n$note,
		    escape_string(n$msg[:500])));
	}

hook Muster::Runtime::each_second()
	{
	if ( |unmailed$keys| == 0
	    || current_time() < summary_due
	    || reading_traces() )
		return;

	local lines = Muster::State::front(unmailed, max_summary_lines);
	local mails: table[string] of string &default="";

	for ( _, line in lines )
		mails[split_string1(line, /\t/)[0]] += split_string1(line, /\t/)[1] + "\n";

	for ( dest, text in mails )
		piped_exec(Notice::sendmail + " -t -oi", Notice::email_headers(
		    "Muster: more urgent incidents", dest) + "\nThese came too fast for a mail each. zeek-muster incidents --id ID shows one whole.\n\n"
		    + text);

	Muster::State::pop(unmailed, |lines|);
	}

hook Muster::State::restored()
	{
	unmailed$keys = Muster::State::keys(unmailed$prefix);
	}

# Zeek's own mail has only the type for a subject. This is an event, so that the source's block has been
# decided by then. Only the manager's own words go into a header.
event Muster::Delivery::send_mail(n: Notice::Info)
	{
	local text = fmt("\nMessage: %s\n%s\nAddress: %s\nIncident: %s\nPriority: %s\nBlocked: %s\n",
	    n$msg, n?$sub ? fmt("Sub-message: %s\n", n$sub) : "", n$src,
	    n$incident, n$priority, block_text(n$src, n$incident));

	if ( n?$uid )
		text += fmt("Connection uid: %s\n", n$uid);

	text += fmt("\nSee more:     zeek-muster who %s LOGS\nDealt with:   zeekctl muster.ack %s\nInnocent:     zeekctl muster.exempt %s 30d REASON\n\n%s\n",
	    n$src, n$incident, n$src, join_string_vec(n$email_body_sections,
	    "\n"));

	for ( dest in n$hidden_email_dest - set("") )
		piped_exec(Notice::sendmail + " -t -oi", Notice::email_headers(fmt(
		    "%s from %s", n$note, n$src), dest) + text);
	}

hook Notice::log_policy(rec: Notice::Info, id: Log::ID, filter: Log::Filter)
	{
	if ( rec?$hidden_email_dest )
		rec$email_dest = rec$hidden_email_dest;
	}

# After the handlers that name the recipients, and before the one that mails.
hook Notice::notice(n: Notice::Info) &priority=-4
	{
	if ( n?$hidden_email_dest )
		n$email_dest += n$hidden_email_dest;

	delete n$hidden_email_dest;

	if ( ! n$from_muster || |n$email_dest| == 0 )
		return;

	# Zeek's mail needs one.
	if ( ! n?$msg )
		n$msg = cat(n$note);

	local number = n$is_folded ? 0 : Muster::State::take_turn(cat("Muster/mails/",
	    n$note), network_time(), Muster::max_mails_per_hour, 1hr);

	if ( number == 0 )
		{
		if ( n?$priority && n$priority == "urgent" )
			fold_mail(n);

		n$email_dest = set();
		delete n$actions[Notice::ACTION_EMAIL];
		}
	else if ( number == Muster::max_mails_per_hour )
		n$email_body_sections += fmt("This makes %d mails for %s within an hour. Any more in that time come in summaries if they are urgent, and are otherwise only in notice.log.",
		    number, n$note);

	if ( number == 0
	    || ! n?$incident
	    || ! n?$src
	    || ! n?$priority
	    || reading_traces() )
		return;

	n$hidden_email_dest = n$email_dest;
	n$email_dest = set();
	event Muster::Delivery::send_mail(n);
	}
