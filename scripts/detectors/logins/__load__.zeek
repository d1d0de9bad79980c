##! Password guessing. Each protocol's file, and each followed log, reports logins to one hook.
##! attempts.zeek counts them, weights.zeek tells guesses from repeats, and counter.zeek raises
##! the alarm and finds the login that follows. spraying.zeek counts sources that guess together.

# On every role, since these add columns to logs.
@load base/protocols/ftp
@load base/protocols/http
@load base/protocols/krb
@load base/protocols/mysql
@load base/protocols/ntlm
@load base/protocols/radius
@load base/protocols/rdp
@load base/protocols/sip
@load base/protocols/smtp
@load base/protocols/ssh

@load ./main
@load ./attempts
@load ./counter
@load ./spraying

@if ( Muster::Runtime::is_worker )
@load ./challenges
@load ./forms
@load ./ftp
@load ./http
@load ./mail
@load ./remote-access
@endif

@if ( Muster::Runtime::is_manager )
@load ./logged
@endif
