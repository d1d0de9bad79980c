##! On the manager: the changes that a firewall has yet to make, and the loop that hands them
##! out. One is pending until it has succeeded, and only the latest for a prefix counts.

@load ./main

module Muster::Respond;

type Block: record {
	prefix: subnet;
	src: addr;
	# Empty if an operator began it.
	incident: string;
	since: time;
	until: time;
	# How far each alarm moves the end.
	duration: interval;
	# The blocks that the source has had before.
	earlier: count;
	dry_run: bool;
	# What its alarms found. It ends when all of that is exempt.
	grounds: table[string] of Muster::Files::Finding &default=table();
	extended: time &default=Muster::Runtime::time_zero;
	who: string &optional;
	why: string &optional;
	# The end that the firewalls were asked for, and the one that they have taken.
	placed_until: time &default=Muster::Runtime::time_zero;
	confirmed_until: time &default=Muster::Runtime::time_zero;
	# The commands that it was placed with, in Base64, since JSON would change odd bytes.
	block_command: string &optional;
	unblock_command: string &optional;
};

type Change: record {
	block: Block;
	# A block command in Base64, *by_plugins* or *by_list*.
	firewall: string;
	lifts: bool;
	# The firewall should have it already.
	is_repeat: bool &default=F;
	failures: count &default=0;
	error: string &optional;
	due: time &default=Muster::Runtime::time_zero;
};

# By prefix and firewall.
global changes: table[string, string] of Change;

# A way to reach firewalls. It calls *finish_change* for each change that it has tried.
type BackEnd: record {
	apply: function(batch: vector of Change);
	busy_until: time &default=Muster::Runtime::time_zero;
};

# By the next three names.
global back_ends: table[string] of BackEnd;

const by_plugins = "";
const by_list = "-list";
const by_any_command = "-commands";
const unblock_keys = "Muster/unblock/";
const max_retry_delay = 1min;

# Runs when a change has succeeded.
global changed: hook(change: Change);

global failure_total = Telemetry::register_counter_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_block_failures", $unit="",
    $help_text="Attempts to block or unblock that failed"));

function is_dry_run(): bool
	{
	return Muster::block_dry_run
	    || Muster::log_only
	    || reading_traces()
	    || Muster::Runtime::is_guest();
	}

function has_commands(): bool
	{
	return Muster::block_command != "" && Muster::unblock_command != "";
	}

function has_list(): bool
	{
	return Muster::block_list_file != "";
	}

# With no other firewall, the lack of a plugin is a failure to report.
global uses_plugins = F;

# NetControl logs each plugin that is activated.
hook NetControl::log_policy(rec: NetControl::Info, id: Log::ID,
    filter: Log::Filter) &priority=1000
	{
	uses_plugins = uses_plugins || rec?$plugin;
	}

event zeek_init() &priority=1000
	{
	uses_plugins = ! has_commands() && ! has_list();

	if ( uses_plugins && Muster::block_command != Muster::unblock_command )
		Muster::Runtime::warn("Muster: set both Muster::block_command and Muster::unblock_command; nothing is blocked until then");
	}

function by_commands(): string
	{
	return encode_base64(Muster::block_command);
	}

function firewalls(): vector of string
	{
	local all: vector of string = has_commands() ? vector(by_commands()) :
	    vector();

	if ( has_list() )
		all += by_list;

	if ( uses_plugins )
		all += by_plugins;

	return all;
	}

function key_of(change: Change): string
	{
	return cat(unblock_keys, change$block$prefix, "/", fnv1a32(change$firewall));
	}

function queue_change(change: Change)
	{
	local prefix = cat(change$block$prefix);

	if ( change$is_repeat && [prefix, change$firewall] in changes )
		return;

	changes[prefix, change$firewall] = change;

	# A pending block needs no entry of its own, since all blocks are placed again at a start.
	if ( change$lifts )
		Muster::State::put(key_of(change), change, 3650days);
	else
		Muster::State::erase(key_of(change));
	}

function drop_change(change: Change)
	{
	delete changes[cat(change$block$prefix), change$firewall];
	Muster::State::erase(key_of(change));
	}

function log_change(change: Change, action: string, reason: string)
	{
	Muster::Runtime::write_log(Muster::BLOCK_LOG, Muster::BlockInfo(
	    $ts=Muster::Runtime::timestamp(), $incident=change$block$incident,
	    $src=change$block$src, $prefix=change$block$prefix, $action=action,
	    $reason=reason));
	}

function report_failures()
	{
	local failing: vector of Change = vector();

	for ( _, change in changes )
		if ( change?$error )
			failing += change;

	if ( |failing| > 0 )
		Muster::Delivery::report_fault(Notice::Info($note=Muster::Block_Failed,
		    $n=|failing|, $msg=fmt("for %s, %s. Muster goes on trying; zeekctl muster.blocks lists what is pending (%d failing now)",
		    failing[0]$block$prefix, failing[0]$error, |failing|)), 1hr);
	}

global failures_reported = Muster::Runtime::time_zero;

function fail_change(change: Change, error: string)
	{
	Telemetry::counter_family_inc(failure_total, vector());
	change$error = error;
	change$due = current_time() + min_interval(0.5sec * pow(1.5, min_count(
	    change$failures, 20)), max_retry_delay);

	if ( ++change$failures == 1 )
		log_change(change, "fail", error);

	# The next attempt may succeed before a second has passed.
	if ( current_time() - failures_reported > 1sec )
		{
		failures_reported = current_time();
		report_failures();
		}
	}

# *error* is empty if the attempt has succeeded.
function finish_change(change: Change, error: string)
	{
	local prefix = cat(change$block$prefix);

	if ( [prefix, change$firewall] !in changes
	    || ! same_object(changes[prefix, change$firewall], change) )
		return;

	if ( error != "" )
		{
		fail_change(change, error);
		return;
		}

	drop_change(change);

	if ( change$failures > 0 )
		log_change(change, "recover", change$lifts ? "unblock" : "block");

	hook changed(change);
	}

# Unblocks go first, then new blocks, then further attempts, and repeats last.
function due_changes(kind: string): vector of Change
	{
	local due: vector of Change = vector();
	local ranks: vector of count = vector();

	for ( _, change in changes )
		if ( ( zeek_is_terminating() ? change$lifts || kind == by_list : change$due <=
		    current_time() )
		    && kind == ( change$firewall in back_ends ? change$firewall : by_any_command ) )
			{
			due += change;
			ranks += change$failures > 0 ? double_to_count(|change$due|) : change$lifts ? 0 :
			    change$is_repeat ? 0xffffffffff : 1;
			}

	return due[order(ranks)];
	}

function reconcile()
	{
	for ( kind, back_end in back_ends )
		if ( ! is_dry_run()
		    && ( current_time() > back_end$busy_until || zeek_is_terminating() ) )
			{
			local batch = due_changes(kind);

			if ( |batch| > 0 )
				back_end$apply(batch);
			}
	}

# After the commit, so that no firewall has a block that the store lacks.
hook Muster::Runtime::flush() &priority=-5
	{
	if ( |changes| > 0 && ! zeek_is_terminating() )
		reconcile();
	}

# A firewall that the site no longer uses has ended the block by itself, if it ever will.
hook Muster::Runtime::each_second()
	{
	for ( _, change in table_values(changes) as vector of Change )
		if ( change$lifts
		    && change$failures > 0
		    && current_time() > change$block$until + ( change$firewall == by_commands() || change$firewall == by_plugins ? Muster::block_history_timeout : 0sec ) )
			{
			drop_change(change);
			log_change(change, "fail", "the unblock is given up");
			}

	report_failures();
	}
