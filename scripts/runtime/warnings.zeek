##! Warnings for the operator, held until they can reach reporter.log.

@load ./clock

module Muster::Runtime;

export {
	## Writes a warning to reporter.log, once a logger can be reached.
	global warn: function(message: string);

	## Broker discards logs that are written before a logger is connected.
	global reaches_logger: function(): bool;
}

global held_warnings: vector of string;
const max_held_warnings = 1000;

function reaches_logger(): bool
	{
	return is_logger
	    || Cluster::backend != Cluster::CLUSTER_BACKEND_BROKER
	    || Cluster::manager_is_logger
	    || Cluster::logger_pool$alive_count > 0;
	}

function warn(message: string)
	{
	if ( reaches_logger() )
		Reporter::warning(message);
	else if ( |held_warnings| < max_held_warnings )
		held_warnings += message;
	}

hook each_second()
	{
	if ( |held_warnings| == 0 || ! reaches_logger() )
		return;

	for ( _, message in held_warnings )
		Reporter::warning(message);

	held_warnings = vector();
	}

event zeek_init()
	{
	if ( Cluster::is_enabled() && ! clustered )
		warn("Muster: the layout has no manager and no logger, so each node keeps its own incidents; add a manager");
	}
