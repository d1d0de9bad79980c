##! On the manager: the rows of muster_block.log. Blocks are restored before the
##! logger is connected, and a row written then would be dropped.

@load ./main

module Muster::Respond;

global held_rows: vector of Muster::BlockInfo;

function write_row(row: Muster::BlockInfo)
	{
	if ( ( |held_rows| == 0 && Muster::Delivery::logger_is_up() )
	    || |held_rows| >= Muster::max_backlog )
		Log::write(Muster::BLOCK_LOG, row);
	else
		held_rows += row;
	}

function release_rows()
	{
	for ( _, row in held_rows )
		Log::write(Muster::BLOCK_LOG, row);

	held_rows = vector();
	}

hook Muster::Runtime::tick()
	{
	if ( |held_rows| > 0 && Muster::Delivery::logger_is_up() )
		release_rows();
	}

hook Muster::Runtime::stop_delivery()
	{
	release_rows();
	}
