##! On the manager: passes alarms on to one logger at a time, and the logger's
##! word back to the senders.

module Muster;

export {
	## With several loggers: how long the manager waits for one that is silent
	## but still connected. Rows that it had taken may then be logged twice.
	option logger_patience = 2min;
}

# Runs when the logger has a sender's batch.
global origin_safe: hook(origin: Envelope, alarms_through: count);

# Runs when the manager has taken a sender's batch.
global origin_received: hook(origin: Envelope, batch: Batch);

global open_rows = Rows();
global rows_held = 0;

function rows_are_safe(rows: Rows)
	{
	rows_held -= rows$weight;

	if ( rows_held < max_backlog )
		delete full_links["alarms"];

	for ( _, parcel in rows$parcels )
		{
		confirm(parcel$origin);
		hook origin_safe(parcel$origin, parcel$alarms_through);
		}

	ledger$pending -= |rows$alarms|;
	ledger$delivered += |rows$alarms|;
	}

global pass_to_logger: function(rows: Rows);

@if ( is_logger )
@load ./relay-self
@else
@load ./relay-logger
@endif

function post_open_rows()
	{
	if ( open_rows$weight == 0 )
		return;

	local rows = open_rows;

	open_rows = Rows();
	rows_held += rows$weight;

	if ( rows_held >= max_backlog )
		add full_links["alarms"];

	pass_to_logger(rows);
	}

function rows_grew(weight: count)
	{
	open_rows$weight += weight;

	if ( open_rows$weight >= batch_size )
		post_open_rows();
	}

function log_own_alarm(alarm: Alarm)
	{
	++ledger$raised;
	++ledger$pending;
	open_rows$alarms += alarm;
	rows_grew(1);
	}

function log_incident(info: IncidentInfo)
	{
	# A later row has the totals of a skipped update.
	if ( info$state == "update" && rows_held >= max_backlog )
		{
		evictions["incident_updates"] += 1;
		return;
		}

	open_rows$incidents += info;
	rows_grew(1);
	}

type Arrival: record {
	envelope: Envelope;
	batch: Batch;
};

# Small batches are taken together on a tick, since each alone would find the caches cold.
global arrivals: vector of Arrival;
global arrivals_weight = 0;

function take_arrivals()
	{
	local taken = arrivals;

	arrivals = vector();
	arrivals_weight = 0;

	for ( _, arrival in taken )
		{
		local batch = arrival$batch;

		# Rows that the batch causes go first, so that its confirmation covers them.
		hook batch_arrived(batch);
		open_rows$parcels += Parcel($origin=arrival$envelope, $packed=batch$packed,
		    $alarms_through=batch$alarms_through);
		rows_grew(1 + batch$alarms);
		}
	}

event Muster::alarm_batch(envelope: Envelope, batch: Batch)
	{
	# Senders stop at max_backlog; the rest is room for what they had in flight.
	if ( rows_held >= 3 * max_backlog || ! take_batch(envelope) )
		return;

	hook origin_received(envelope, batch);
	arrivals += Arrival($envelope=envelope, $batch=batch);
	arrivals_weight += batch$weight;

	if ( arrivals_weight >= batch_size || zeek_is_terminating() )
		take_arrivals();
	}

hook tick() &priority=10
	{
	if ( |arrivals| > 0 )
		take_arrivals();
	}

hook tick() &priority=-5
	{
	post_open_rows();
	}

hook reporting(report: Report)
	{
	report$unsettled += rows_held + open_rows$weight + |arrivals|;
	}

event zeek_done() &priority=30
	{
	take_arrivals();
	}

event zeek_done() &priority=-10
	{
	post_open_rows();
	}
