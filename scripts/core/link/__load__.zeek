##! Numbered, acknowledged batches between two nodes. Alarms, log rows and counts all travel
##! this way, since both of Zeek's cluster backends drop events under pressure.

@load ./link
