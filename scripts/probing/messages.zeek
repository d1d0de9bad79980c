##! What workers and proxies tell each other about web clients.

@load ../link
@load ./main

module Muster::Probing;

# A request for a path that the server does not have.
type Miss: record {
	ts: time;
	client: addr;
	# The connection's originator, if the client is behind it.
	proxy: addr &optional;
	server: addr;
	p: port;
	# Misses with the same hash count once.
	path: count;
	# At most 1.
	weight: double;
	uri: string &optional;
	evidence: string;
};

type Misses: vector of Miss;

# A client's successes, packed into one number since every client has one. The upper half
# counts them. In the lower half each URI sets one bit, which shows roughly how many differ.
const one_success = 0x100000000;
const uri_bits = 32;

function merge_successes(a: count, b: count): count &is_used
	{
	return ( ( a >> uri_bits ) + ( b >> uri_bits ) ) * one_success + ( a | b ) %
	    one_success;
	}

global misses_sent: event(envelope: Muster::Link::Envelope, misses: Misses)
    &is_used;
global successes_wanted: event(proxy: string, clients: set[addr]) &is_used;
global successes_sent: event(worker: string, successes: table[addr] of count)
    &is_used;

# A standalone Zeek uses these in place of the events.
global miss_seen: hook(miss: Miss) &is_used;
global reading_successes: hook(client: addr, successes: table[addr] of count)
    &is_used;
