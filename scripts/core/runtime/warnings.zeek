##! Log rows and warnings that must wait until a logger is connected, since they would be dropped.

@load ./clock
@load ./shutdown

module Muster::Runtime;

export {
	## Writes a warning to reporter.log, once a logger can be reached.
	global warn: function(message: string);

	## Writes a row, once a logger can be reached.
	global write_log: function(id: Log::ID, row: any);

	## Broker discards logs that are written before a logger is connected.
	global reaches_logger: function(): bool;

	## Break if a logger that is connected would not take a row.
	global logger_check: hook();
}

global held_writes: vector of function();
const max_held_writes = 100000;

function reaches_logger(): bool
	{
	return is_logger
	    || Cluster::backend != Cluster::CLUSTER_BACKEND_BROKER
	    || Cluster::manager_is_logger
	    || Cluster::logger_pool$alive_count > 0;
	}

function release_writes()
	{
	for ( _, write in held_writes )
		write();

	held_writes = vector();
	}

function write_when_possible(write: function())
	{
	held_writes += write;

	if ( ( reaches_logger() && hook logger_check() )
	    || |held_writes| >= max_held_writes
	    || zeek_is_terminating() )
		release_writes();
	}

function warn(message: string) &no_ZAM_opt
	{
	write_when_possible(function[message]()
		{
		Reporter::warning(message);
		});
	}

function write_log(id: Log::ID, row: any) &no_ZAM_opt
	{
	write_when_possible(function[id, row]()
		{
		Log::write(id, row);
		});
	}

hook tick()
	{
	if ( |held_writes| > 0 && reaches_logger() && hook logger_check() )
		release_writes();
	}

hook stop_delivery()
	{
	release_writes();
	}

event zeek_init()
	{
	if ( Cluster::is_enabled() && ! clustered )
		warn("Muster: the layout has no manager and no logger, so each node keeps its own incidents; add a manager");
	}
