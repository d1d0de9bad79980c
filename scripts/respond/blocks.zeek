##! On the manager: decides whom to block, and renews a block while its source
##! stays active.

@load ./recorded

module Muster::Respond;

type Block: record {
	info: Muster::BlockInfo;
	# Empty while NetControl has no rule for it.
	rule_id: string &default="";
	ends: time;
	due_until: time;
};

global blocks: table[subnet] of Block;

# By open incident: the last reason for not blocking, which is logged once.
global refusals: table[string] of string &default="";

# When the blocks of the last minute began.
global recent_blocks: vector of time;

function log_block(info: Muster::BlockInfo, action: string, reason: string
    &default="")
	{
	local row = copy(info);

	row$ts = network_time();
	row$action = action;

	if ( reason != "" )
		row$reason = reason;

	Log::write(Muster::BLOCK_LOG, row);
	}

function overlaps(prefix: subnet, networks: set[subnet]): bool
	{
	for ( network in networks )
		if ( subnet_to_addr(network) in prefix || subnet_to_addr(prefix) in network )
			return T;

	return F;
	}

function protection_of(prefix: subnet): string
	{
	if ( overlaps(prefix, Muster::never_block) )
		return "never-block";

	if ( Muster::Files::is_exempt_from_blocks(prefix) )
		return "exempt";

	return ! Muster::block_local_sources && overlaps(prefix, Site::local_nets) ?
	    "local" : "";
	}

function limit_reached(): string
	{
	while ( |recent_blocks| > 0 && network_time() - recent_blocks[0] >= 1min )
		recent_blocks = recent_blocks[1:];

	return |recent_blocks| >= Muster::max_blocks_per_minute ? "rate-limit" :
	    |blocks| >= Muster::max_blocks ? "table-full" : "";
	}

function is_dry_run(): bool
	{
	return Muster::block_dry_run || Muster::log_only || reading_traces();
	}

function place_rule(block: Block, action: string)
	{
	block$ends = block$due_until;
	block$info$until = block$ends;

	if ( is_dry_run() )
		{
		log_block(block$info, "dry-run", action);
		return;
		}

	# NetControl cannot extend a rule. It forgets this one without lifting the block.
	if ( block$rule_id != "" )
		NetControl::delete_rule(block$rule_id, "renewed");

	block$rule_id = NetControl::add_rule(NetControl::Rule($ty=NetControl::DROP,
	    $target=NetControl::FORWARD, $entity=NetControl::Entity(
	    $ty=NetControl::ADDRESS, $ip=block$info$prefix),
	    $expire=block$ends - network_time(), $location="Muster"));

	if ( block$rule_id == "" )
		log_block(block$info, "fail", "no NetControl plugin took the rule");
	else
		log_block(block$info, action);
	}

function block_source(incident: Muster::IncidentInfo, from_file: bool)
	{
	local prefix = mask_addr(incident$src, |incident$src| == 32 ? 32 : 64);
	local refusal = ! is_dry_run() && is_recorded(incident, from_file) ? "recorded" : "";

	if ( refusal == "" && prefix in blocks )
		{
		blocks[prefix]$due_until = network_time() + Muster::block_duration;
		return;
		}

	local info = Muster::BlockInfo($ts=network_time(), $incident=incident$id,
	    $src=incident$src, $prefix=prefix, $action="");

	if ( refusal == "" )
		refusal = protection_of(prefix);

	if ( refusal == "" )
		refusal = limit_reached();

	if ( refusal == "" )
		{
		recent_blocks += network_time();
		blocks[prefix] = Block($info=info, $ends=network_time(),
		    $due_until=network_time() + Muster::block_duration);
		place_rule(blocks[prefix], "block");
		}
	else if ( refusal != refusals[incident$id] )
		log_block(info, "refuse", refusal);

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
		block_source(info, alarm?$from_file);
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( info$note in Muster::block_notes && activity$probes > 0 )
		block_source(info, F);
	}

event Muster::incident_logged(info: Muster::IncidentInfo)
	{
	if ( info$state == "closed" )
		delete refusals[info$id];
	}

function is_current(r: NetControl::Rule): bool
	{
	return r$entity?$ip
	    && r$entity$ip in blocks
	    && blocks[r$entity$ip]$rule_id == r$id;
	}

event NetControl::rule_destroyed(r: NetControl::Rule)
	{
	if ( is_current(r) )
		blocks[r$entity$ip]$rule_id = "";
	}

event NetControl::rule_error(r: NetControl::Rule, p: NetControl::PluginState,
    msg: string)
	{
	if ( ! is_current(r) )
		return;

	# The source's next alarm tries again, within the rate limit.
	log_block(blocks[r$entity$ip]$info, "fail", msg);
	delete blocks[r$entity$ip];
	}

const least_margin = 1.5sec;

global blocks_reviewed = Muster::Runtime::time_zero;
global protections_reviewed = Muster::Runtime::time_zero;

hook Muster::Runtime::tick()
	{
	local now = network_time();

	if ( |blocks| == 0 || now - blocks_reviewed < 1sec || zeek_is_terminating() )
		return;

	local ended: vector of subnet = vector();
	local margin = max_interval(min_interval(Muster::block_duration / 4, 1min),
	    least_margin);
	local check_protections = now - protections_reviewed >= 10sec;

	blocks_reviewed = now;

	if ( check_protections )
		protections_reviewed = now;

	for ( prefix, block in blocks )
		{
		if ( check_protections && protection_of(prefix) != "" )
			{
			if ( block$rule_id != "" )
				NetControl::remove_rule(block$rule_id, "protected");

			log_block(block$info, "end", protection_of(prefix));
			ended += prefix;
			}
		else if ( block$ends - now < margin
		    && block$due_until > Muster::Runtime::later(block$ends, now) )
			place_rule(block, "renew");
		else if ( now >= block$ends && block$rule_id == "" )
			{
			log_block(block$info, "end", "expired");
			ended += prefix;
			}
		}

	for ( _, prefix in ended )
		delete blocks[prefix];
	}

hook Muster::Runtime::stop_incidents()
	{
	for ( _, block in blocks )
		log_block(block$info, "end", "shutdown");
	}
