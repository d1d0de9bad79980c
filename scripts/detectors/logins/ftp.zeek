##! On workers: FTP.

@load ./main

module Muster::Logins;

event ftp_reply(c: connection, code: count, msg: string, cont_resp: bool)
    &group="Muster::logins"
	{
	# A guest's password is no secret, and some clients make up a new one each time.
	if ( ( code != 230 && code != 530 )
	    || cont_resp
	    || ! c$ftp?$cmdarg
	    || c$ftp$cmdarg$cmd != "PASS"
	    || to_lower(c$ftp$user) in FTP::guest_ids )
		return;

	hook Muster::login_seen(Muster::Login($c=c, $protocol="ftp",
	    $succeeded=code == 230, $account=c$ftp$user,
	    $password=c$ftp$cmdarg$arg));
	}
