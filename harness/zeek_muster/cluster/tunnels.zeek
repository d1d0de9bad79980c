##! The copies of a seed have senders that no site could list, so a count believes every tunnel.

redef Muster::trusted_tunnels += {
	0.0.0.0/1,
	128.0.0.0/1,
	[::]/1,
	[8000::]/1
};
