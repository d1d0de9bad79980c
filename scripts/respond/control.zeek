##! zeekctl muster.blocks, muster.block and muster.unblock

@load ../core/control
@load ./policy

module Muster::Respond;

type Listed: record {
	block: Block;
	# "blocked", "block-pending", "unblock-pending" or "dry-run".
	state: string;
	# Why the latest attempt has failed.
	error: string &optional;
};

redef record Muster::Control::Reply += {
	blocks: vector of Listed &optional;
	is_dry_run: bool &optional;
	# Why some prefixes of a file are left out.
	skipped: vector of string &optional;
};

const protections = table(["never-block"] =
    "is in Muster::never_block; take it out of there first", ["trusted-proxy"] =
    "is in Muster::trusted_proxies, and a block would stop all its clients", [
    "exempt"] = "has an exemption; undo it with muster.unexempt, or take it out of its file", [
    "local"] =
    "is a local address; set Muster::block_local_sources to block those");

function is_meant(block: Block, request: Muster::Control::Request): bool
	{
	return ! request?$prefix
	    || block$src in request$prefix
	    || subnet_to_addr(request$prefix) in block$prefix
	    || Muster::Runtime::untranslated(block$src) in request$prefix;
	}

function listing(request: Muster::Control::Request): vector of Listed
	{
	local listed: table[string] of Listed;

	for ( prefix, block in blocks )
		if ( is_meant(block, request) )
			listed[prefix] = Listed($block=block, $state=state_of(block));

	for ( [prefix, firewall], change in changes )
		if ( is_meant(change$block, request) )
			{
			if ( prefix !in listed )
				listed[prefix] = Listed($block=change$block, $state="unblock-pending");

			if ( change?$error )
				listed[prefix]$error = change$error;
			}

	return table_values(listed) as vector of Listed;
	}

function prefix_for(asked: subnet): subnet
	{
	return is_wide(asked) ? asked : Muster::Runtime::source_prefix(subnet_to_addr(
	    asked));
	}

# Empty if it may be blocked.
function objection_to(prefix: subnet, duration: interval): string
	{
	local widest = Muster::widest_block * ( is_v4_subnet(prefix) ? 1 : 2 );
	local host = subnet_to_addr(prefix);

	if ( subnet_width(prefix) < widest )
		return fmt("%s is wider than /%d; split it, or lower Muster::widest_block",
		    prefix, widest);

	if ( protection_within(prefix) != "" )
		return fmt("%s %s", prefix, protections[protection_within(prefix)]);

	if ( is_wide(prefix)
	    && is_v6_subnet(prefix)
	    && subnet_width(Muster::Runtime::source_prefix(host)) == 128
	    && ( subnet_width(prefix) == 64 || host in Muster::translation_prefixes ) )
		return fmt("%s is shared by many hosts; name one address", prefix);

	if ( cover_of(prefix) != "" )
		return fmt("%s is within the block of %s", prefix, cover_of(prefix));

	return is_dry_run() || hook NetControl::rule_policy(rule_for(prefix, duration)) ? "" :
	    fmt("the site's NetControl::rule_policy refuses to block %s",
	    prefix);
	}

# The source's alarms extend it as they would any block.
function block_prefix(request: Muster::Control::Request, asked: subnet,
    duration: interval)
	{
	local now = Muster::Runtime::timestamp();
	local prefix = prefix_for(asked);

	if ( cover_of(prefix) != "" )
		return;

	if ( is_wide(prefix) )
		for ( _, block in all_blocks() )
			if ( block$prefix != prefix && block$src in prefix )
				end_block(block, "covered");

	place_block(Block($prefix=prefix, $src=subnet_to_addr(asked), $incident=cat(
	    prefix) in blocks ? blocks[cat(prefix)]$incident : "", $since=now,
	    $until=now + duration, $duration=min_interval(duration,
	    Muster::block_duration), $earlier=earlier_blocks(prefix),
	    $dry_run=is_dry_run(), $who=request$who, $why=request$why),
	    "block");
	}

function block_by_request(request: Muster::Control::Request,
    reply: Muster::Control::Reply)
	{
	local duration = request?$duration ? request$duration : Muster::block_duration;
	local allowed: vector of subnet = vector();
	local added: set[string];

	reply$skipped = vector();

	for ( _, each in request?$prefixes ? request$prefixes : vector(
	    request$prefix) )
		{
		local objection = objection_to(prefix_for(each), duration);

		if ( objection != "" )
			reply$skipped += objection;
		else
			allowed += each;

		if ( objection == "" && cat(prefix_for(each)) !in blocks )
			add added[cat(prefix_for(each))];
		}

	if ( |allowed| == 0 )
		reply$error = reply$skipped[0];
	else if ( |blocks| + |added| > Muster::max_blocks )
		reply$error = fmt("that would make %d blocks, and Muster::max_blocks is %d; raise it, or put a long list in Muster::block_feeds",
		    |blocks| + |added|, Muster::max_blocks);
	else
		for ( _, each in allowed )
			block_prefix(request, each, duration);
	}

# The reply lists what it has ended, and what was waiting to be lifted.
function unblock_by_request(request: Muster::Control::Request,
    reply: Muster::Control::Reply)
	{
	for ( _, change in changes )
		if ( change$lifts && is_meant(change$block, request) )
			{
			change$due = Muster::Runtime::time_zero;
			delete change$error;
			}

	reply$blocks = listing(request);

	for ( _, block in all_blocks() )
		if ( is_meant(block, request) )
			{
			block$who = request$who;
			block$why = request$why;
			end_block(block, "unblocked");

			for ( _, info in Muster::Incidents::open_incidents(addr_to_subnet(
			    block$src)) )
				Muster::State::put(unblocked_key(info$id), T, 3650days);
			}
	}

hook Muster::Control::handle(request: Muster::Control::Request,
    reply: Muster::Control::Reply)
	{
	if ( request$command !in set("blocks", "block", "unblock") )
		return;

	if ( ! is_ready )
		reply$error = "the manager is still starting; try again in a few seconds";
	else if ( request$command == "block" )
		block_by_request(request, reply);
	else if ( request$command == "unblock" )
		unblock_by_request(request, reply);

	if ( ! reply?$blocks )
		reply$blocks = listing(request);

	reply$is_dry_run = is_dry_run();
	break;
	}

# The exemption would end the whole block.
hook Muster::Control::handle(request: Muster::Control::Request,
    reply: Muster::Control::Reply) &priority=5
	{
	local cover = request$command == "exempt" ? cover_of(prefix_for(
	    request$prefix)) : "";

	if ( cover == "" )
		return;

	reply$error = fmt("%s is within the block of %s, all of which would end; lift that first with muster.unblock",
	    request$prefix, cover);
	break;
	}
