##! Password guessing. Each protocol's file reports logins to one hook, attempts.zeek counts
##! them, and counter.zeek tells guesses from repeats and finds the login that follows them.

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
