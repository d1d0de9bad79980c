##! On the logger: writes the manager's rows, and acks them once they are in the files.

@load ./log-files
@load ./written-notices

module Muster::Delivery;

type Received: record {
	envelope: Muster::Link::Envelope;
	rows: Rows;
};

# Written to a log that cannot be read back. Its writer gets some time, which is counted
# in checks so that a process that was frozen does not skip it.
type Unconfirmed: record {
	envelopes: vector of Muster::Link::Envelope;
	due: count;
};

const blind_checks = 200;
global checks = 0;

# What waits for the write that is under way, what that write will ack, and earlier writes.
global waiting: vector of Received;
global writing: vector of Muster::Link::Envelope;
global unconfirmed: vector of Unconfirmed;
global checking = F;

# The manager's rows cannot be read, and are left with it.
global is_mismatched = F;

# These are written last, so that a crash rarely falls between them and their ack.
global notices: vector of any;

# By the sender's run. A restarted manager sends again what it saw no ack for.
global last_written: table[string] of count &default=0 &write_expire=1day;
global own_written: set[string] &create_expire=1hr;

global check_writes: event();

function is_unwritten(run: string, seq: count): bool
	{
	if ( seq <= last_written[run] )
		return F;

	last_written[run] = seq;
	return T;
	}

function add_alarms(alarms: vector of any, packed: Packed, incidents: string)
	{
	local ids = split_string(incidents, / /);

	for ( _, alarm in packed$records )
		{
		local group = to_count(alarm$incident);

		if ( incidents != "" && ids[group] != "-" )
			alarm$incident = ids[group];
		else
			delete alarm$incident;

		alarms += alarm;
		}
	}

# A kill repeats the write that is under way.
const max_write = 2 * batch_size;

function write_waiting()
	{
	local taken = 0;
	local weight = 0;
	local alarms: vector of any = vector();
	local incidents: vector of any = vector();

	for ( _, received in waiting )
		{
		weight += received$rows$weight;

		if ( taken > 0 && weight > max_write && ! zeek_is_terminating() )
			break;

		local own = received$rows$own;

		++taken;
		writing += received$envelope;

		for ( _, batch in received$rows$forwarded )
			if ( is_unwritten(batch$origin$run, batch$origin$seq) )
				add_alarms(alarms, batch$rows, batch$incidents);

		if ( ! own?$id
		    || ! needs_writing(own, received$envelope)
		    || own$id in own_written )
			next;

		add own_written[own$id];

		for ( _, alarm in own$alarms )
			alarms += alarm;

		for ( _, info in own$incidents )
			incidents += info;

		for ( _, notice in own$notices )
			notices += unpack_notice(notice);

		for ( _, operation in own$operations )
			Log::write(Muster::OPERATOR_LOG, operation);
		}

	waiting = waiting[taken:];

	write_log(log_files[Muster::INCIDENT_LOG], incidents);
	write_log(log_files[Muster::ALARM_LOG], alarms);
	}

function write_notices()
	{
	for ( _, n in notices )
		if ( Notice::ACTION_ALARM in ( n as Notice::Info )$actions )
			Log::write(Notice::ALARM_LOG, n);

	write_log(log_files[Notice::LOG], notices);
	notices = vector();
	}

function acknowledge_due()
	{
	while ( |unconfirmed| > 0
	    && ( unconfirmed[0]$due <= checks || zeek_is_terminating() ) )
		{
		local written = unconfirmed[0]$envelopes;

		unconfirmed = unconfirmed[1:];

		for ( place, envelope in written )
			Muster::Link::acknowledge(envelope, place + 1 == |written| ?
			    Muster::Link::AT_ONCE :
			    Muster::Link::WITH_NEXT_POLL);
		}
	}

function acknowledge_written()
	{
	local due = checks;

	mark_notices_written();

	for ( _, log in log_files )
		{
		due = is_blind(log) ? checks + blind_checks : due;
		log$problem = |log$rows| > 0 ? "" : log$problem;
		log$rows = vector();
		}

	if ( |writing| > 0 )
		unconfirmed += Unconfirmed($envelopes=writing, $due=due);

	writing = vector();
	acknowledge_due();
	}

hook lines_arrived()
	{
	for ( _, log in log_files )
		if ( ! is_written(log) )
			return;

	if ( |notices| > 0 )
		write_notices();
	else
		acknowledge_written();
	}

event check_writes() &group="Muster::remote"
	{
	checking = F;

	if ( zeek_is_terminating() )
		return;

	++checks;

	for ( _, log in log_files )
		check_write(log);

	acknowledge_due();
	hook lines_arrived();

	if ( |writing| == 0 && |waiting| > 0 )
		write_waiting();

	checking = |writing| + |unconfirmed| > 0;

	if ( checking )
		schedule check_interval { check_writes() };
	}

# Zeek finishes its logs before it exits, so there is nothing to wait for.
function write_at_shutdown()
	{
	for ( _, log in log_files )
		if ( log?$retry_at )
			return;

	write_waiting();
	write_notices();
	acknowledge_written();
	}

hook write_rows(envelope: Muster::Link::Envelope, rows: Rows)
	{
	is_mismatched = is_mismatched || rows$layout != alarm_layout;

	for ( _, batch in rows$forwarded )
		is_mismatched = is_mismatched || ! unpack(batch$rows);

	if ( is_mismatched )
		add Muster::Link::full_links["rows"];

	if ( is_mismatched || ! Muster::Link::accept(envelope) )
		return;

	waiting += Received($envelope=envelope, $rows=rows);

	if ( zeek_is_terminating() )
		write_at_shutdown();
	else if ( ! checking )
		{
		checking = T;
		event check_writes();
		}
	}

event rows_sent(envelope: Muster::Link::Envelope, rows: Rows)
    &group="Muster::remote"
	{
	hook write_rows(envelope, rows);
	}

hook reporting(report: Report)
	{
	for ( _, log in log_files )
		if ( log$problem != "" )
			report$log_problem = log$problem;

	if ( is_mismatched )
		report$log_problem = "it does not know a field or a type of the manager's alarms; every node must load the same scripts";
	}

hook Muster::Runtime::stop_delivery()
	{
	write_at_shutdown();

@if ( ! Muster::Runtime::is_manager )
	# A logger stops after the manager, so nobody would forward its last alarms.
	while ( to_manager$acked < to_manager$enqueued && |writing| + |waiting| == 0 )
		{
		local batch = to_manager$batches[++to_manager$acked] as Batch;
		local alarms: vector of any = vector();

		if ( is_unwritten(Muster::Runtime::this_run, to_manager$acked)
		    && unpack(batch$rows) )
			add_alarms(alarms, batch$rows, "");

		for ( _, alarm in alarms )
			Log::write(Muster::ALARM_LOG, alarm);

		ledger$pending -= batch$alarms;
		ledger$delivered += batch$alarms;
		}

	Muster::Link::discard(to_manager);
@endif
	}
