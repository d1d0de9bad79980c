##! On the manager: passes rows on to one logger at a time, which may be the
##! manager itself, and the logger's acks back to the senders.

@load ./batches
@load ./manager

module Muster::Delivery;

# These run when the manager has a sender's batch, and when the logger has it.
global batch_received: hook(origin: Muster::Link::Envelope, batch: Batch);
global batch_logged: hook(origin: Muster::Link::Envelope,
    alarms_through: count);

# These run before rows are saved and sent, and when the logger has them.
global rows_closed: hook(rows: Rows);
global rows_logged: hook(rows: Rows);

# Breaks if an earlier run of the manager has counted the batch.
global may_count: hook(origin: Muster::Link::Envelope);

const loggers = Muster::Runtime::is_logger ? vector(Muster::Runtime::this_node) :
    Muster::Runtime::loggers;

global open_rows = Rows();

# Rows go out only once the incidents that they tell of are saved.
global closed_rows: vector of Rows;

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
	ledger$pending -= |rows$own$alarms|;
	ledger$delivered += |rows$own$alarms|;

	if ( Muster::backlog_has_room() )
		delete Muster::Link::full_links["alarms"];

	for ( _, batch in rows$forwarded )
		{
		Muster::Link::acknowledge(batch$origin, Muster::Link::UNLESS_BUSY);
		hook batch_logged(batch$origin, batch$alarms_through);
		}

	hook rows_logged(rows);
	}

function logger_heard(peer: string, restarted: bool)
	{
	logger_down = F;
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
	rows$layout = alarm_layout;
	backlog += rows$weight;

	if ( ! Muster::backlog_has_room() )
		add Muster::Link::full_links["alarms"];

	hook rows_closed(rows);
	closed_rows += rows;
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
	open_rows$own$alarms += alarm;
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

	open_rows$own$incidents += info;
	rows_grew(1);
	}

hook log_operation(info: Muster::OperatorInfo)
	{
	open_rows$own$operations += info;
	rows_grew(1);
	}

event batch_sent(envelope: Muster::Link::Envelope, batch: Batch)
    &group="Muster::remote"
	{
	# Senders stop at max_backlog; the rest is room for what they had in flight.
	if ( backlog >= 3 * Muster::max_backlog
	    || is_holding
	    || batch$layout != alarm_layout
	    || ! Muster::Link::accept(envelope) )
		return;

	hook batch_received(envelope, batch);

	local is_new = hook may_count(envelope);
	local incidents: vector of string = vector();

	for ( _, group in batch$groups )
		{
		local alarm = group$first;

		delete alarm$incident;

		if ( is_new )
			hook alarms_arrived(alarm, group$n, group$last, group$other_rules);
		else
			hook alarms_repeated(alarm);

		incidents += alarm?$incident ? alarm$incident : "-";
		}

	if ( is_new )
		for ( _, activity in batch$activities )
			hook activity_observed(activity);

	# After the rows that the batch has caused, so that its ack covers them.
	open_rows$forwarded += Forwarded($origin=envelope, $rows=batch$rows,
	    $incidents=join_string_vec(incidents, " "),
	    $alarms_through=batch$alarms_through);
	rows_grew(1 + batch$alarms);

	if ( |closed_rows| >= Muster::Link::window / 2 )
		Muster::State::commit();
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

hook Muster::State::saving() &priority=5
	{
	close_rows();
	}

hook Muster::State::saved()
	{
	local ready = closed_rows;

	closed_rows = vector();

	for ( _, rows in ready )
		Muster::Link::enqueue(to_logger, rows);
	}

hook Muster::Runtime::logger_check()
	{
	if ( logger_down && ! Muster::Runtime::is_logger )
		break;
	}

hook reporting(report: Report)
	{
	report$unsettled += open_rows$weight;
	}
