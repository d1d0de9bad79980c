##! On the manager: the blocks, from their start to their end, and each source's
##! history of them. Both are kept in the state store.

@load ./protection
@load ./rows
@load ./rules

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
	# An earlier run placed it, so the firewall may have it although a command fails.
	is_restored: bool &default=F;
	extended: time &default=Muster::Runtime::time_zero;
	who: string &optional;
	why: string &optional;
	# The end that the firewall was given.
	placed_until: time &default=Muster::Runtime::time_zero;
};

global blocks: table[subnet] of Block;

# A command that keeps failing is logged this often.
global failed_lately: set[subnet] &create_expire=10min;

global blocks_reviewed = Muster::Runtime::time_zero;
global blocks_refreshed = Muster::Runtime::time_zero;
global protections_reviewed = Muster::Runtime::time_zero;
const least_margin = 2sec;
const block_keys = "Muster/block/";

function row_for(block: Block, action: string): Muster::BlockInfo
	{
	local row = Muster::BlockInfo($ts=network_time(), $incident=block$incident,
	    $src=block$src, $prefix=block$prefix, $action=action,
	    $until=block$until);

	if ( block?$who )
		row$who = block$who;

	if ( block?$why )
		row$why = block$why;

	return row;
	}

function log_block(block: Block, action: string, reason: string)
	{
	local row = row_for(block, action);

	if ( block$dry_run && action != "end" )
		{
		row$action = "dry-run";
		row$reason = action;
		}
	else if ( reason != "" )
		row$reason = reason;

	write_row(row);
	}

# A dry run has a history of its own, so that it lengthens no real block.
function history_key(prefix: subnet, dry_run: bool): string
	{
	return cat(dry_run ? "Muster/dry-runs/" : "Muster/blocks-had/", prefix);
	}

function earlier_blocks(prefix: subnet): count
	{
	local history = Muster::State::get(history_key(prefix, is_dry_run()), count);

	return history$valid ? history$v as count : 0;
	}

function save_block(block: Block)
	{
	if ( ! block$dry_run )
		Muster::State::put(cat(block_keys, block$prefix), block, block$until -
		    network_time() + Muster::block_history_timeout);
	}

function place_block(block: Block, action: string)
	{
	blocks[block$prefix] = block;
	block$placed_until = block$until;
	save_block(block);

	if ( ! block$dry_run )
		place(block$prefix, block$until, action == "restore");

	# It is gone again if no plugin took it.
	if ( block$prefix in blocks )
		log_block(block, action, "");
	}

function forget_block(block: Block)
	{
	# Zeek warns when a subnet that is not there is deleted.
	if ( block$prefix in blocks )
		delete blocks[block$prefix];

	Muster::State::erase(cat(block_keys, block$prefix));
	}

function end_block(block: Block, reason: string)
	{
	forget_block(block);
	log_block(block, "end", reason);

	if ( ! block$dry_run )
		lift(block$prefix, reason);

	# A block that was lifted early may have been a mistake.
	if ( reason == "expired" && block$incident != "" )
		Muster::State::put(history_key(block$prefix, block$dry_run), block$earlier + 1,
		    Muster::block_history_timeout);
	}

hook rule_failed(prefix: subnet, error: string, is_blocked: bool)
	{
	local is_given_up = ! is_blocked
	    && prefix in blocks
	    && ! blocks[prefix]$is_restored;

	if ( prefix !in failed_lately || is_given_up )
		write_row(Muster::BlockInfo($ts=network_time(),
		    $incident=prefix in blocks ? blocks[prefix]$incident : "",
		    $src=prefix in blocks ? blocks[prefix]$src : subnet_to_addr(
		    prefix), $prefix=prefix, $action="fail", $reason=error));

	if ( |failed_lately| == 0 )
		Muster::Runtime::warn(fmt("Muster: for %s, %s; see muster_block.log", prefix,
		    error));

	add failed_lately[prefix];

	# The source's next alarm tries again, within the rate limit.
	if ( is_given_up )
		{
		forget_block(blocks[prefix]);
		remove_rule(prefix, "failed");
		delete placed[prefix];
		}
	}

function review_block(block: Block, check_protection: bool)
	{
	local now = network_time();
	local margin = max_interval(min_interval(block$duration / 4, 1min),
	    least_margin);

	if ( check_protection && protection_of(block$prefix) != "" )
		end_block(block, protection_of(block$prefix));
	else if ( now >= block$until )
		end_block(block, "expired");
	else if ( block$dry_run != is_dry_run() )
		{
		# The source's next alarm then blocks it in earnest.
		if ( block$dry_run )
			end_block(block, "dry-run-over");
		}
	else if ( block$placed_until - now < margin
	    && block$until > block$placed_until )
		place_block(block, "renew");
	else
		review_rule(block$prefix);
	}

function all_blocks(): vector of Block
	{
	local all: vector of Block = vector();

	for ( _, block in blocks )
		all += block;

	return all;
	}

hook Muster::Runtime::tick()
	{
	local now = network_time();

	if ( |blocks| == 0 || now - blocks_reviewed < 1sec || zeek_is_terminating() )
		return;

	local check_protection = now - protections_reviewed >= 10sec;

	blocks_reviewed = now;

	if ( check_protection )
		protections_reviewed = now;

	for ( _, block in all_blocks() )
		review_block(block, check_protection);

	if ( now - blocks_refreshed < Muster::block_refresh_interval )
		return;

	blocks_refreshed = now;

	for ( prefix, block in blocks )
		if ( now - block$since >= Muster::block_refresh_interval / 2 )
			place_again(prefix);
	}

function restore_blocks()
	{
	for ( _, key in Muster::State::keys(block_keys) )
		{
		local saved = Muster::State::get(key, Block);

		if ( ! saved$valid )
			next;

		local block = saved$v as Block;

		if ( network_time() >= block$until )
			end_block(block, "expired");
		else if ( protection_of(block$prefix) != "" )
			end_block(block, protection_of(block$prefix));
		else
			{
			block$is_restored = T;
			place_block(block, "restore");
			}
		}

	blocks_refreshed = network_time();
	}

# With no store, or with Muster gone, no later manager would know of the blocks.
hook Muster::Runtime::stop_incidents()
	{
	for ( _, block in all_blocks() )
		if ( block$dry_run || ! Muster::State::is_kept || is_removed() )
			end_block(block, "shutdown");
	}
