##! Leaves a reported scanner's unanswered and refused SYNs out of conn.log. Its incident
##! counts each of them.

@load base/protocols/conn
@load ../detectors/scans

redef Muster::Counting::waits_for_announcements = T;

@if ( Muster::Runtime::is_worker )
hook Conn::log_policy(rec: Conn::Info, id: Log::ID, filter: Log::Filter)
	{
	if ( rec$uid == Muster::Scans::counted_uid )
		break;
	}
@endif
