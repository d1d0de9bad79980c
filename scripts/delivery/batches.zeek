##! What senders, the manager and the logger send each other.

@load ../link
@load ./raise

module Muster::Delivery;

type Alarms: vector of Muster::Alarm;

# Rows cross the manager as one string, since unpacking and repacking each record
# would take most of its time. Those that JSON would change stay records.
type Packed: record {
	json: string &default="";
	records: Alarms &optional;
};

# Like alarms as a count, which is all that an incident needs of them.
type Group: record {
	first: Muster::Alarm;
	n: count;
	last: time;
};

# From a sender to the manager.
type Batch: record {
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
	alarms_through: count;
};

# From the manager to the logger: the senders' rows and its own.
type Rows: record {
	forwarded: vector of Forwarded &default=vector();
	alarms: Alarms &default=vector();
	incidents: vector of Muster::IncidentInfo &default=vector();
	weight: count &default=0;
};

global batch_sent: event(envelope: Muster::Link::Envelope, batch: Batch)
    &is_used;
global rows_sent: event(envelope: Muster::Link::Envelope, rows: Rows) &is_used;
global write_rows: hook(envelope: Muster::Link::Envelope, rows: Rows) &is_used;

const batch_size = 250;

# Other scripts may have added fields of any type.
function json_has_all_types(): bool &is_used
	{
	local others = 0;

	for ( _, field in record_fields(Muster::Alarm) )
		if ( field$type_name != /string|bool|count|int|time|interval|addr|subnet|port|enum.*/ )
			++others;

	return others == 0;
	}

function pack(alarms: Alarms): Packed &is_used
	{
	local json = to_json(alarms);

	# An escaped byte does not come back as it was.
	if ( "\\x" in json || "\\u" in json || ! json_has_all_types() )
		return Packed($records=alarms);

	return Packed($json=json);
	}

function unpack(packed: Packed): Alarms &is_used
	{
	if ( packed?$records )
		return packed$records;

	return packed$json == "" ? Alarms() : from_json(packed$json, Alarms)$v as
	    Alarms;
	}

hook reporting(report: Report)
	{
	report$unsettled += backlog;
	}
