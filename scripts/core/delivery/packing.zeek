##! The form in which rows travel.

@load ../main

module Muster::Delivery;

type Alarms: vector of Muster::Alarm;

# Rows cross the manager as one string, since unpacking and repacking each record
# would take most of its time. Those that JSON would change stay records.
type Packed: record {
	json: string &default="[]";
	records: Alarms &optional;
};

# The logged fields of a notice. JSON would change the odd bytes of its text.
type PackedNotice: record {
	note: Notice::Type;
	json: string;
	msg: string &optional;
	sub: string &optional;
};

# Fields travel by their place, so only nodes that agree on this can exchange alarms.
global alarm_layout = 0;

# Other scripts may have added fields of any type.
const json_types =
    /string|bool|count|int|time|addr|subnet|port|enum.*|record conn_id/;
global fits_json = T;

event zeek_init() &priority=1000
	{
	for ( name, field in record_fields(Muster::Alarm) )
		{
		alarm_layout += fnv1a32(name + field$type_name);
		fits_json = fits_json && field$type_name == json_types;
		}
	}

function pack(alarms: Alarms): Packed &is_used
	{
	local json = to_json(alarms);

	# An escaped byte does not come back as it was.
	if ( "\\x" in json || "\\u" in json || ! fits_json )
		return Packed($records=alarms);

	return Packed($json=json);
	}

# False if this node does not know a type of notice in them.
function unpack(packed: Packed): bool &is_used
	{
	if ( packed?$records )
		return T;

	local parsed = from_json(packed$json, Alarms);

	if ( parsed$valid )
		packed$records = parsed$v as Alarms;

	return parsed$valid;
	}

function pack_notice(n: Notice::Info): PackedNotice &is_used
	{
	local packed = PackedNotice($note=n$note, $json=to_json(n, T));

	if ( "\\x" !in packed$json )
		return packed;

	if ( n?$msg )
		packed$msg = n$msg;

	if ( n?$sub )
		packed$sub = n$sub;

	return packed;
	}

function unpack_notice(packed: PackedNotice): Notice::Info &is_used
	{
	local parsed = from_json(packed$json, Notice::Info);

	# A field that another script has added must not hold up the rows around it.
	if ( ! parsed$valid )
		return Notice::Info($ts=network_time(), $note=packed$note, $msg=packed$json);

	local n = parsed$v as Notice::Info;

	if ( packed?$msg )
		n$msg = packed$msg;

	if ( packed?$sub )
		n$sub = packed$sub;

	return n;
	}
