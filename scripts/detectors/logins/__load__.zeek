##! Password guessing. Each protocol's file reports logins to one hook, attempts.zeek counts
##! them, and counter.zeek tells guesses from repeats and finds the login that follows them.

# On every role, since these add columns to logs.
@load base/protocols/ftp
@load base/protocols/http
@load base/protocols/krb
@load base/protocols/mysql
@load base/protocols/ntlm
@load base/protocols/radius
@load base/protocols/rdp
@load base/protocols/sip
@load base/protocols/ssh

@load ./main
@load ./attempts
@load ./counter

@if ( Muster::Runtime::is_worker )
@load ./challenges
@load ./forms
@load ./ftp
@load ./http
@load ./remote-access
@endif

@if ( Muster::Runtime::is_manager )
@load ./logged
@endif
