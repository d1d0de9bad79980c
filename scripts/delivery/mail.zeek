##! On the manager: caps the mails for Muster's notices, so that an attack cannot
##! flood a mailbox. Each type of notice has its own cap.

@load ../state
@load ./raise

module Muster::Delivery;

# When the mails of the last hour were sent.
type MailTimes: vector of time;

# After the handlers that name the recipients, and before the one that mails.
hook Notice::notice(n: Notice::Info) &priority=-3
	{
	if ( ! n$from_muster || |n$email_dest| == 0 )
		return;

	local key = cat("Muster/mails/", n$note);
	local earlier = Muster::State::get(key, MailTimes);
	local recent = MailTimes();

	if ( earlier$valid )
		for ( _, sent in earlier$v as MailTimes )
			if ( network_time() - sent < 1hr )
				recent += sent;

	if ( |recent| >= Muster::max_mails_per_hour )
		{
		n$email_dest = set();
		delete n$actions[Notice::ACTION_EMAIL];
		return;
		}

	recent += network_time();
	Muster::State::put(key, recent, 1hr);

	# Zeek's mail needs one.
	if ( ! n?$msg )
		n$msg = cat(n$note);

	if ( |recent| == Muster::max_mails_per_hour )
		n$email_body_sections += fmt("This makes %d mails for %s within an hour. Any more in that time are only in notice.log.",
		    |recent|, n$note);
	}
