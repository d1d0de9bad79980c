##! On the manager: what outlives a restart. Everything is saved one way, as a value under a key
##! (entries.zeek). Four times a second the values that have changed are written to SQLite as one
##! commit (store.zeek), which opening.zeek reads again at the next start. queues.zeek and
##! turns.zeek are two uses of such values. See docs/delivery.md.

@load ./main
@load ./entries
@load ./queues
@load ./turns

@if ( Muster::Runtime::is_manager )
@load ./opening
@endif
