##! On the manager: the mail for Muster's notices. An attacker can neither forge it nor
##! flood a mailbox, and does not learn from a DNS query that it was sent.

@load base/frameworks/notice
@load ../state
@load ./raise

module Muster::Delivery;

redef record Notice::Info += {
	hidden_email_dest: set[string] &optional;
};

hook Notice::notice(n: Notice::Info) &priority=100
	{
	if ( ! n?$evidence || n$evidence != "tunnel" )
		return;

	n$email_dest = set();
	n$actions -= set(Notice::ACTION_EMAIL, Notice::ACTION_ALARM,
	    Notice::ACTION_PAGE, Notice::ACTION_EMAIL_ADMIN);
	}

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

# A flood of notices asks the store once a second.
global refused_at: table[Notice::Type] of time
    &default=Muster::Runtime::time_zero;

function take_mail_turn(note: Notice::Type): count
	{
	if ( refused_at[note] > Muster::Runtime::time_zero
	    && network_time() - refused_at[note] < 1sec )
		return 0;

	local number = Muster::State::take_turn(cat("Muster/mails/", note),
	    network_time(), Muster::max_mails_per_hour, 1hr);

	if ( number == 0 )
		refused_at[note] = network_time();

	return number;
	}

# After the handlers that name the recipients, and before the one that mails.
hook Notice::notice(n: Notice::Info) &priority=-3
	{
	if ( n?$hidden_email_dest )
		n$email_dest += n$hidden_email_dest;

	if ( ! n$from_muster || |n$email_dest| == 0 )
		return;

	local number = take_mail_turn(n$note);

	if ( number == 0 )
		{
		n$email_dest = set();
		delete n$actions[Notice::ACTION_EMAIL];
		return;
		}

	# Zeek's mail needs one.
	if ( ! n?$msg )
		n$msg = cat(n$note);

	if ( number == Muster::max_mails_per_hour )
		n$email_body_sections += fmt("This makes %d mails for %s within an hour. Any more in that time are only in notice.log.",
		    number, n$note);
	}
