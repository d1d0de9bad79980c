##! Writes the CPU seconds from the first packet on, and the peak of memory.

module MusterMeter;

global at_first_packet = 0.0;

function cpu_seconds(): double
	{
	local usage = get_proc_stats();

	return |usage$user_time + usage$system_time|;
	}

event network_time_init()
	{
	at_first_packet = cpu_seconds();
	}

# A short run leaves most of its rows to the writers' threads, whose time counts too.
function await_writers()
	{
	local before = 0.0;
	local waits = 0;

	for ( stream in Log::active_streams )
		Log::flush(stream);

	while ( cpu_seconds() - before > 0.001 && ++waits < 200 )
		{
		before = cpu_seconds();
		sleep(50msec);
		}
	}

event MusterMeter::write_meter()
	{
	await_writers();

	local out = open("meter.txt");

	print out, fmt("%.6f %d", cpu_seconds() - at_first_packet,
	    get_proc_stats()$mem);
	close(out);
	}

# Muster stops in an event that zeek_done queues, and this one follows it.
event zeek_done() &priority=-2000
	{
	event write_meter();
	}
