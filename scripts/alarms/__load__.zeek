@load ./main
@load ./ledger

module Muster;

@if ( is_manager )
@load ./incidents
@load ./agenda
@load ./intake
@endif

@if ( clustered )
@load ./cluster
@else
@load ./standalone
@endif
