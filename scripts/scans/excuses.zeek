##! On proxies: sets aside the failures that innocent traffic explains. Each excuse
##! either takes a success for every few failures, or ends at a fixed number.

@load ./services

module Muster::Scans;

# Doubtful targets that a source may have, however few its successes.
const max_doubtful_targets = 100;

# Doubtful targets per success, or stray answer, that are excused beyond those.
const doubts_per_success = 3;

# This many doubtful targets of a kind that innocent traffic lacks end the excuse.
const telling_targets = 20;

# Stray answers to random ports hit a privileged one for every 32 client ports.
const stray_answers_per_low_port = 10;

# Peers come and go, so a peer-to-peer client may fail this often per success.
const failures_per_peer = 3;

function is_remote_peer(dst: addr, p: port): bool
	{
	return port_to_count(p) >= 1024 && dst !in Site::local_nets;
	}

function shares_with_peers(src: addr, targets: Failures, reached: Targets): bool
	{
	if ( src !in Site::local_nets )
		return F;

	local balance = +0;

	for ( [dst, p] in reached )
		if ( is_remote_peer(dst, p) )
			balance += failures_per_peer;

	for ( [dst, p] in targets )
		if ( is_remote_peer(dst, p) )
			--balance;

	return balance >= 0;
	}

# Leaves out targets that the source reached after all, in one way or another.
function unreached(src: addr, targets: Failures, reached: Targets): Failures
	{
	if ( |reached| == 0 )
		return targets;

	local failed: Failures = table();
	local hosts: set[addr];
	local is_peer = shares_with_peers(src, targets, reached);

	for ( [dst, p] in reached )
		add hosts[dst];

	for ( [dst, p], probe in targets )
		if ( ! ( [dst, p] in reached || [dst, twin_of(p)] in reached || (
		    is_icmp_port(p) && dst in hosts ) || ( is_peer &&
		    is_remote_peer(dst, p) ) ) )
			failed[dst, p] = probe;

	return failed;
	}

# Passive FTP opens a port per transfer, and a firewall may refuse them all.
function is_ftp_transfer(dst: addr, p: port, reached: Targets): bool
	{
	return is_tcp_port(p)
	    && p >= 1024/tcp
	    && ( [dst, 21/tcp] in reached || [dst, 990/tcp] in reached );
	}

# A site has few privileged ports in use, and a client's port serves one connection.
function doubts_are_a_scan(doubts: vector of Probe, answer: Answer): bool
	{
	local low_ports: set[port];
	local by_client_port: table[port] of count &default=0;
	local most_from_one_port = 0;

	for ( _, probe in doubts )
		{
		if ( port_to_count(probe$p) < 1024 )
			add low_ports[probe$p];

		if ( probe$outcome == STRAY
		    && port_to_count(probe$from) >= first_client_port )
			most_from_one_port = max_count(most_from_one_port,
			    ++by_client_port[probe$from]);
		}

	if ( |low_ports| >= telling_targets
	    && |low_ports| * stray_answers_per_low_port > answer$stray_answers )
		return T;

	return ( |doubts| > max_doubtful_targets || most_from_one_port >=
	    telling_targets )
	    && |doubts| > doubts_per_success * ( |answer$reached| + answer$stray_answers );
	}

# A handshake with an address that has never answered anyone is forged.
function is_doubtful(probe: Probe): bool
	{
	return probe$outcome in doubtful
	    && ! ( probe$outcome == UNSEEN_REPLY && services_are_known() && probe$dst in Site::local_nets && probe$dst !in services_by_host );
	}

function unexcused(src: addr, targets: Failures, answer: Answer): Failures
	{
	local failed = unreached(src, targets, answer$reached);
	local doubts: vector of Probe = vector();

	for ( _, probe in failed )
		if ( ( probe$outcome != FAILED && is_doubtful(probe) )
		    || ( |answer$reached| > 0 && is_ftp_transfer(probe$dst, probe$p, answer$reached) ) )
			doubts += probe;

	if ( |doubts| == 0 || doubts_are_a_scan(doubts, answer) )
		return failed;

	failed = copy(failed);

	for ( _, probe in doubts )
		delete failed[probe$dst, probe$p];

	return failed;
	}

# Monitoring pings hosts that are there, and may take a while to poll them.
function may_be_monitoring(src: addr, failed: Failures): bool
	{
	local answered = 0;

	if ( src in Site::local_nets )
		for ( _, probe in failed )
			if ( probe$outcome == ANSWERED && is_icmp_port(probe$p) )
				++answered;

	return answered * 10 >= |failed| * 9;
	}
