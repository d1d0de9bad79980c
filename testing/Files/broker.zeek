##! Selects Broker, which is the default only in Zeek 8.0.

@load base/misc/version

@if ( Version::number >= 80100 )
@load frameworks/cluster/backend/broker
@endif
