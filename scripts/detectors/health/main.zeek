##! Health of the capture: the notices and the setting.

@load ../../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## Several workers get the same packets.
		Duplicate_Traffic,
		## Workers see only one direction of most connections.
		One_Sided_Traffic,
		## The workers on one interface get very different loads.
		Unbalanced_Workers,
		## Most connections come out of a tunnel that is not trusted.
		Untrusted_Tunnel,
	};

	## Turns these notices on or off.
	option check_health = T;
}
