##! What detectors need to know about addresses and connections.

module Muster::Runtime;

export {
	const multicast_and_broadcast: set[subnet] = {
		224.0.0.0/4,
		255.255.255.255/32,
		[ff00::]/8
	};

	## Returns: The address that stands for a source in tables. One IPv6 host
	##          has a whole /64.
	global source_key: function(src: addr): addr;

	## Zeek updates a connection's record only for an event or a look-up.
	global up_to_date: function(c: connection): connection;
}

function source_key(src: addr): addr
	{
	return |src| == 32 ? src : remask_addr(src, [::], 64);
	}

function up_to_date(c: connection): connection
	{
	return connection_exists(c$id) ? lookup_connection(c$id) : c;
	}
