##! Changes are saved in commits, each of which is kept whole or not at all.

@load ./main

module Muster::State;

export {
	## What has changed since the last commit. Each table adds fields for itself.
	## They may hold no enum, since the script that declares one may be removed.
	type Commit: record {
		## The number of entries, which is what restoring it costs.
		size: count &default=0;
	};

	## Saves what has changed, on the manager. Muster calls it four times a second.
	## Call it only where all tables agree, and so never from Muster's hooks.
	global commit: function();

	## A table adds its changed and deleted entries, and counts them in *size*.
	global saving: hook(changes: Commit);

	## Runs after each commit, even if nothing is kept.
	global saved: hook();

	## A table must save all its entries once more, so that older commits can go.
	## It may spread them over many commits, and breaks *rewritten* until it is done.
	global rewriting: hook();
	global rewritten: hook();

	## Runs for each commit, the oldest first, ahead of *restored*.
	global restoring: hook(changes: Commit);

	## Runs on the manager at start-up, when the last run's values are there. If the store
	## opens only later it runs again, and what is in memory must stay.
	global restored: hook();

	## True while commits reach the store.
	global is_kept = F;

	## Entries that one commit should rewrite, and one more for each that has changed.
	## Else a busy manager that often restarts would never finish a rewrite.
	const rewrite_step = 500;
}

global write_commit: hook(changes: Commit);

function commit()
	{
	local changes = Commit();

	hook saving(changes);
	hook write_commit(changes);
	hook saved();
	}

@if ( Muster::Runtime::is_manager )
hook Muster::Runtime::flush()
	{
	if ( is_kept || Muster::Runtime::clustered )
		commit();
	}

# With no store, this only empties the lists of what has changed.
hook Muster::Runtime::each_second()
	{
	if ( ! is_kept )
		commit();
	}

hook Muster::Runtime::stop_delivery() &priority=4
	{
	commit();
	}

# The loss check has had its say by now.
hook Muster::Runtime::stop_delivery() &priority=-6
	{
	commit();
	}
@endif
