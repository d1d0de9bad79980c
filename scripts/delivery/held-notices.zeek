##! On a manager with dedicated loggers: holds back the log rows of Muster's
##! notices until a logger answers. Mail and all other actions happen at once.
##! Log::delay would not do, since its limits apply to every script's notices.

@load ./relay

module Muster::Delivery;

global held_notices: vector of Notice::Info;

# True while Zeek's own handler, at priority -5, acts on a held notice.
global holding = F;

hook Notice::notice(n: Notice::Info) &priority=-4
	{
	holding = n$from_muster && Notice::ACTION_LOG in n$actions && |held_notices| <
	    Muster::max_backlog && ! zeek_is_terminating();

	if ( holding )
		delete n$actions[Notice::ACTION_LOG];
	}

# ACTION_ALARM has to stay, for the alarm mail.
hook Log::log_stream_policy(rec: any, id: Log::ID) &priority=1000
	{
	if ( holding && id == Notice::ALARM_LOG )
		break;
	}

hook Notice::notice(n: Notice::Info) &priority=-6
	{
	if ( ! holding )
		return;

	holding = F;
	add n$actions[Notice::ACTION_LOG];
	held_notices += n;

	if ( |held_notices| == 1 )
		Muster::Link::poll(to_logger);
	}

hook logger_answered()
	{
	local released = held_notices;

	held_notices = vector();

	for ( _, n in released )
		{
		Log::write(Notice::LOG, n);

		if ( Notice::ACTION_ALARM in n$actions )
			Log::write(Notice::ALARM_LOG, n);
		}
	}

# From zeek_done on, ZeroMQ sends each row on its own and drops some.
event net_done(t: time)
	{
	hook logger_answered();
	}
