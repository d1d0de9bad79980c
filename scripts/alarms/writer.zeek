##! On the logger: writes the manager's rows, and confirms them once they have
##! had time to reach the disk.

module Muster;

type Written: record {
	envelope: Envelope;
	at_tick: count;
};

# Runs when rows are safe, on a manager that is its own logger.
global own_rows_safe: hook(seq: count);

# Zeek's writer threads never say when they are done. The wait is counted in
# ticks, not seconds, so that a process that was frozen does not skip it.
const ticks_until_safe = 3;

global writer_ticks = 0;
global unflushed = F;
global unconfirmed: vector of Written;

# A restarted manager passes on again what its predecessor had not confirmed.
function is_repeat(origin: Envelope): bool
	{
	local logged = inbox_for("logged", origin$node, origin$run);

	if ( origin$seq <= logged$received )
		return T;

	logged$received = origin$seq;
	return F;
	}

function write_rows(envelope: Envelope, rows: Rows)
	{
	for ( _, parcel in rows$parcels )
		if ( ! is_repeat(parcel$origin) )
			for ( _, alarm in unpack_alarms(parcel$packed) )
				Log::write(ALARM_LOG, alarm);

	for ( _, alarm in rows$alarms )
		Log::write(ALARM_LOG, alarm);

	for ( _, info in rows$incidents )
		Log::write(INCIDENT_LOG, info);

	unflushed = T;
	unconfirmed += Written($envelope=envelope, $at_tick=writer_ticks);
	}

event Muster::log_rows(envelope: Envelope, rows: Rows)
	{
	if ( take_batch(envelope) )
		write_rows(envelope, rows);
	}

hook tick()
	{
	++writer_ticks;

	if ( unflushed )
		{
		unflushed = F;
		Log::flush(ALARM_LOG);
		Log::flush(INCIDENT_LOG);
		}

	local ripe = 0;

	while ( ripe < |unconfirmed|
	    && writer_ticks - unconfirmed[ripe]$at_tick > ticks_until_safe )
		++ripe;

	if ( ripe == 0 )
		return;

	local envelope = unconfirmed[ripe - 1]$envelope;

	unconfirmed = unconfirmed[ripe:];

	if ( is_manager )
		hook own_rows_safe(envelope$seq);
	else
		send_receipt(mark_safe(envelope));
	}
