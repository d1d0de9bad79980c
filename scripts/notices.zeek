##! Turns the notices of other scripts into alarms.

@load ./delivery

module Muster;

export {
	## Each of these notices becomes an alarm, and its incident's notice takes
	## its place. One with no source address is left as it is.
	option adopted_notices: set[Notice::Type] = {};
}

function is_adopted(n: Notice::Info): bool
	{
	return n$note in adopted_notices && n?$src && ! n$from_muster;
	}

hook Notice::policy(n: Notice::Info) &priority=1000
	{
	if ( ! is_adopted(n) )
		return;

	local alarm = Alarm($ts=n$ts, $note=n$note, $src=n$src);

	if ( n?$dst )
		alarm$dst = n$dst;

	if ( n?$p )
		alarm$p = n$p;

	if ( n?$uid )
		alarm$uid = n$uid;

	if ( n?$id )
		alarm$community_id = Muster::Runtime::community_id(n$id);

	if ( n?$msg )
		alarm$msg = n$msg;

	if ( n?$sub )
		alarm$sub = n$sub;

	raise(alarm);

	# In a trial no incident raises a notice, so the original must go on.
	if ( ! log_only )
		break;
	}

# This skips Zeek's suppression too, so that every repeat is counted.
hook Notice::notice(n: Notice::Info) &priority=1000
	{
	if ( ! log_only && is_adopted(n) )
		break;
	}
