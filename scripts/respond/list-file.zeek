##! On the manager: keeps the active blocks in a file, for firewalls that pull a list.

@load ./blocks

module Muster::Respond;

function write_list()
	{
	local lines: vector of string = vector();
	local path = Muster::block_list_file;

	for ( prefix, block in blocks )
		if ( ! block$dry_run )
			lines += prefix + "\n";

	# Some firewalls take an empty file for a failed download, and keep what they had.
	local text = |lines| == 0 ? "# No address is blocked.\n" : join_string_vec(
	    sort(lines, strcmp), "");
	local is_written = Muster::Runtime::replace_file(path, text);

	for ( _, change in due_changes(by_list) )
		finish_change(change, is_written ? "" : fmt(
		    "%s cannot be written; check its directory", path));
	}

hook Muster::Runtime::flush() &priority=-4
	{
	if ( |changes| > 0
	    && has_list()
	    && ! is_dry_run()
	    && |due_changes(by_list)| > 0 )
		write_list();
	}

hook Muster::Runtime::stop_incidents() &priority=-1
	{
	if ( has_list() && ! is_dry_run() && |changes| > 0 )
		write_list();
	}

# The last run's list stays while the store that has its blocks is only locked.
hook blocks_restored()
	{
	if ( has_list()
	    && ! is_dry_run()
	    && ( Muster::State::is_kept || Muster::state_dir == "" || file_size(Muster::block_list_file) < 0 ) )
		write_list();
	}
