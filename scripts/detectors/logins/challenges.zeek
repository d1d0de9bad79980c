##! On workers: the protocols that show an account and a result, but no password.

@load ./main

module Muster::Logins;

redef record connection += {
	# The account of a SIP request with credentials that has had no final reply.
	muster_sip_account: string &optional;
};

# An unknown account, a locked one, and a wrong password. 25 only asks for pre-authentication.
const kerberos_failures = set(6, 18, 24);
const mysql_access_denied = 1045;
const smb_logon_failure = 0xc000006d;
const gssapi_accepted = 0;
const gssapi_rejected = 2;

function report(c: connection, protocol: string, account: string,
    succeeded: bool)
	{
	hook Muster::login_seen(Muster::Login($c=c, $protocol=protocol,
	    $account=account, $succeeded=succeeded));
	}

# Of Digest authentication, in SIP and in HTTP.
function digest_account(header: string): string
	{
	return find_first(header[:1024], /username=\"[^\"]*/i)[|"username=\""| :];
	}

event krb_error(c: connection, msg: KRB::Error_Msg) &group="Muster::logins"
	{
	if ( msg$error_code in kerberos_failures
	    && c?$krb
	    && c$krb?$request_type
	    && c$krb?$client )
		report(c, "kerberos", c$krb$client, F);
	}

event krb_as_response(c: connection, msg: KRB::KDC_Response)
    &group="Muster::logins"
	{
	if ( c?$krb && c$krb?$client )
		report(c, "kerberos", c$krb$client, T);
	}

event mysql_error(c: connection, code: count, msg: string)
    &group="Muster::logins"
	{
	if ( code == mysql_access_denied && c?$mysql && c$mysql$cmd == "login" )
		report(c, "mysql", c$mysql$arg, F);
	}

event mysql_ok(c: connection, affected_rows: count) &group="Muster::logins"
	{
	if ( c?$mysql && c$mysql$cmd == "login" )
		report(c, "mysql", c$mysql$arg, T);
	}

function report_ntlm(c: connection, succeeded: bool)
	{
	if ( c?$ntlm && c$ntlm?$username && c$ntlm$username != "" )
		report(c, "ntlm", c$ntlm$username, succeeded);
	}

event gssapi_neg_result(c: connection, state: count) &group="Muster::logins"
	{
	if ( state == gssapi_accepted
	    || ( state == gssapi_rejected && "SMB" !in c$service ) )
		report_ntlm(c, state == gssapi_accepted);
	}

event smb2_message(c: connection, hdr: SMB2::Header, is_orig: bool)
    &group="Muster::logins"
	{
	if ( hdr$status == smb_logon_failure && ! is_orig )
		report_ntlm(c, F);
	}

event smb1_error(c: connection, hdr: SMB1::Header, is_orig: bool)
    &group="Muster::logins"
	{
	if ( hdr$status == smb_logon_failure && ! is_orig )
		report_ntlm(c, F);
	}

event radius_message(c: connection, result: RADIUS::Message)
    &group="Muster::logins"
	{
	if ( c$radius?$result && c$radius?$username )
		report(c, "radius", c$radius$username, c$radius$result == "success");
	}

event sip_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::logins"
	{
	if ( is_orig && ( name == "AUTHORIZATION" || name == "PROXY-AUTHORIZATION" ) )
		c$muster_sip_account = digest_account(value);
	}

event sip_reply(c: connection, version: string, code: count, reason: string)
    &group="Muster::logins"
	{
	if ( code < 200 || ! c?$muster_sip_account )
		return;

	if ( code == 200 || code == 401 || code == 403 || code == 407 )
		report(c, "sip", c$muster_sip_account, code == 200);

	delete c$muster_sip_account;
	}
