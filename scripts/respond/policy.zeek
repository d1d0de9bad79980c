##! On the manager: decides whom to block, and for how long.

@load ./blocks
@load ./recorded

module Muster::Respond;

# An open incident that has had an alarm of one of the block_notes.
type Offender: record {
	incident: string;
	src: addr;
	grounds: table[string] of Muster::Files::Finding &default=table();
	# The reasons for not blocking since its last block, each of which is logged once.
	refusals: set[string] &default=set();
};

global offenders: table[string] of Offender;
const max_grounds = 20;

# When the blocks of the last minute began.
global recent_blocks: vector of time;

# An active source's block is saved, and given to the firewall again, this often at most.
const extension_interval = 3sec;

# No block is placed before NetControl's plugins and the exemptions are known.
global netcontrol_ready = F;
global is_ready = F;

function unblocked_key(incident: string): string
	{
	return "Muster/unblocked/" + incident;
	}

# Empty if there is none.
function limit_reached(): string
	{
	while ( |recent_blocks| > 0
	    && Muster::Runtime::timestamp() - recent_blocks[0] >= 1min )
		recent_blocks[:1] = vector();

	return |blocks| >= Muster::max_blocks || |changes| >= 10 * Muster::max_blocks ?
	    "table-full" : |recent_blocks| >= Muster::max_blocks_per_minute ?
	    "rate-limit" : "";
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
	block$until = Muster::Runtime::later(block$until, Muster::Runtime::timestamp() +
	    block$duration);

	if ( Muster::Runtime::timestamp() - block$extended < extension_interval )
		return;

	block$extended = Muster::Runtime::timestamp();
	save_block(block);

	# A blocked source should get no answers.
	if ( answered )
		tell_firewalls(block, F, T);
	}

function refusal_of(offender: Offender, prefix: subnet): string
	{
	if ( Muster::State::get(unblocked_key(offender$incident), bool)$valid )
		return "unblocked";

	local reason = cover_of(prefix) != "" ? "covered" : reason_against(prefix,
	    offender$src, offender$grounds);

	return reason != "" ? reason : is_dry_run() || hook NetControl::rule_policy(
	    rule_for(prefix, Muster::block_duration)) ? limit_reached() :
	    "policy";
	}

function refuse(offender: Offender, reason: string)
	{
	if ( reason !in offender$refusals )
		Muster::Runtime::write_log(Muster::BLOCK_LOG, Muster::BlockInfo(
		    $ts=Muster::Runtime::timestamp(),
		    $incident=offender$incident, $src=offender$src,
		    $prefix=Muster::Runtime::source_prefix(offender$src),
		    $action="refuse", $reason=reason));

	add offender$refusals[reason];
	}

function block_source(offender: Offender)
	{
	local now = Muster::Runtime::timestamp();
	local prefix = Muster::Runtime::source_prefix(offender$src);
	local refusal = refusal_of(offender, prefix);

	if ( refusal != "" )
		{
		refuse(offender, refusal);
		return;
		}

	local earlier = earlier_blocks(prefix);

	offender$refusals = set();
	recent_blocks += now;
	place_block(Block($prefix=prefix, $src=offender$src,
	    $incident=offender$incident, $since=now,
	    $until=now + duration_after(earlier), $duration=duration_after(
	    earlier), $earlier=earlier, $dry_run=is_dry_run(), $grounds=copy(
	    offender$grounds)), "block");
	}

# Past the cap, only an exemption for all of a detector's alarms ends the block.
function add_grounds(grounds: table[string] of Muster::Files::Finding,
    alarm: Muster::Alarm, other_rules: vector of string)
	{
	local finding = Muster::Files::finding_of(alarm);

	if ( |grounds| >= max_grounds && cat(finding) !in grounds )
		finding = Muster::Files::finding_of(Muster::Alarm($note=alarm$note,
		    $src=alarm$src));

	grounds[cat(finding)] = finding;

	for ( _, rule in other_rules )
		{
		alarm = copy(alarm);
		alarm$rule = rule;
		add_grounds(grounds, alarm, vector());
		}
	}

# After the incident table, which gives the alarm its incident.
hook Muster::Delivery::alarms_arrived(alarm: Muster::Alarm, n: count,
    last: time, other_rules: vector of string) &priority=-5
	{
	if ( alarm$note !in Muster::block_notes )
		return;

	if ( alarm$incident !in offenders )
		offenders[alarm$incident] = Offender($incident=alarm$incident,
		    $src=alarm$src);

	local offender = offenders[alarm$incident];
	local prefix = cat(Muster::Runtime::source_prefix(alarm$src));
	local refusal = ! is_dry_run() && is_recorded(last, alarm?$from_file) ?
	    "recorded" : Muster::Gate::judge(alarm)$refusal;

	if ( refusal != "" )
		{
		if ( prefix !in blocks )
			refuse(offender, refusal);

		return;
		}

	add_grounds(offender$grounds, alarm, other_rules);

	if ( prefix in blocks )
		{
		# An operator's block has no grounds, and no exemption for a rule ends it.
		if ( |blocks[prefix]$grounds| > 0 )
			add_grounds(blocks[prefix]$grounds, alarm, other_rules);

		extend_block(blocks[prefix], alarm?$status);
		}
	else if ( is_ready )
		block_source(offender);
	}

# Probes prolong a block, or try again for one that an alarm has asked for. They begin none.
hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( activity$note !in Muster::block_notes
	    || activity$probes + activity$min_probes == 0
	    || ! is_ready
	    || ( ! is_dry_run() && is_recorded(info$last, F) ) )
		return;

	local prefix = cat(Muster::Runtime::source_prefix(info$src));

	if ( prefix in blocks )
		extend_block(blocks[prefix], F);
	else if ( info$id in offenders && |offenders[info$id]$grounds| > 0 )
		block_source(offenders[info$id]);
	}

event Muster::incident_logged(info: Muster::IncidentInfo)
	{
	if ( info$state != "closed" )
		return;

	delete offenders[info$id];
	Muster::State::erase(unblocked_key(info$id));
	}

hook Muster::State::restored()
	{
	if ( is_ready && ! reading_traces() )
		restore_blocks();
	}

function start_if_ready()
	{
	if ( is_ready || ! netcontrol_ready || Muster::Files::active$version == 0 )
		return;

	is_ready = T;

	if ( ! reading_traces() )
		restore_blocks();

	for ( _, offender in offenders )
		if ( |offender$grounds| > 0
		    && cat(Muster::Runtime::source_prefix(offender$src)) !in blocks )
			block_source(offender);
	}

# The plugins are known by now, and what is for one that is still starting stays pending.
event NetControl::init() &priority=-1000
	{
	netcontrol_ready = T;
	start_if_ready();
	}

hook Muster::Files::activated(contents: Muster::Files::Contents) &priority=-5
	{
	start_if_ready();
	}
