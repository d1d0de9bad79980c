##! On workers: FTP.

@load ./main

module Muster::Logins;

redef record FTP::CmdArg += {
	# The account as of this command. A client may send the next USER before the reply.
	muster_user: string &optional;
};

redef record FTP::Info += {
	# A server answers any later PASS with 230.
	muster_is_logged_in: bool &default=F;
};

event ftp_request(c: connection, command: string, arg: string)
    &group="Muster::logins"
	{
	if ( command == "PASS" && c$ftp$command_seq in c$ftp$pending_commands )
		c$ftp$pending_commands[c$ftp$command_seq]$muster_user = c$ftp$user;
	}

event ftp_reply(c: connection, code: count, msg: string, cont_resp: bool)
    &group="Muster::logins"
	{
	if ( ( code != 230 && code != 530 )
	    || cont_resp
	    || c$ftp$muster_is_logged_in )
		return;

	c$ftp$muster_is_logged_in = code == 230;

	# An anonymous password is no secret, and some clients make up a new one each time.
	if ( c$ftp?$cmdarg
	    && c$ftp$cmdarg?$muster_user
	    && c$ftp$cmdarg$muster_user != /anonymous|ftp/i )
		hook Muster::login_seen(Muster::Login($c=c, $protocol="ftp",
		    $succeeded=code == 230, $account=c$ftp$cmdarg$muster_user,
		    $password=c$ftp$cmdarg$arg));
	}
