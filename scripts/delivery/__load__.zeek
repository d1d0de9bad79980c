##! The way of an alarm to its log: sender, manager, logger. A sender forgets an
##! alarm only when the logger's ack has come back along that way.

@load ./main
@load ./ledger
@load ./raise

@if ( Muster::Runtime::is_manager )
@load ./manager
@load ./mail
@load ./faults
@endif

@if ( ! Muster::Runtime::clustered )
@load ./standalone
@endif

@if ( Muster::Runtime::clustered && Muster::Runtime::is_manager )
@load ./relay
@load ./held-notices
@load ./log-check
@load ./loss-check
@load ./recovery
@endif

@if ( ! Muster::Runtime::is_manager )
@load ./sender
@endif

@if ( Muster::Runtime::is_logger )
@load ./log-names
@endif

@if ( Muster::Runtime::clustered && Muster::Runtime::is_logger )
@load ./writer
@endif
