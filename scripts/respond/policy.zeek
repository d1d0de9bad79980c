##! On the manager: decides whom to block, and for how long.

@load ./blocks
@load ./recorded

module Muster::Respond;

# By open incident: the last reason for not blocking, which is logged once.
global refusals: table[string] of string &default="";

# When the blocks of the last minute began.
global recent_blocks: vector of time;

# An active source's block is saved, and given to the firewall again, this often at most.
const extension_interval = 3sec;

# No block is placed before NetControl's plugins and the exemptions are there.
global netcontrol_ready = F;
global is_ready = F;
global early_incidents: table[string] of Muster::IncidentInfo;

function unblocked_key(incident: string): string
	{
	return "Muster/unblocked/" + incident;
	}

function prefix_of(src: addr): subnet
	{
	return mask_addr(src, |src| == 32 ? 32 : 64);
	}

function limit_reached(): string
	{
	while ( |recent_blocks| > 0 && network_time() - recent_blocks[0] >= 1min )
		recent_blocks = recent_blocks[1:];

	return |recent_blocks| >= Muster::max_blocks_per_minute ? "rate-limit" :
	    |blocks| >= Muster::max_blocks ? "table-full" : "";
	}

function duration_after(earlier: count): interval
	{
	local grown = Muster::block_duration * pow(max_double(Muster::block_growth,
	    1.0), min_count(earlier, 64));

	return max_interval(min_interval(grown, Muster::max_block_duration),
	    Muster::block_duration);
	}

function extend_block(block: Block, answered: bool)
	{
	local until = network_time() + block$duration;

	if ( until > block$until )
		block$until = until;

	if ( network_time() - block$extended < extension_interval )
		return;

	block$extended = network_time();
	save_block(block);

	# A blocked source should get no answers.
	if ( answered )
		place_again(block$prefix);
	}

function refusal_of(incident: Muster::IncidentInfo, prefix: subnet): string
	{
	if ( Muster::State::get(unblocked_key(incident$id), bool)$valid )
		return "unblocked";

	local protection = protection_of(prefix);

	return protection != "" ? protection : limit_reached();
	}

function block_source(incident: Muster::IncidentInfo, from_file: bool,
    answered: bool)
	{
	local prefix = prefix_of(incident$src);
	local refusal = ! is_dry_run() && is_recorded(incident, from_file) ? "recorded" : "";

	if ( refusal == "" && ! is_ready )
		{
		early_incidents[incident$id] = incident;
		return;
		}

	if ( refusal == "" && prefix in blocks )
		{
		extend_block(blocks[prefix], answered);
		return;
		}

	if ( refusal == "" )
		refusal = refusal_of(incident, prefix);

	if ( refusal == "" )
		{
		local earlier = earlier_blocks(prefix);

		recent_blocks += network_time();
		place_block(Block($prefix=prefix, $src=incident$src, $incident=incident$id,
		    $since=network_time(),
		    $until=network_time() + duration_after(earlier),
		    $duration=duration_after(earlier), $earlier=earlier,
		    $dry_run=is_dry_run()), "block");
		}
	else if ( refusal != refusals[incident$id] )
		write_row(Muster::BlockInfo($ts=network_time(), $incident=incident$id,
		    $src=incident$src, $prefix=prefix, $action="refuse",
		    $reason=refusal));

	refusals[incident$id] = refusal;
	}

# A request can be forged blindly too; one that was answered came over a real connection.
function is_grounds_for_block(alarm: Muster::Alarm): bool
	{
	return alarm$note != Muster::Sensitive_URL
	    || ( alarm?$status && ( ! alarm?$severity || alarm$severity != "low" ) );
	}

hook Muster::alarm_received(info: Muster::IncidentInfo, alarm: Muster::Alarm,
    n: count)
	{
	if ( info$note in Muster::block_notes && is_grounds_for_block(alarm) )
		block_source(info, alarm?$from_file, alarm?$status);
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( info$note in Muster::block_notes && activity$probes > 0 )
		block_source(info, F, F);
	}

event Muster::incident_logged(info: Muster::IncidentInfo)
	{
	if ( info$state != "closed" )
		return;

	delete refusals[info$id];
	delete early_incidents[info$id];
	Muster::State::erase(unblocked_key(info$id));
	}

function start_if_ready()
	{
	if ( is_ready
	    || ! ( netcontrol_ready || is_dry_run() )
	    || Muster::Files::active$version == 0 )
		return;

	is_ready = T;

	if ( ! is_dry_run() )
		restore_blocks();

	for ( _, incident in early_incidents )
		block_source(incident, F, F);

	early_incidents = table();
	}

event NetControl::init_done()
	{
	netcontrol_ready = T;
	start_if_ready();
	}

hook Muster::Files::activated(contents: Muster::Files::Contents) &priority=-5
	{
	start_if_ready();
	}

# Another plugin may never finish starting.
event Muster::Respond::netcontrol_overdue()
	{
	netcontrol_ready = T;
	start_if_ready();
	}

event zeek_init()
	{
	schedule 10sec { Muster::Respond::netcontrol_overdue() };
	}
