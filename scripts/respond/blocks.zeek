##! On the manager: the blocks that are wanted, from their start to their end, and each
##! source's history of them. Both are kept in the state store.

@load ./commands
@load ./netcontrol
@load ./protection

module Muster::Respond;

# By prefix, as text: a table of subnets would find a wider one too.
global blocks: table[string] of Block;

# Runs when the blocks of the last run are known, as far as they ever will be for now.
global blocks_restored: hook();

global blocks_reviewed = Muster::Runtime::time_zero;
global blocks_refreshed = Muster::Runtime::time_zero;
global protections_reviewed = Muster::Runtime::time_zero;
const least_margin = 2sec;
const block_keys = "Muster/block/";

global block_gauge = Telemetry::register_gauge_family(Telemetry::MetricOpts(
    $prefix="zeek", $name="muster_blocks", $unit="", $label_names=vector(
    "state"), $help_text="Blocks, by their state in zeekctl muster.blocks"));

function state_of(block: Block): string
	{
	return block$dry_run ? "dry-run" : block$confirmed_until >
	    Muster::Runtime::timestamp() ? "blocked" : "block-pending";
	}

hook Telemetry::sync()
	{
	local totals = table(["blocked"] = 0, ["block-pending"] = 0, ["unblock-pending"] =
	    0, ["dry-run"] = 0);

	for ( _, block in blocks )
		++totals[state_of(block)];

	for ( _, change in changes )
		if ( change$lifts )
			++totals["unblock-pending"];

	for ( state, total in totals )
		Telemetry::gauge_family_set(block_gauge, vector(state), total);

	Telemetry::counter_family_inc(failure_total, vector(), 0.0);
	}

function log_block(block: Block, action: string, reason: string)
	{
	local row = Muster::BlockInfo($ts=Muster::Runtime::timestamp(),
	    $incident=block$incident, $src=block$src, $prefix=block$prefix,
	    $action=action, $until=block$until);

	if ( block?$who )
		row$who = block$who;

	if ( block?$why )
		row$why = block$why;

	if ( block$dry_run && action != "end" )
		{
		row$action = "dry-run";
		row$reason = action;
		}
	else if ( reason != "" )
		row$reason = reason;

	Muster::Runtime::write_log(Muster::BLOCK_LOG, row);
	}

# A dry run has a history of its own, so that it lengthens no real block.
function history_key(prefix: subnet, dry_run: bool): string
	{
	return cat(dry_run ? "Muster/dry-runs/" : "Muster/blocks-had/", prefix);
	}

function earlier_blocks(prefix: subnet): count
	{
	return Muster::State::get_or(history_key(prefix, is_dry_run()), count, 0) as
	    count;
	}

function save_block(block: Block)
	{
	if ( ! block$dry_run )
		Muster::State::put(cat(block_keys, block$prefix), block, block$until -
		    Muster::Runtime::timestamp() +
		    Muster::block_history_timeout);
	}

function tell_firewalls(block: Block, lifts: bool, is_repeat: bool)
	{
	if ( ! block$dry_run )
		for ( _, firewall in firewalls() )
			queue_change(Change($block=block, $firewall=firewall, $lifts=lifts,
			    $is_repeat=is_repeat));
	}

function place_block(block: Block, action: string)
	{
	blocks[cat(block$prefix)] = block;
	block$placed_until = block$until;
	block$block_command = by_commands();
	block$unblock_command = encode_base64(Muster::unblock_command);
	save_block(block);
	tell_firewalls(block, F, action == "restore" && state_of(block) == "blocked");
	log_block(block, action, "");
	}

function end_block(block: Block, reason: string)
	{
	delete blocks[cat(block$prefix)];
	Muster::State::erase(cat(block_keys, block$prefix));
	log_block(block, "end", reason);
	tell_firewalls(block, T, F);

	# A block that was lifted early may have been a mistake.
	if ( reason == "expired" && block$incident != "" )
		Muster::State::put(history_key(block$prefix, block$dry_run), block$earlier + 1,
		    Muster::block_history_timeout);
	}

hook changed(change: Change)
	{
	local prefix = cat(change$block$prefix);

	if ( prefix !in blocks )
		return;

	local block = blocks[prefix];

	# The commands have changed, and the old ones may reach the same firewall.
	if ( change$lifts )
		{
		tell_firewalls(block, F, F);
		return;
		}

	for ( _, firewall in firewalls() )
		if ( [prefix, firewall] in changes )
			return;

	block$confirmed_until = block$placed_until;
	save_block(block);
	}

hook rule_gone(prefix: string)
	{
	if ( prefix in blocks )
		tell_firewalls(blocks[prefix], F, T);
	}

# Empty if there is none.
function reason_against(prefix: subnet, src: addr, grounds: table[string] of
    Muster::Files::Finding): string
	{
	local protection = is_wide(prefix) ? protection_within(prefix) : protection_of(
	    src);

	return protection == "" && are_exempt(src, grounds) ? "exempt" : protection;
	}

# After a dry run, the source's next alarm blocks it in earnest.
function review_block(block: Block, now: time, check_protection: bool)
	{
	local margin = max_interval(min_interval(block$duration / 4, 1min),
	    least_margin);
	local reason = now >= block$until ? "expired" : block$dry_run && ! is_dry_run() ?
	    "dry-run-over" : check_protection ? reason_against(block$prefix,
	    block$src, block$grounds) : "";

	if ( reason != "" )
		end_block(block, reason);
	else if ( block$dry_run == is_dry_run()
	    && block$placed_until - now < margin
	    && block$until > block$placed_until )
		place_block(block, "renew");
	}

# Wider blocks, of operators. A firewall may refuse entries that overlap.
function cover_of(prefix: subnet): string
	{
	local width = subnet_width(prefix);

	while ( width > 8 )
		if ( cat(mask_addr(subnet_to_addr(prefix), --width)) in blocks )
			return cat(mask_addr(subnet_to_addr(prefix), width));

	return "";
	}

function all_blocks(): vector of Block
	{
	return table_values(blocks) as vector of Block;
	}

hook Muster::Runtime::tick()
	{
	local now = Muster::Runtime::timestamp();

	if ( |blocks| == 0 || now - blocks_reviewed < 1sec || zeek_is_terminating() )
		return;

	local check_protection = now - protections_reviewed >= 10sec;

	blocks_reviewed = now;

	if ( check_protection )
		protections_reviewed = now;

	for ( _, block in all_blocks() )
		review_block(block, now, check_protection);

	if ( now - blocks_refreshed < Muster::block_refresh_interval )
		return;

	blocks_refreshed = now;

	for ( _, block in blocks )
		if ( now - block$since >= Muster::block_refresh_interval / 2 )
			tell_firewalls(block, F, T);
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	protections_reviewed = Muster::Runtime::time_zero;
	}

function restore_block(block: Block)
	{
	if ( block?$block_command && block$block_command != by_commands() )
		{
		if ( block$block_command != by_plugins
		    && block$confirmed_until > Muster::Runtime::time_zero )
			queue_change(Change($block=copy(block), $firewall=block$block_command,
			    $lifts=T));

		block$confirmed_until = Muster::Runtime::time_zero;
		}

	local reason = Muster::Runtime::timestamp() >= block$until ? "expired" :
	    ! block?$who && is_wide(block$prefix) ? "too-wide" : reason_against(
	    block$prefix, block$src, block$grounds);

	if ( reason != "" )
		end_block(block, reason);
	else
		place_block(block, "restore");
	}

function restore_unblock(change: Change)
	{
	if ( change$firewall == by_plugins ? ! uses_plugins : change$firewall ==
	    by_list && ! has_list() )
		{
		drop_change(change);
		return;
		}

	queue_change(Change($block=change$block, $firewall=change$firewall, $lifts=T));

	# New commands may be the mend for those that failed.
	if ( change$firewall != by_commands() && change$firewall !in back_ends )
		tell_firewalls(change$block, T, T);
	}

# What has been blocked or lifted since the start stays as it is.
function restore_blocks()
	{
	for ( _, saved in Muster::State::get_all(unblock_keys, Change) )
		if ( cat(( saved as Change )$block$prefix) !in blocks )
			restore_unblock(saved as Change);

	for ( prefix, saved in Muster::State::get_all(block_keys, Block) )
		if ( prefix !in blocks )
			restore_block(saved as Block);

	blocks_refreshed = Muster::Runtime::timestamp();
	hook blocks_restored();
	}

hook Muster::Runtime::stop_incidents()
	{
	for ( _, block in all_blocks() )
		if ( block$dry_run || is_last_run() )
			end_block(block, "shutdown");

	reconcile();
	}
