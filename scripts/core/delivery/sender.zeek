##! On all nodes but the manager: batches alarms, and keeps them until they are
##! logged. A full backlog folds alarms into counts, and then sheds them.

@load ./batches

module Muster::Delivery;

# Activities cannot fold, so they may overfill the backlog by this much.
const activity_reserve = 100000;

global open_batch = Batch();
global open_alarms: Alarms;

# Places in the open batch's groups.
global open_groups: table[string] of count;

# By severity and evidence too, so that a harmless alarm does not hide a serious one.
global folds: table[Notice::Type, addr, string] of Group;
global folds_enqueued = 0;

# What the last run of this node held when it ended with no manager to tell.
global orphaned = 0;
global unheard_file = "";

function transmit_batch(topic: string, envelope: Muster::Link::Envelope,
    batch: any)
	{
	Cluster::publish(topic, batch_sent, envelope, batch as Batch);
	}

global to_manager = Muster::Link::open_outbox(Muster::Link::Outbox(
    $link="alarms", $peer=Muster::Runtime::manager, $transmit=transmit_batch));

function close_batch()
	{
	if ( open_batch$weight == 0 )
		return;

	if ( |open_alarms| > 0 )
		open_batch$rows = pack(open_alarms);

	open_batch$layout = alarm_layout;
	open_batch$alarms = |open_alarms|;
	open_batch$alarms_through = ledger$delivered + ledger$pending;
	open_batch$folded_through = folds_enqueued;
	Muster::Link::enqueue(to_manager, open_batch);
	open_batch = Batch();
	open_alarms = vector();
	open_groups = table();
	}

function batch_grew(weight: count)
	{
	backlog += weight;
	open_batch$weight += weight;

	if ( open_batch$weight >= batch_size )
		close_batch();
	}

function join_group(group: Group, alarm: Muster::Alarm)
	{
	++group$n;
	group$last = alarm$ts > group$last ? alarm$ts : group$last;

	if ( alarm?$rule
	    && ( ! group$first?$rule || alarm$rule != group$first$rule ) )
		add_rule(group$other_rules, alarm$rule);
	}

function grade_of(alarm: Muster::Alarm): string
	{
	return ( alarm?$severity ? alarm$severity : "" ) + ( alarm?$evidence ?
	    alarm$evidence : "" ) + ( alarm?$is_inferred ? "?" : "" );
	}

function fold(alarm: Muster::Alarm)
	{
	local key = Muster::Runtime::source_key(alarm$src);
	local grade = grade_of(alarm);

	if ( [alarm$note, key, grade] in folds )
		join_group(folds[alarm$note, key, grade], alarm);
	else if ( |folds| < Muster::max_folds )
		folds[alarm$note, key, grade] = Group($first=alarm, $n=1, $last=alarm$ts);
	else
		{
		++ledger$shed;
		return;
		}

	++ledger$folded;
	}

function enqueue_folds()
	{
	for ( _, group in folds )
		{
		open_batch$groups += group;
		folds_enqueued += group$n;
		batch_grew(1);
		}

	folds = table();
	}

hook alarm_raised(alarm: Muster::Alarm)
	{
	++ledger$raised;

	if ( ledger$pending >= Muster::max_backlog )
		{
		fold(alarm);
		return;
		}

	local kind = cat_sep(" ", "-", alarm$note, alarm$src, alarm?$dst ? alarm$dst :
	    [::], alarm?$p ? alarm$p : 0/unknown, alarm?$status ? alarm$status : 0,
	    grade_of(alarm));

	if ( kind in open_groups )
		join_group(open_batch$groups[open_groups[kind]], alarm);
	else
		{
		open_groups[kind] = |open_batch$groups|;
		open_batch$groups += Group($first=alarm, $n=1, $last=alarm$ts);
		}

	alarm$incident = cat(open_groups[kind]);
	++ledger$pending;
	open_alarms += alarm;
	batch_grew(1);
	}

hook activity_observed(activity: Muster::Activity)
	{
	if ( backlog < Muster::max_backlog + activity_reserve
	    || zeek_is_terminating() )
		{
		open_batch$activities += activity;
		batch_grew(1 + ( ( activity?$hosts ? |activity$hosts| : 0 ) + (
		    activity?$ports ? |activity$ports| : 0 ) ) / 8);
		}
	else if ( activity?$alarm )
		{
		++ledger$raised;
		++ledger$shed;
		}
	else
		Muster::Runtime::evictions["activities"] += 1;
	}

function batch_acked(acked: any)
	{
	local batch = acked as Batch;

	backlog -= batch$weight;
	ledger$pending -= batch$alarms;
	ledger$delivered += batch$alarms;

	# Here rather than on the tick, by which new alarms would have taken the room.
	if ( |folds| > 0 && Muster::backlog_has_room() )
		enqueue_folds();
	}

function batch_resent(batch: any)
	{
	ledger$resent += ( batch as Batch )$alarms;
	}

event zeek_init()
	{
	to_manager$on_ack = batch_acked;
	to_manager$on_resend = batch_resent;
	}

hook Muster::Runtime::flush()
	{
	if ( ! Muster::Link::is_backed_up(to_manager) )
		close_batch();
	}

hook reporting(report: Report)
	{
	report$unsettled += |folds|;
	report$orphaned = orphaned;
	}

# While the manager is away, only the next run can tell it what this one loses if it dies.
# A script can read a file's size at once, so that is the number.
function note_unheard(alarms: count)
	{
	if ( Muster::state_dir != ""
	    && alarms != max_double(file_size(unheard_file), 0)
	    && mkdir(Muster::state_dir) )
		Muster::Runtime::replace_file(unheard_file, alarms == 0 ? "" : string_fill(
		    alarms, "."));
	}

function send_report(stopping: bool)
	{
	local report = current_report();

	report$stopping = stopping;
	Cluster::publish(Cluster::node_topic(to_manager$peer), report_sent, report);
	}

hook Muster::Runtime::each_second()
	{
	send_report(F);
	note_unheard(current_time() - to_manager$heard > 3sec ? orphaned +
	    ledger$pending : 0);
	}

event zeek_init()
	{
	unheard_file = fmt("%s/unheard-%s", Muster::state_dir,
	    Muster::Runtime::this_node);
	orphaned = double_to_count(max_double(file_size(unheard_file), 0));
	}

hook Muster::Runtime::stop_delivery() &priority=5
	{
	enqueue_folds();
	close_batch();

	# Ahead of the last batches, so that the manager knows what to expect.
	send_report(T);
	}
