##! The way of an alarm through a cluster: sender, manager, logger. A sender
##! forgets an alarm only when the logger's word has come back along that way.

@load ./ledger
@load ./packing

module Muster;

# The rows of one sender's batch.
type Parcel: record {
	origin: Envelope;
	packed: string;
	alarms_through: count;
};

# What the manager sends to the logger: its own rows, and the senders' parcels.
type Rows: record {
	alarms: vector of Alarm &default=vector();
	incidents: vector of IncidentInfo &default=vector();
	parcels: vector of Parcel &default=vector();
	# What these take of the manager's backlog.
	weight: count &default=0;
};

global alarm_batch: event(envelope: Envelope, batch: Batch) &is_used;
global log_rows: event(envelope: Envelope, rows: Rows) &is_used;
global node_report: event(report: Report) &is_used;

const batch_size = 250;

hook reporting(report: Report)
	{
	for ( _, outbox in outboxes )
		if ( outbox$link == "alarms" || outbox$link == "rows" )
			report$unsettled += outbox$posted - outbox$safe;
	}

@if ( is_worker || is_proxy )
@load ./sender
@endif

@if ( is_logger )
@load ./writer
@endif

@if ( is_manager )
@load ./relay
@load ./audit
@endif
