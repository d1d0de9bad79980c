##! On the manager: the back end that keeps the active blocks in a file, for firewalls that pull a list.

@load ./feeds

module Muster::Respond;

# What the file has of the feeds, or "unknown" if it must be written in any case.
global listed_feeds = "";
global has_written_list = F;

function write_list(batch: vector of Change)
	{
	local lines: vector of string = vector();
	local path = Muster::block_list_file;

	listed_feeds = "unknown";

	# The last run's list is better than one without its feeds.
	if ( ! has_read_feeds && |Muster::block_feeds| > 0 )
		return;

	for ( prefix, block in blocks )
		if ( ! block$dry_run )
			lines += prefix + "\n";

	# Some firewalls take an empty file for a failed download, and keep what they had.
	local text = |lines| == 0 && feed_text == "" ? "# No address is blocked.\n" :
	    join_string_vec(sort(lines, strcmp), "") + feed_text;
	local is_written = Muster::Runtime::replace_file(path, text);

	has_written_list = has_written_list || is_written;

	if ( is_written || feed_text == "" )
		listed_feeds = feed_text;
	else
		report_feeds(path + " cannot be written");

	for ( _, change in batch )
		finish_change(change, is_written ? "" : fmt(
		    "%s cannot be written; check its directory", path));
	}

event zeek_init() &priority=1000
	{
	back_ends[by_list] = BackEnd($apply=write_list);
	}

# The last run's list stays while the store that has its blocks is only locked.
hook Muster::Runtime::each_second()
	{
	if ( listed_feeds != feed_text
	    && has_list()
	    && is_ready
	    && ! is_dry_run()
	    && ( has_written_list || Muster::State::is_kept || Muster::state_dir == "" || file_size(Muster::block_list_file) < 0 ) )
		write_list(vector());
	}

hook blocks_restored()
	{
	listed_feeds = "unknown";
	}
