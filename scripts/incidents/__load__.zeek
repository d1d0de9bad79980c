##! On the manager: one incident per source and detector, with its notice and rows.

@load ../delivery

@if ( Muster::Runtime::is_manager )
@load ./intake
@load ./saving
@load ./timers
@load ./webhook
@endif
