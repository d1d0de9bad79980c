##! What senders, the manager and the logger send each other.

@load ../link
@load ./packing
@load ./raise

module Muster::Delivery;

# Like alarms as a count, which is all that an incident needs of them.
type Group: record {
	first: Muster::Alarm;
	n: count;
	last: time;
	# Besides the first's. A scanner changes the rule with almost every request.
	other_rules: vector of string &default=vector();
};

# From a sender to the manager.
type Batch: record {
	layout: count &default=0;
	# Until the logger writes a row, its incident is the place of its group.
	rows: Packed &default=Packed();
	alarms: count &default=0;
	# These count the rows, and also the alarms that found no room for one.
	groups: vector of Group &default=vector();
	activities: vector of Muster::Activity &default=vector();
	# What the batch takes of the backlog.
	weight: count &default=0;
	# The sender's totals up to and including this batch.
	alarms_through: count &default=0;
	folded_through: count &default=0;
};

type Forwarded: record {
	origin: Muster::Link::Envelope;
	rows: Packed;
	# The incident of each group, divided by spaces.
	incidents: string;
	alarms_through: count;
};

# The rows that the manager itself has made. No sender would repeat them.
type OwnRows: record {
	# Unset if there are none.
	id: string &optional;
	# Made as the manager stopped, so that it will hear no ack.
	are_last: bool &default=F;
	alarms: Alarms &default=vector();
	incidents: vector of Muster::IncidentInfo &default=vector();
	notices: vector of PackedNotice &default=vector();
	operations: vector of Muster::OperatorInfo &default=vector();
};

# From the manager to the logger.
type Rows: record {
	layout: count &default=0;
	forwarded: vector of Forwarded &default=vector();
	own: OwnRows &default=OwnRows();
	weight: count &default=0;
};

type Line: record {
	text: string;
};

global batch_sent: event(envelope: Muster::Link::Envelope, batch: Batch)
    &is_used;
global rows_sent: event(envelope: Muster::Link::Envelope, rows: Rows) &is_used;
global write_rows: hook(envelope: Muster::Link::Envelope, rows: Rows) &is_used;

const batch_size = 250;

hook reporting(report: Report)
	{
	report$unsettled += backlog;
	}
