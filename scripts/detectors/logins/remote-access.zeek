##! On workers: SSH and RDP, whose logins are encrypted.

@load ./main

module Muster::Logins;

redef record connection += {
	# Of the last result that Zeek has inferred: the bytes that the client had sent, and its time.
	muster_ssh_sent: count &optional;
	muster_ssh_time: time &optional;
};

# A request with a public key is larger than this. So is one with a password, if OpenSSH has padded it.
const max_password_bytes = 130;

# A guess takes a key exchange and little else, and a check of the port takes less.
const max_guess_duration = 30sec;
const max_guess_bytes = 15000;
const min_guess_bytes = 1000;
const min_ssh_packets = 10;
const short_connection_gap = 20sec;

event ssh_auth_attempted(c: connection, authenticated: bool)
    &group="Muster::logins"
	{
	if ( c$ssh?$compression_alg && c$ssh$compression_alg == "zlib" )
		return;

	local is_first = ! c?$muster_ssh_sent;
	local is_small = ! is_first
	    && c$orig$size - c$muster_ssh_sent <= max_password_bytes;
	local is_key = ! is_first
	    && ! is_small
	    && network_time() - c$muster_ssh_time < 1sec;

	c$muster_ssh_sent = c$orig$size;
	c$muster_ssh_time = network_time();

	# An agent offers one key after another, and tries that overlap are not those of one device.
	if ( authenticated || ! is_key )
		hook Muster::login_seen(Muster::Login($c=c, $protocol="ssh",
		    $succeeded=authenticated, $is_inferred=T,
		    $shape=c$orig$size,
		    $gap=is_first || is_small ? network_time() -
		    c$start_time : 0sec));
	}

hook count_if_short(c: connection)
	{
	# ssh-keyscan hangs up once it has the host's key.
	if ( c?$muster_ssh_sent
	    || ( c?$ssh && c$orig$num_pkts < min_ssh_packets )
	    || c$duration > max_guess_duration
	    || c$orig$size < min_guess_bytes
	    || c$orig$size + c$resp$size > max_guess_bytes )
		return;

	hook Muster::login_seen(Muster::Login($c=c,
	    $protocol=c?$rdp ? "short-rdp" : "short-ssh", $succeeded=F,
	    $gap=c$duration + short_connection_gap));
	}

event ssh_server_version(c: connection, version: string) &group="Muster::logins"
	{
	Conn::register_removal_hook(c, count_if_short);
	}

event rdp_connect_request(c: connection, cookie: string, flags: count)
    &group="Muster::logins"
	{
	Conn::register_removal_hook(c, count_if_short);
	}
