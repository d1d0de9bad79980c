##! On the logger: writes the manager's rows, and acks them once they are in the files.

@load ./log-files
@load ./written-notices

module Muster::Delivery;

type Received: record {
	envelope: Muster::Link::Envelope;
	rows: Rows;
};

const stall_patience = 30sec;

# What waits for the write that is under way, and what that write will ack.
global waiting: vector of Received;
global writing: vector of Muster::Link::Envelope;
global checking = F;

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

	for ( _, alarm in unpack(packed) )
		{
		local group = to_count(alarm$incident);

		if ( incidents != "" && ids[group] != "-" )
			alarm$incident = ids[group];
		else
			delete alarm$incident;

		alarms += alarm;
		}
	}

# About a batch at a time, since a kill repeats the write that is under way.
function write_waiting()
	{
	local taken = 0;
	local alarms: vector of any = vector();
	local incidents: vector of any = vector();

	for ( _, received in waiting )
		{
		if ( |alarms| + |incidents| >= batch_size && ! zeek_is_terminating() )
			break;

		local own = received$rows$own;

		++taken;
		writing += received$envelope;

		for ( _, batch in received$rows$forwarded )
			if ( is_unwritten(batch$origin$run, batch$origin$seq) )
				add_alarms(alarms, batch$rows, batch$incidents);

		if ( ! own?$id
		    || own$id in own_written
		    || ! needs_writing(own, received$envelope) )
			next;

		add own_written[own$id];

		for ( _, alarm in own$alarms )
			alarms += alarm;

		for ( _, info in own$incidents )
			incidents += info;

		for ( _, notice in own$notices )
			notices += unpack_notice(notice);
		}

	waiting = waiting[taken:];

	start_write(log_files[Muster::INCIDENT_LOG], incidents);
	start_write(log_files[Muster::ALARM_LOG], alarms);
	}

function write_notices()
	{
	for ( _, n in notices )
		if ( Notice::ACTION_ALARM in ( n as Notice::Info )$actions )
			Log::write(Notice::ALARM_LOG, n);

	start_write(log_files[Notice::LOG], notices);
	notices = vector();
	}

function acknowledge_written()
	{
	local written = writing;

	writing = vector();
	mark_notices_written();

	for ( _, log in log_files )
		if ( |log$rows| > 0 )
			{
			log$rows = vector();
			log$problem = "";
			}

	for ( place, envelope in written )
		Muster::Link::acknowledge(envelope, place + 1 == |written| ?
		    Muster::Link::AT_ONCE : Muster::Link::WITH_NEXT_POLL);
	}

function all_written(): bool
	{
	local done = T;

	for ( _, log in log_files )
		done = done && is_written(log);

	return done;
	}

hook lines_arrived()
	{
	if ( ! all_written() )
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

	for ( _, log in log_files )
		check_write(log);

	hook lines_arrived();

	if ( |writing| == 0 && |waiting| > 0 )
		write_waiting();

	checking = |writing| > 0;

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
	if ( ! Muster::Link::accept(envelope) )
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
		else if ( log$missing_lines > 0
		    && current_time() - log$began > stall_patience )
			report$log_problem = fmt("rows do not arrive in %s", log$name);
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

		if ( is_unwritten(Muster::Runtime::this_run, to_manager$acked) )
			add_alarms(alarms, batch$rows, "");

		for ( _, alarm in alarms )
			Log::write(Muster::ALARM_LOG, alarm);

		ledger$pending -= batch$alarms;
		ledger$delivered += batch$alarms;
		}

	Muster::Link::discard(to_manager);
@endif
	}
