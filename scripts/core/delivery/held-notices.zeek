##! On a cluster's manager: sends the log rows of Muster's notices the acked way.
##! Mail and all other actions happen at once. Log::delay would not do, since its
##! limits apply to every script's notices.

@load ./relay

module Muster::Delivery;

# True while Zeek's own handler, at priority -5, acts on a held notice.
global holding = F;

hook Notice::notice(n: Notice::Info) &priority=-4
	{
	holding = n$from_muster && Notice::ACTION_LOG in n$actions && backlog < 3 *
	    Muster::max_backlog;

	if ( holding )
		delete n$actions[Notice::ACTION_LOG];
	}

# ACTION_ALARM has to stay, for the alarm mail.
hook Log::log_stream_policy(rec: any, id: Log::ID) &priority=1000
	{
	if ( holding && id == Notice::ALARM_LOG )
		break;
	}

hook Notice::notice(n: Notice::Info) &priority=-10
	{
	if ( ! holding )
		return;

	holding = F;
	add n$actions[Notice::ACTION_LOG];
	open_rows$own$notices += pack_notice(n);
	rows_grew(1);
	}
