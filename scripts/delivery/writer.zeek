##! On the logger: writes the manager's rows, and acks them once they have had
##! time to reach the disk.

@load ./batches

module Muster::Delivery;

type Written: record {
	envelope: Muster::Link::Envelope;
	at_tick: count;
};

# Zeek's writer threads never say when they are done. The wait is counted in
# ticks, not seconds, so that a process that was frozen does not skip it.
const ticks_until_ack = 3;

global ticks = 0;
global unacked: vector of Written;

# By the sender's run. A restarted manager forwards again what was not acked.
global last_written: table[string] of count &default=0 &write_expire=1day;

function write_forwarded(run: string, seq: count, rows: Packed)
	{
	if ( seq <= last_written[run] )
		return;

	last_written[run] = seq;

	for ( _, alarm in unpack(rows) )
		Log::write(Muster::ALARM_LOG, alarm);
	}

hook write_rows(envelope: Muster::Link::Envelope, rows: Rows)
	{
	if ( ! Muster::Link::accept(envelope) )
		return;

	for ( _, batch in rows$forwarded )
		write_forwarded(batch$origin$run, batch$origin$seq, batch$rows);

	for ( _, alarm in rows$alarms )
		Log::write(Muster::ALARM_LOG, alarm);

	for ( _, info in rows$incidents )
		Log::write(Muster::INCIDENT_LOG, info);

	unacked += Written($envelope=envelope, $at_tick=ticks);
	}

event rows_sent(envelope: Muster::Link::Envelope, rows: Rows)
    &group="Muster::remote"
	{
	hook write_rows(envelope, rows);
	}

function acknowledge_before(tick: count)
	{
	local ripe = 0;

	while ( ripe < |unacked| && unacked[ripe]$at_tick < tick )
		++ripe;

	if ( ripe == 0 )
		return;

	local envelope = unacked[ripe - 1]$envelope;

	unacked = unacked[ripe:];
	Muster::Link::acknowledge(envelope, Muster::Link::AT_ONCE);
	}

hook Muster::Runtime::tick()
	{
	if ( |unacked| > 0 && unacked[-1]$at_tick == ticks )
		{
		Log::flush(Muster::ALARM_LOG);
		Log::flush(Muster::INCIDENT_LOG);
		}

	if ( ++ticks > ticks_until_ack )
		acknowledge_before(ticks - ticks_until_ack);
	}

# Zeek finishes its logs before it exits.
hook Muster::Runtime::stop_delivery()
	{
	acknowledge_before(ticks + 1);

@if ( ! Muster::Runtime::is_manager )
	# A logger stops after the manager, so nobody would forward its last alarms.
	while ( to_manager$acked < to_manager$enqueued )
		{
		local batch = to_manager$batches[++to_manager$acked] as Batch;

		write_forwarded(Muster::Runtime::this_run, to_manager$acked, batch$rows);
		ledger$pending -= batch$alarms;
		ledger$delivered += batch$alarms;
		}

	Muster::Link::discard(to_manager);
@endif
	}
