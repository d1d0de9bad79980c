##! Opt-in: "@load muster/respond" blocks sources.
##!
##! policy.zeek decides whom to block, and blocks.zeek keeps what is wanted. Each start,
##! renewal and end of a block is a change to a firewall, which changes.zeek holds as
##! pending until commands.zeek, list-file.zeek or netcontrol.zeek has seen it succeed.

@load ./main
@load ./recorded

@if ( Muster::Runtime::is_manager )
@load ./policy
@load ./control
@load ./list-file
@endif
