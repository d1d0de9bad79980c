##! zeekctl muster.blocks, muster.block and muster.unblock

@load ../control
@load ./policy

module Muster::Respond;

redef record Muster::Control::Reply += {
	blocks: vector of Block &optional;
};

const protections = table(["never-block"] =
    "is in Muster::never_block; take it out of there first", ["exempt"] =
    "has an exemption; take that out of its file first", ["local"] =
    "is a local address; set Muster::block_local_sources to block those");

function block_by_request(request: Muster::Control::Request,
    reply: Muster::Control::Reply)
	{
	local src = subnet_to_addr(request$prefix);
	local prefix = prefix_of(src);
	local duration = request?$duration ? request$duration : Muster::block_duration;

	if ( protection_of(prefix) != "" )
		reply$error = fmt("%s %s", prefix, protections[protection_of(prefix)]);
	else if ( prefix !in blocks && |blocks| >= Muster::max_blocks )
		reply$error = fmt("there are %d blocks already; lift one, or raise Muster::max_blocks",
		    |blocks|);
	else
		{
		# The source's alarms extend it as they would any block.
		place_block(Block($prefix=prefix, $src=src,
		    $incident=prefix in blocks ? blocks[prefix]$incident : "",
		    $since=network_time(), $until=network_time() + duration,
		    $duration=min_interval(duration, Muster::block_duration),
		    $earlier=earlier_blocks(prefix), $dry_run=is_dry_run(),
		    $who=request$who, $why=request$why), "block");

		if ( prefix in blocks )
			reply$blocks = vector(blocks[prefix]);
		else
			reply$error = "no NetControl plugin took the rule; set Muster::block_command and Muster::unblock_command";
		}
	}

function unblock_by_request(request: Muster::Control::Request,
    reply: Muster::Control::Reply)
	{
	local range = request?$prefix ? request$prefix : [::]/0;

	reply$blocks = vector();

	for ( _, block in all_blocks() )
		if ( block$src in range || subnet_to_addr(range) in block$prefix )
			{
			block$who = request$who;
			block$why = request$why;
			reply$blocks += block;
			end_block(block, "unblocked");
			}

	local lifted: set[subnet];

	for ( _, block in reply$blocks )
		add lifted[block$prefix];

	for ( _, info in Muster::Incidents::open_incidents([::]/0) )
		if ( info$src in lifted )
			Muster::State::put(unblocked_key(info$id), T, 3650days);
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
	else
		reply$blocks = all_blocks();

	break;
	}
