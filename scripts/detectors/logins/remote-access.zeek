##! On workers: SSH and RDP, whose logins are encrypted.

@load ./main

module Muster::Logins;

redef record connection += {
	# Of the last result that Zeek has inferred: the bytes that the client had sent, and its time.
	muster_ssh_sent: count &optional;
	muster_ssh_time: time &optional;
	# Its first failure, until it is known not to be the first of an agent's keys.
	muster_ssh_first: Muster::Login &optional;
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
	local is_key = ! is_first
	    && c$orig$size - c$muster_ssh_sent > max_password_bytes
	    && network_time() - c$muster_ssh_time < 1sec;
	local login = Muster::Login($about=Muster::alarm_for(Muster::Password_Guessing, c),
	    $protocol="ssh", $succeeded=authenticated, $is_inferred=T,
	    $shape=c$orig$size);

	login$about$ts = c$muster_ssh_time = network_time();
	c$muster_ssh_sent = c$orig$size;

	if ( c?$muster_ssh_first && ! is_key && ! authenticated )
		hook Muster::login_seen(c$muster_ssh_first);

	delete c$muster_ssh_first;

	if ( is_first && ! authenticated )
		c$muster_ssh_first = login;
	else if ( authenticated || ! is_key )
		hook Muster::login_seen(login);
	}

hook count_if_short(c: connection)
	{
	if ( c?$muster_ssh_first )
		hook Muster::login_seen(c$muster_ssh_first);

	# ssh-keyscan hangs up once it has the host's key.
	if ( c?$muster_ssh_sent
	    || ( c?$ssh && c$resp$num_pkts < min_ssh_packets )
	    || c$duration > max_guess_duration
	    || c$orig$size < min_guess_bytes
	    || c$orig$size + c$resp$size > max_guess_bytes )
		return;

	hook Muster::login_seen(Muster::Login($c=c,
	    $protocol=c?$rdp ? "short-rdp" : "short-ssh", $succeeded=F,
	    $account=c?$rdp && c$rdp?$cookie ? c$rdp$cookie : "",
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
