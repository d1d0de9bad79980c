##! On the manager: one incident per source and detector. intake.zeek counts alarms and
##! activities into the table of incidents.zeek, which writes the rows and notices. gate.zeek judges
##! each alarm, and links.zeek raises the priority by that. timers.zeek updates and closes incidents,
##! saving.zeek keeps them through restarts, and webhook.zeek posts the urgent ones.

@load ../delivery

@if ( Muster::Runtime::is_manager )
@load ./intake
@load ./saving
@load ./timers
@load ./webhook
@endif
