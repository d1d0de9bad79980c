##! On proxies: sets aside the failures that innocent traffic explains. Each excuse
##! either takes a success for every few failures, or ends at a fixed number.

@load ./probes

module Muster::Scans;

# Doubtful targets that a source may have in one visit, however few its successes.
const max_doubtful_targets = 100;

# Doubtful targets per success, or answer, that are excused beyond those.
const doubts_per_success = 3;

# This many doubtful targets of a kind that innocent traffic lacks end the excuse.
const telling_targets = 20;

# Answers to forged requests hit a privileged port for every 63 others.
const answers_per_low_port = 10;

# A local client may fail this often for each success on the same port, or on any high one.
const failures_per_server = 5;
const failures_per_peer = 3;
const any_high_port = 0/unknown;

# Servers elsewhere come and go, and so do the addresses that peers offer.
function is_unreliable(dst: addr, p: port): bool
	{
	return dst !in Site::local_nets || ( is_udp_port(p) && p >= 1024/udp );
	}

# Leaves out the ports on which a local source succeeds often enough.
function beyond_its_habits(tally: Muster::Tally, probes: Probes): Probes
	{
	local credit: table[port] of int &default=+0;
	local left = Probes();

	for ( [dst, p, _] in tally$successes )
		if ( is_unreliable(dst, p) )
			{
			credit[p] += failures_per_server;

			if ( port_to_count(p) >= 1024 )
				credit[any_high_port] += failures_per_peer;
			}

	for ( _, probe in probes )
		if ( is_unreliable(probe$dst, probe$p) )
			{
			credit[probe$p] -= 1;

			if ( port_to_count(probe$p) >= 1024 )
				credit[any_high_port] -= 1;
			}

	for ( _, probe in probes )
		if ( ! is_unreliable(probe$dst, probe$p)
		    || ( credit[probe$p] < 0 && ( port_to_count(probe$p) < 1024 || credit[any_high_port] < 0 ) ) )
			left += probe;

	return left;
	}

# Leaves out the targets that the source reached after all, in one way or another.
function unreached(tally: Muster::Tally, probes: Probes): Probes
	{
	local reached = tally$successes;
	local hosts: set[addr];
	local left = Probes();

	for ( [dst, _, _] in reached )
		add hosts[dst];

	# A busy client also pings servers elsewhere, to choose among them.
	for ( _, probe in probes )
		if ( is_icmp_port(probe$p)
		    && probe$failure$answered
		    && probe$dst !in Site::local_nets
		    && tally$src !in Site::local_nets )
			next;
		else if ( probe$dst !in hosts
		    || ! ( is_icmp_port(probe$p) || [probe$dst, probe$p, ""] in reached || [probe$dst, twin_of(probe$p), ""] in reached ) )
			left += probe;

	return tally$src in Site::local_nets ? beyond_its_habits(tally, left) : left;
	}

function is_doubtful(tally: Muster::Tally, probe: Probe): bool
	{
	# Passive FTP opens a port per transfer, and a firewall may refuse them all.
	if ( probe$failure$weight > 0 )
		return is_tcp_port(probe$p)
		    && probe$p >= 1024/tcp
		    && ( [probe$dst, 21/tcp, ""] in tally$successes || [probe$dst, 990/tcp, ""] in tally$successes );

	# A handshake with an address that has never answered anyone is forged.
	return probe$failure$marks & unseen == 0
	    || probe$dst !in Site::local_nets
	    || probe$dst in services$by_host
	    || ! services_are_known();
	}

# A site has few privileged ports in use, a client's port serves one connection, and
# the clients of a server do not all choose the same port.
function doubts_are_a_scan(doubts: Probes, successes: count): bool
	{
	local low_ports: set[port];
	local by_source_port: table[port] of count &default=0;
	local by_both_ports: table[port, port] of count &default=0;
	local is_one_visit = |since_pause(doubts, Muster::scan_idle_timeout)| ==
	    |doubts|;
	local is_telling = F;
	local answers = 0;

	for ( _, probe in doubts )
		{
		local from = probe$failure$from;
		local alike = ++by_both_ports[from, probe$p];

		if ( port_to_count(probe$p) < 1024 )
			add low_ports[probe$p];

		if ( probe$failure$marks == answer
		    && alike == 1
		    && port_to_count(probe$p) >= 1024 )
			++answers;

		if ( is_one_visit ? alike > max_doubtful_targets || ( probe$failure$marks ==
		    stray && port_to_count(from) >= first_client_port &&
		    ++by_source_port[from] >= telling_targets ) : alike >=
		    telling_targets && from != probe$p )
			is_telling = T;
		}

	if ( |low_ports| >= telling_targets
	    && |low_ports| * answers_per_low_port > answers )
		return T;

	return ( is_telling || ( is_one_visit && |doubts| - answers >
	    max_doubtful_targets ) )
	    && |doubts| > doubts_per_success * ( successes + answers );
	}

function unexcused(tally: Muster::Tally, probes: Probes): Probes
	{
	if ( |tally$successes| > 0 )
		probes = unreached(tally, probes);
	else if ( tally$unsure == 0 )
		return probes;

	local sure = Probes();
	local doubts = Probes();

	for ( _, probe in probes )
		if ( is_doubtful(tally, probe) )
			doubts += probe;
		else
			sure += probe;

	return |doubts| >= telling_targets && doubts_are_a_scan(doubts,
	    |tally$successes|) ? probes : sure;
	}

# Monitoring pings hosts that are there, and may take a while to poll them.
function may_be_monitoring(src: addr, probes: Probes): bool
	{
	local answered = 0;

	if ( src in Site::local_nets )
		for ( _, probe in probes )
			if ( probe$failure$answered && is_icmp_port(probe$p) )
				++answered;

	return answered * 10 >= |probes| * 9;
	}
