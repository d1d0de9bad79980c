##! On the manager: the back end that keeps the active blocks in a file, for firewalls that pull a list.

@load ./blocks

module Muster::Respond;

function write_list(batch: vector of Change)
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

	for ( _, change in batch )
		finish_change(change, is_written ? "" : fmt(
		    "%s cannot be written; check its directory", path));
	}

event zeek_init() &priority=1000
	{
	back_ends[by_list] = BackEnd($apply=write_list);
	}

# The last run's list stays while the store that has its blocks is only locked.
hook blocks_restored()
	{
	if ( has_list()
	    && ! is_dry_run()
	    && ( Muster::State::is_kept || Muster::state_dir == "" || file_size(Muster::block_list_file) < 0 ) )
		write_list(vector());
	}
