##! On the manager: passes rows on to one logger at a time, which may be the
##! manager itself, and the logger's acks back to the senders.

@load ./batches
@load ./manager

module Muster::Delivery;

# These run when the manager has a sender's batch, and when the logger has it.
global batch_received: hook(origin: Muster::Link::Envelope, batch: Batch);
global batch_logged: hook(origin: Muster::Link::Envelope,
    alarms_through: count);

global logger_answered: hook();

const loggers = Muster::Runtime::is_logger ? vector(Muster::Runtime::this_node) :
    Muster::Runtime::loggers;

global open_rows = Rows();
global logger_index = 0;
global logger_down = T;
global logger_tried = current_time();

function transmit_rows(topic: string, envelope: Muster::Link::Envelope,
    rows: any)
	{
	if ( Muster::Runtime::is_logger )
		hook write_rows(envelope, rows as Rows);
	else
		Cluster::publish(topic, rows_sent, envelope, rows as Rows);
	}

function rows_acked(acked: any)
	{
	local rows = acked as Rows;

	backlog -= rows$weight;
	ledger$pending -= |rows$alarms|;
	ledger$delivered += |rows$alarms|;

	if ( Muster::backlog_has_room() )
		delete Muster::Link::full_links["alarms"];

	for ( _, batch in rows$forwarded )
		{
		Muster::Link::acknowledge(batch$origin, Muster::Link::UNLESS_BUSY);
		hook batch_logged(batch$origin, batch$alarms_through);
		}
	}

function logger_heard(peer: string, restarted: bool)
	{
	logger_down = F;
	hook logger_answered();
	}

global to_logger = Muster::Link::open_outbox(Muster::Link::Outbox($link="rows",
    $peer=loggers[0], $transmit=transmit_rows, $on_ack=rows_acked,
    $on_answer=logger_heard, $peer_has_room=Muster::Runtime::is_logger));

function close_rows()
	{
	if ( open_rows$weight == 0 )
		return;

	local rows = open_rows;

	open_rows = Rows();
	backlog += rows$weight;

	if ( ! Muster::backlog_has_room() )
		add Muster::Link::full_links["alarms"];

	Muster::Link::enqueue(to_logger, rows);
	}

function rows_grew(weight: count)
	{
	open_rows$weight += weight;

	if ( open_rows$weight >= batch_size )
		close_rows();
	}

hook log_alarm(alarm: Muster::Alarm)
	{
	++ledger$pending;
	open_rows$alarms += alarm;
	rows_grew(1);
	}

hook log_incident(info: Muster::IncidentInfo)
	{
	# A later row has the totals of a skipped update.
	if ( backlog >= Muster::max_backlog && info$state == "update" )
		{
		Muster::Runtime::evictions["incident_updates"] += 1;
		return;
		}

	open_rows$incidents += info;
	rows_grew(1);
	}

event batch_sent(envelope: Muster::Link::Envelope, batch: Batch)
    &group="Muster::remote"
	{
	# Senders stop at max_backlog; the rest is room for what they had in flight.
	if ( backlog >= 3 * Muster::max_backlog || ! Muster::Link::accept(envelope) )
		return;

	hook batch_received(envelope, batch);

	for ( _, group in batch$groups )
		hook alarms_arrived(group$first, group$n, group$last);

	for ( _, activity in batch$activities )
		hook activity_observed(activity);

	# After the rows that the batch has caused, so that its ack covers them.
	open_rows$forwarded += Forwarded($origin=envelope, $rows=batch$rows,
	    $alarms_through=batch$alarms_through);
	rows_grew(1 + batch$alarms);
	}

event Cluster::node_down(name: string, id: string)
	{
	if ( name == to_logger$peer )
		logger_down = T;
	}

hook Muster::Runtime::each_second()
	{
	if ( |loggers| == 1
	    || current_time() - Muster::Runtime::later(to_logger$heard, logger_tried) < ( logger_down ? 2sec : Muster::logger_patience ) )
		return;

	logger_down = T;
	logger_tried = current_time();
	logger_index = ( logger_index + 1 ) % |loggers|;
	Muster::Link::redirect(to_logger, loggers[logger_index]);
	}

hook Muster::Runtime::flush()
	{
	close_rows();
	}

hook reporting(report: Report)
	{
	report$unsettled += open_rows$weight;
	}

hook Muster::Runtime::stop_delivery() &priority=5
	{
	close_rows();
	}
