##! On workers: SSH and RDP, whose logins are encrypted.

@load base/protocols/rdp
@load base/protocols/ssh
@load ./main

module Muster::Logins;

redef record connection += {
	# The bytes that the client had sent by the last result that Zeek has inferred.
	muster_ssh_sent: count &optional;
};

# A request with a public key is larger than this, and one with a password smaller.
const max_password_bytes = 130;

# A guess takes a key exchange and little else, and a check of the port takes less.
const max_guess_duration = 30sec;
const max_guess_bytes = 15000;
const min_guess_bytes = 1000;
const min_ssh_packets = 10;
const short_connection_gap = 20sec;

event ssh_auth_attempted(c: connection, authenticated: bool) &group="Muster::logins"
	{
	if ( c$ssh?$compression_alg && c$ssh$compression_alg == "zlib" )
		return;

	# Tries that overlap are not those of one device.
	local login = Muster::Login($c=c, $protocol="ssh", $succeeded=authenticated,
	    $is_inferred=T, $shape=c$orig$size, $gap=network_time() - c$start_time);
	local is_further = c?$muster_ssh_sent;
	local is_key = is_further && c$orig$size - c$muster_ssh_sent > max_password_bytes;

	c$muster_ssh_sent = c$orig$size;

	if ( is_further )
		login$shape = 0;

	# An agent offers one key after another.
	if ( authenticated || ! is_key )
		hook Muster::login_seen(login);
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

	hook Muster::login_seen(Muster::Login($c=c, $protocol=c?$rdp ? "short-rdp" : "short-ssh",
	    $succeeded=F, $gap=c$duration + short_connection_gap));
	}

event ssh_server_version(c: connection, version: string) &group="Muster::logins"
	{
	Conn::register_removal_hook(c, count_if_short);
	}

event rdp_connect_request(c: connection, cookie: string, flags: count) &group="Muster::logins"
	{
	Conn::register_removal_hook(c, count_if_short);
	}
