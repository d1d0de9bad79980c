##! The tests' cluster. The logger and the second proxy exist if they have a port.

redef Cluster::manager_is_logger = getenv("LOGGER_PORT") == "";

redef Cluster::nodes = {
	["manager"] = Cluster::Node($node_type=Cluster::MANAGER, $ip=127.0.0.1,
	    $p=to_port(getenv("MANAGER_PORT"))),
	["proxy-1"] = Cluster::Node($node_type=Cluster::PROXY, $ip=127.0.0.1,
	    $p=to_port(getenv("PROXY1_PORT")), $manager="manager"),
	["worker-1"] = Cluster::Node($node_type=Cluster::WORKER, $ip=127.0.0.1,
	    $manager="manager"),
	["worker-2"] = Cluster::Node($node_type=Cluster::WORKER, $ip=127.0.0.1,
	    $manager="manager"),
};

@if ( getenv("LOGGER_PORT") != "" )
redef Cluster::nodes += {
	["logger"] = Cluster::Node($node_type=Cluster::LOGGER, $ip=127.0.0.1,
	    $p=to_port(getenv("LOGGER_PORT")), $manager="manager"),
};
@endif

@if ( getenv("PROXY2_PORT") != "" )
redef Cluster::nodes += {
	["proxy-2"] = Cluster::Node($node_type=Cluster::PROXY, $ip=127.0.0.1,
	    $p=to_port(getenv("PROXY2_PORT")), $manager="manager"),
};
@endif
