##! On the manager: what outlives a restart. See docs/state.md.

@load ./main
@load ./entries
@load ./queues
@load ./turns

@if ( Muster::Runtime::is_manager )
@load ./store
@endif
