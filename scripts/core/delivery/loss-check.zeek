##! On the manager: checks each sender's ledger against what arrived, and raises
##! Alarms_Lost for the difference. A lost connection proves nothing, since the
##! node may come back and deliver.

@load ./relay
@load ./status

module Muster::Delivery;

# The manager's view of one run of one sender. Times are in the manager's
# heartbeats, so that a manager that was frozen blames nobody.
type Counters: record {
	report: Report;
	heard: count;
	closed: bool &default=F;
	received: count &default=0;
	folded: count &default=0;
	logged: count &default=0;
	lost_noticed: count &default=0;
	shed_noticed_at: time &default=Muster::Runtime::time_zero;
};

# For the last events of a run that has stopped, or that another has replaced.
const straggler_patience = 10sec;

const shed_notice_interval = 5min;
const shed_keys = "Muster/shed/";
const closed_run_memory = 1hr;

global runs: table[string] of Counters;
global node_heard: table[string] of count;
global disconnected: set[string];
global heartbeats = 0;

function shortfall(expected: count, arrived: count): count
	{
	return expected > arrived ? expected - arrived : 0;
	}

function notice_loss(node: string, alarms: count, cause: string)
	{
	Telemetry::counter_family_inc(lost_total, vector(), alarms);

	if ( alarms > 0 )
		raise_notice(Notice::Info($note=Muster::Alarms_Lost, $n=alarms, $sub=node,
		    $identifier=node, $msg=fmt("%d alarms from %s are lost%s",
		    alarms, node, cause)));
	}

function notice_shedding(run: Counters)
	{
	local row = run$report$ledger;

	local noticed = Muster::State::get_or(shed_keys + row$run, count, 0) as count;

	if ( row$shed <= noticed )
		return;

	notice_loss(row$node, row$shed - noticed, ": its backlog was full");
	Muster::State::put(shed_keys + row$run, row$shed, 30days);
	run$shed_noticed_at = current_time();
	}

# A node that stops cannot hear its last acks, so the manager writes its last row.
function write_last_row(run: Counters)
	{
	local row = run$report$ledger;
	local acked = min_count(shortfall(run$logged, row$delivered), row$pending);

	row$ts = Muster::Runtime::now();
	row$delivered += acked;
	row$pending -= acked;
	write_ledger(row);
	}

function close_run(run: Counters)
	{
	local report = run$report;
	local row = report$ledger;
	local lost = report$upcoming + shortfall(row$delivered + row$pending,
	    max_count(run$received, row$delivered));

	if ( report$unsettled > 0 )
		lost += shortfall(row$folded, run$folded);

	notice_shedding(run);
	notice_loss(row$node, shortfall(lost, run$lost_noticed), report$stopping ||
	    node_heard[row$node] > run$heard ?
	    ": it went away before it had delivered them" :
	    " unless it comes back: it has stopped answering");
	run$lost_noticed = max_count(lost, run$lost_noticed);
	run$closed = T;
	write_last_row(run);
	}

function heard_from(node: string, id: string): Counters
	{
	if ( id !in runs )
		runs[id] = Counters($heard=heartbeats, $report=Report($ledger=Muster::Ledger(
		    $ts=Muster::Runtime::now(), $node=node, $run=id)));

	local run = runs[id];

	run$heard = heartbeats;
	run$closed = F;
	node_heard[node] = heartbeats;
	return run;
	}

event report_sent(report: Report)
	{
	local run = heard_from(report$ledger$node, report$ledger$run);

	# A manager that knew the last run reports its loss by itself.
	if ( report$orphaned > 0
	    && report$ledger$node !in latest_reports
	    && Muster::State::take_turn("Muster/orphaned/" + report$ledger$run, current_time(), 1, 3650days) > 0 )
		notice_loss(report$ledger$node, report$orphaned,
		    ": it went away while the manager was down");

	report$sent = current_time();
	run$report = report;
	latest_reports[report$ledger$node] = report;
	delete disconnected[report$ledger$node];

	if ( report$unsettled == 0 )
		run$folded = report$ledger$folded;

	if ( current_time() - run$shed_noticed_at >= shed_notice_interval )
		notice_shedding(run);
	}

hook batch_received(origin: Muster::Link::Envelope, batch: Batch)
	{
	local run = heard_from(origin$node, origin$run);
	local row = run$report$ledger;
	local unreported = shortfall(batch$alarms_through, row$delivered +
	    row$pending);

	run$received = batch$alarms_through;
	run$folded = batch$folded_through;

	# The batch is newer than the report, and may hold what was upcoming then.
	row$raised += unreported;
	row$pending += unreported;
	run$report$upcoming = shortfall(run$report$upcoming, unreported);
	}

hook batch_logged(origin: Muster::Link::Envelope, alarms_through: count)
	{
	if ( origin$run !in runs )
		return;

	local run = runs[origin$run];
	local row = run$report$ledger;

	run$logged = alarms_through;

	if ( ( run$report$stopping || run$closed )
	    && row$pending > 0
	    && alarms_through == row$delivered + row$pending )
		write_last_row(run);
	}

event Cluster::node_down(name: string, id: string)
	{
	add disconnected[name];

	# So that the status shows it as silent at once.
	if ( name in latest_reports )
		latest_reports[name]$sent = Muster::Runtime::time_zero;
	}

hook Muster::Runtime::each_second()
	{
	++heartbeats;

	for ( _, run in table_values(runs) as vector of Counters )
		{
		local silence = ( heartbeats - run$heard ) * 1sec;
		local outlived = ( node_heard[run$report$ledger$node] - run$heard ) * 1sec;

		if ( run$closed && outlived > closed_run_memory )
			delete runs[run$report$ledger$run];
		else if ( ! run$closed
		    && ( silence > Muster::node_patience || ( run$report$stopping ? silence : outlived ) > straggler_patience ) )
			close_run(run);
		}
	}

hook Muster::Runtime::stop_delivery() &priority=-5
	{
	for ( _, run in runs )
		{
		local node = run$report$ledger$node;
		local replaced = node in latest_reports
		    && latest_reports[node]$ledger$run != run$report$ledger$run;

		if ( ! run$closed
		    && ( run$report$stopping || replaced || node in disconnected ) )
			close_run(run);

		notice_shedding(run);
		}
	}
