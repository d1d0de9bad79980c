##! The way of an alarm to its log. raise.zeek admits it, and sender.zeek keeps it in a batch.
##! On the manager, relay.zeek has it counted and passes its row to the logger, where writer.zeek
##! reads it back from the file. Only that ack lets the sender forget it. ledger.zeek counts each
##! step, and loss-check.zeek and log-check.zeek raise a notice where the counts do not add up.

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
