##! On proxies: gathers what the manager is to hear, and sends it once a tick.

@load ./messages

module Muster::Scans;

global unsent_update = Update();
global unsent_entries = 0;

global send_update: hook(update: Update);

function flush_update()
	{
	if ( unsent_entries == 0 )
		return;

	hook send_update(unsent_update);
	unsent_update = Update();
	unsent_entries = 0;
	}

# The update to add one entry to.
function next_update(): Update
	{
	if ( unsent_entries >= batch_size )
		flush_update();

	++unsent_entries;
	return unsent_update;
	}

hook Muster::Runtime::flush() &priority=5
	{
	flush_update();
	}

hook Muster::Runtime::stop_detectors() &priority=-6
	{
	flush_update();
	}

@if ( ! Muster::Runtime::has_proxies )
hook send_update(update: Update)
	{
	hook update_arrived(Muster::Runtime::this_node, update);
	}
@endif
