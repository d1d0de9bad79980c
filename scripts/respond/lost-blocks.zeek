##! On the manager: a firewall that is reloaded forgets all blocks at once. So the batch
##! command is asked for one of them every few seconds, and if that has gone all are placed again.

@load ./blocks

module Muster::Respond;

const check_interval = 3sec;

function check_block(prefix: string)
	{
	when [prefix] ( local result = Exec::run(Exec::Command($cmd=fmt(
	    "%s check %s 2>/dev/null; echo $?", batch_command(), prefix))) )
		{
		if ( result?$stdout && result$stdout[-1] == "3" )
			for ( _, each in blocks )
				{
				each$confirmed_until = Muster::Runtime::time_zero;
				tell_firewalls(each, F, F);
				}
		}
	}

event Muster::Respond::check_firewall()
	{
	if ( batch_command() == "" || zeek_is_terminating() )
		return;

	schedule check_interval { check_firewall() };

	for ( prefix, block in blocks )
		if ( block$confirmed_until - current_time() > 5sec
		    && [prefix, by_commands()] !in changes
		    && ! is_dry_run() )
			{
			check_block(prefix);
			break;
			}
	}

event zeek_init()
	{
	event check_firewall();
	}
