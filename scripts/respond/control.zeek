##! zeekctl muster.blocks, muster.block and muster.unblock

@load ../control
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
};

const protections = table(["never-block"] =
    "is in Muster::never_block; take it out of there first", ["trusted-proxy"] =
    "is in Muster::trusted_proxies, and a block would stop all its clients", [
    "exempt"] = "has an exemption; take that out of its file first", ["local"] =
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

function block_by_request(request: Muster::Control::Request,
    reply: Muster::Control::Reply)
	{
	local now = Muster::Runtime::timestamp();
	local src = subnet_to_addr(request$prefix);
	local prefix = Muster::Runtime::source_prefix(src);
	local duration = request?$duration ? request$duration : Muster::block_duration;

	if ( protection_of(src) != "" )
		reply$error = fmt("%s %s", prefix, protections[protection_of(src)]);
	else if ( subnet_width(request$prefix) < subnet_width(prefix) )
		reply$error = fmt("%s is shared by many hosts; name one address",
		    request$prefix);
	else if ( cat(prefix) !in blocks && |blocks| >= Muster::max_blocks )
		reply$error = fmt("there are %d blocks already; lift one, or raise Muster::max_blocks",
		    |blocks|);
	else if ( ! is_dry_run()
	    && ! hook NetControl::rule_policy(rule_for(prefix, duration)) )
		reply$error = fmt("the site's NetControl::rule_policy refuses to block %s",
		    prefix);
	else
		# The source's alarms extend it as they would any block.
		place_block(Block($prefix=prefix, $src=src, $incident=cat(
		    prefix) in blocks ? blocks[cat(prefix)]$incident : "",
		    $since=now, $until=now + duration, $duration=min_interval(
		    duration, Muster::block_duration), $earlier=earlier_blocks(
		    prefix), $dry_run=is_dry_run(), $who=request$who,
		    $why=request$why), "block");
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
