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

# Zeek's events for these protocols also fire for a result that the client has sent itself.
function report(c: connection, protocol: string, account: string,
    succeeded: bool)
	{
	if ( Muster::Runtime::transport_bytes(c$id) == "" )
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

# NTLM may come without GSSAPI around it. A server may let in as a guest whomever it does not know.
event smb2_session_setup_response(c: connection, hdr: SMB2::Header,
    response: SMB2::SessionSetupResponse) &group="Muster::logins"
	{
	if ( hdr$status == 0 && ! response$flags$guest )
		report_ntlm(c, T);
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

event sip_all_headers(c: connection, is_orig: bool, hlist: mime_header_list)
    &group="Muster::logins"
	{
	if ( is_orig
	    || ! c?$muster_sip_account
	    || ! c$sip?$status_code
	    || c$sip$status_code < 200 )
		return;

	# A stale nonce is no wrong password.
	if ( c$sip$status_code in set(200, 401, 403, 407)
	    && /stale *= *\"?true/i !in cat(hlist) )
		report(c, "sip", c$muster_sip_account, c$sip$status_code == 200);

	delete c$muster_sip_account;
	}
