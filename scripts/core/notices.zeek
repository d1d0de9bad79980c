##! Turns the notices of other scripts into alarms.

@load ./clients

module Muster::Adoption;

redef record Notice::Info += {
	is_adopted: bool &optional;
};

function alarm_from(n: Notice::Info): Muster::Alarm
	{
	local alarm = Muster::Alarm($ts=n$ts, $note=n$note, $src=n$src);

	if ( n?$dst )
		alarm$dst = n$dst;

	if ( n?$p )
		alarm$p = n$p;

	if ( n?$uid )
		alarm$uid = n$uid;

	if ( n?$msg )
		alarm$msg = n$msg;

	if ( n?$sub )
		alarm$sub = n$sub;

	if ( n?$id )
		{
		alarm$cid = n$id;
		alarm$community_id = Muster::Runtime::community_id(n$id);
		}

	if ( n?$conn )
		Muster::Clients::attribute(alarm, n$conn);
	else if ( n?$id && connection_exists(n$id) )
		Muster::Clients::attribute(alarm, lookup_connection(n$id));

	return alarm;
	}

# Last, so that Notice::ignored_types and the site's own hooks come first.
hook Notice::policy(n: Notice::Info) &priority=-1000
	{
	if ( n$note !in Muster::adopted_notices
	    || ! n?$src
	    || n$from_muster
	    || Notice::ACTION_LOG !in n$actions )
		return;

	n$is_adopted = T;
	Muster::raise(alarm_from(n));
	}

# This skips Zeek's suppression too, so that every repeat is counted. In a trial no
# incident raises a notice, so the original must go on.
hook Notice::notice(n: Notice::Info) &priority=1000
	{
	if ( n?$is_adopted && ! Muster::log_only )
		break;
	}
