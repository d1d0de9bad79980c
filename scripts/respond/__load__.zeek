##! Opt-in: "@load muster/respond" blocks sources.
##!
##! policy.zeek decides whom to block, and blocks.zeek keeps what is wanted. Wherever a firewall
##! has not confirmed that, there is a pending change. One loop, in reconcile.zeek, gives those
##! in batches to the back ends: commands.zeek, list-file.zeek and netcontrol.zeek.
##! feeds.zeek hands over the lists of others, which are too long for that loop, whole.

@load ./main
@load ./recorded

@if ( Muster::Runtime::is_manager )
@load ./policy
@load ./control
@load ./mail
@load ./feeds
@load ./list-file
@load ./lost-blocks
@endif
