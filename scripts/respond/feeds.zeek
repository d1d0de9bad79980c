##! On the manager: follows Muster::block_feeds, and gives the firewall their entries as one list,
##! without those that touch a protected address.

@load ./policy

module Muster::Respond;

type Entry: record {
	prefix: subnet;
	place: string;
};

# Those of the active files, and of the version that is being parsed.
global entries: vector of Entry;
global coming_entries: vector of Entry;

# One pass over the entries. It first goes through the protected networks, since an entry may hold one.
type Review: record {
	protected: vector of subnet;
	done: count &default=0;
	lines: vector of string &default=vector();
	skipped: set[string] &default=set();
	# Each prefix of 8 bits or more that holds a protected network, with the protection.
	holders: table[string] of string &default=table();
};

global review = Review($protected=vector());
global logged_skips: set[string];

# What the firewall is to have, once the feeds have been read.
global feed_text = "";
global has_read_feeds = F;

global feed_due = Muster::Runtime::time_zero;
global is_feeding = F;

const feed_file = ( Muster::state_dir == "" ? "." : Muster::state_dir ) +
    "/muster-feed.txt";

# The nodes talk over these.
global own_networks = set(127.0.0.0/8, [::1]/128, [fe80::]/10);

function parse_entry(row: Muster::Files::Row, contents: Muster::Files::Contents)
	{
	local words = split_string_n(lstrip(row$cells["line"], " \t\""),
	    /[ \t]*[;#].*|[ \t,\"]+/, F, 3);
	local prefix = Muster::Files::prefix_in(words[0]);

	if ( words[0] == "" )
		return;

	# A range would be read as its first address, and a lost digit as a wider prefix.
	if ( |prefix| == 0
	    || Muster::Files::has_host_bits(words[0])
	    || ( |words| > 1 && words[1] == /-|[0-9a-fA-F]*[.:][0-9a-fA-F]*[.:][0-9a-fA-F.:\/]*/ ) )
		Muster::Files::warn(row$place, "is left out; begin each line with one address, or a prefix like 192.0.2.0/24");
	else if ( |coming_entries| <= Muster::max_feed_entries )
		coming_entries += Entry($prefix=prefix[0], $place=row$place);
	}

hook Muster::Files::parsed(contents: Muster::Files::Contents)
	{
	if ( |coming_entries| > Muster::max_feed_entries )
		Muster::Files::warn(coming_entries[-1]$place, "from here on the feeds are left out; raise Muster::max_feed_entries");

	entries = coming_entries[:Muster::max_feed_entries];
	coming_entries = vector();
	}

function mark_holders(network: subnet)
	{
	local protection = protection_of(subnet_to_addr(network));
	local width = subnet_width(network) + 1;

	while ( --width >= 8
	    && ( protection != "" || network in Site::local_nets || network in own_networks ) )
		review$holders[cat(mask_addr(subnet_to_addr(network), width))] = protection == "" ?
		    "local" : protection;
	}

function review_entry(entry: Entry)
	{
	local name = cat(entry$prefix);
	local start = subnet_to_addr(entry$prefix);
	local reason = subnet_width(entry$prefix) < ( is_v4_addr(start) ? 8 : 16 ) ?
	    "too-wide" : name in review$holders ? review$holders[name] : start in
	    Site::local_nets || start in own_networks ? "local" : protection_of(
	    start);

	if ( reason == "" )
		review$lines += name + "\n";
	else if ( name !in review$skipped )
		{
		add review$skipped[name];

		if ( name !in logged_skips )
			Muster::Runtime::write_log(Muster::BLOCK_LOG, Muster::BlockInfo(
			    $ts=Muster::Runtime::timestamp(), $incident="",
			    $src=start, $prefix=entry$prefix, $action="refuse",
			    $reason=reason, $who="feed", $why=entry$place));
		}
	}

function review_some(): bool
	{
	local place = ++review$done - 1;

	if ( place < |review$protected| )
		mark_holders(review$protected[place]);
	else if ( place - |review$protected| < |entries| )
		review_entry(entries[place - |review$protected|]);
	else
		{
		logged_skips = review$skipped;
		feed_text = join_string_vec(review$lines, "");
		has_read_feeds = T;
		feed_due = Muster::Runtime::time_zero;
		return F;
		}

	return T;
	}

# A pass that is under way starts again.
function begin_review()
	{
	review = Review($protected=|entries| == 0 ? vector() : ( Muster::never_block |
	    Muster::trusted_proxies | Site::local_nets | own_networks |
	    Muster::Files::exempt_sources() ) as vector of subnet);

	if ( Muster::Files::active$version > 0 )
		Muster::Runtime::in_slices("feeds", review_some);
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	begin_review();
	}

function report_feeds(error: string)
	{
	Muster::Delivery::report_fault(Notice::Info($note=Muster::Block_Failed,
	    $sub="feeds", $msg=fmt("Muster::block_feeds has not reached the firewall (%s). Muster goes on trying",
	    error)), 1hr);
	}

# The script ends with 75 if it has more to do.
function finish_feeding(said: vector of string)
	{
	is_feeding = F;

	if ( said[-1] != "0" )
		feed_due = current_time() + ( said[-1] == "75" ? 0sec : 10sec );

	if ( said[-1] != /0|75/ )
		report_feeds(escape_string(said[0][:200]));
	}

# The file is left from an earlier run if the firewall may still have entries.
hook Muster::Runtime::each_second()
	{
	if ( current_time() < feed_due
	    || is_feeding
	    || ! has_read_feeds
	    || ! has_commands()
	    || is_dry_run()
	    || zeek_is_terminating()
	    || ( feed_text == "" && file_size(feed_file) < 0 ) )
		return;

	local command = Exec::Command($cmd=fmt(
	    "timeout -k 1 50 sh %s %s %s %s %s 2>&1; echo $?", safe_shell_quote(@DIR
	    + "/feed-block"), safe_shell_quote(feed_file), safe_shell_quote(batch_command()), safe_shell_quote(Muster::block_command), safe_shell_quote(Muster::unblock_command)));

	feed_due = current_time() + min_interval(Muster::block_refresh_interval, 1hr);
	is_feeding = T;

	if ( ! Muster::Runtime::replace_file(feed_file, feed_text) )
		finish_feeding(vector(feed_file + " cannot be written"));
	else
		when [command] ( local result = Exec::run(command) )
			{
			finish_feeding(result?$stdout ? result$stdout : vector(
			    "the shell did not run"));
			}
	}

event zeek_init()
	{
	for ( _, node in Cluster::nodes )
		add own_networks[addr_to_subnet(node$ip)];

	Muster::Files::register(Muster::Files::Format(
	    $paths_option="Muster::block_feeds", $columns=vector(),
	    $required_columns=set(), $parse=parse_entry, $json_column="line"));
	Muster::Runtime::follow_options(vector("Muster::never_block",
	    "Muster::trusted_proxies", "Site::local_nets",
	    "Muster::block_dry_run"), begin_review);
	}
