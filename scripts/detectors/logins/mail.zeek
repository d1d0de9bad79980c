##! On workers: SMTP AUTH and POP3, where they are not inside TLS.

@load ./main

module Muster::Logins;

# By uid: the words of an AUTH that awaits its result. They are not kept in the connection's
# record, which other scripts send to other nodes.
global auth_words: table[string] of string &write_expire=1min;
const max_auths = 10000;

const base64 = /([A-Za-z0-9+\/]{4})*([A-Za-z0-9+\/]{2}==|[A-Za-z0-9+\/]{3}=)?/;

event smtp_request(c: connection, is_orig: bool, command: string, arg: string)
    &group="Muster::logins"
	{
	if ( command == /AUTH/i && |auth_words| < max_auths )
		auth_words[c$uid] = arg[:1024];
	else if ( c$uid in auth_words )
		auth_words[c$uid] = ( auth_words[c$uid] + " " + arg[:1024] )[:2048];
	}

event smtp_reply(c: connection, is_orig: bool, code: count, cmd: string,
    msg: string, cont_resp: bool) &group="Muster::logins"
	{
	if ( c$uid !in auth_words
	    || code == 334
	    || cont_resp
	    || cmd != /AUTH.*|\*\*/i )
		return;

	local words = split_string(strip(auth_words[c$uid]), / +/);

	local login = Muster::Login($c=c, $protocol="smtp", $succeeded=code == 235);

	delete auth_words[c$uid];

	# PLAIN has the account between two NULs. LOGIN has it alone, and CRAM-MD5 before a space.
	if ( words[0] == /PLAIN|LOGIN|CRAM-MD5/i
	    && |words| > 1
	    && words[1] == base64 )
		login$account = split_string1(sub(decode_base64(words[1]), /^[^\x00]*\x00/,
		    ""), /[\x00 ]/)[0];

	if ( words[0] == /PLAIN|LOGIN/i )
		login$password = words[-1];

	if ( ( code == 235 || code == 535 ) && ! is_orig )
		hook Muster::login_seen(login);
	}

event pop3_login_failure(c: connection, is_orig: bool, user: string,
    password: string) &group="Muster::logins"
	{
	hook Muster::login_seen(Muster::Login($c=c, $protocol="pop3", $succeeded=F,
	    $account=user, $password=password));
	}

event pop3_login_success(c: connection, is_orig: bool, user: string,
    password: string) &group="Muster::logins"
	{
	hook Muster::login_seen(Muster::Login($c=c, $protocol="pop3", $succeeded=T,
	    $account=user));
	}
