##! On workers: notes successes, and learns from handshakes whether replies are captured.

@load ./successes
@load ./summaries

module Muster;

function record_success(src: addr, dst: addr, p: port)
	{
	if ( ! detect_scans )
		return;

	local key = |src| == 32 ? src : source_key(src);

	if ( key in scanners && scanners[key]?$note )
		{
		scanners[key]$src = src;
		note_answer(scanners[key], dst, p);
		}
	else
		remember_success(key, dst, p);
	}

# Grows with each handshake whose reply this worker missed and falls with each
# that it saw. While it is high, silence after a UDP packet means nothing.
global one_sidedness = 0;
const one_sided_from = 5;

# Handshakes are looked at together, which is quicker than amid Zeek's other work.
global handshakes: vector of connection;
const max_handshakes = 64;

function take_handshakes()
	{
	for ( _, c in handshakes )
		{
		local id = c$id;

		if ( [id$orig_h, id$resp_h, id$resp_p] in fresh_successes )
			next;

		record_success(id$orig_h, id$resp_h, id$resp_p);

		if ( |fresh_successes| < max_fresh_successes )
			add fresh_successes[id$orig_h, id$resp_h, id$resp_p];

		if ( c$resp$state == TCP_INACTIVE )
			one_sidedness = min_count(one_sidedness + 1, 2 * one_sided_from);
		else if ( one_sidedness > 0 )
			--one_sidedness;
		}

	handshakes = vector();
	}

# Unlike connection_established, this does not fire for half-open probes, and
# does fire when only the client's packets are captured.
event connection_first_ACK(c: connection)
	{
	handshakes += c;

	if ( |handshakes| >= max_handshakes )
		take_handshakes();
	}

hook tick() &priority=10
	{
	if ( |handshakes| > 0 )
		take_handshakes();
	}

hook answering_for(key: addr) &priority=5
	{
	take_handshakes();
	}

event zeek_done() &priority=30
	{
	take_handshakes();
	}
