##! Counters: a detector says what a source has failed at, and Muster raises one alarm when
##! that is too much, whichever workers saw it. See docs/extending.md.

@load ../delivery
@load ../files
@load ../incidents

module Muster;

export {
	## One failure. A detector may add a field with a record of its own.
	type Attempt: record {
		src: addr;
		ts: time;
		dst: addr &default=[::];
		p: port &default=0/unknown;
		## What it has failed at. If this is empty, that is *dst* and *p*.
		item: string &default="";
		## The most that it can weigh. A counter's *decide* may take it for less. With 0,
		## it only adds its details to an earlier failure.
		weight: double &default=1.0;
		## Its target answered, which the incident lists.
		answered: bool &default=F;
		## As in an alarm. Empty if the detector vouches for the source.
		evidence: string &default="";
		## The counter's alarm takes its details from that of the failure that was too much.
		about: Alarm &optional;
		## Set if it tells nothing about a source that is reported already.
		is_weak: bool &default=F;
		## Set if no more than its target, item and time need be kept.
		is_plain: bool &default=F;
		## Muster sets this: whose tally it belongs to.
		key: addr &optional;
	};

	## When each target and item last failed, or succeeded. The number tells apart the
	## repeats of a success, for a counter with *max_repeats*.
	type Items: table[addr, port, string, count] of time;

	## Failures that are only counted.
	type Counts: record {
		first: time;
		last: time;
		n: count &default=0;
		hosts: set[addr] &default=set();
		## Set once it has so many hosts that only a sample is kept; see :zeek:see:`Muster::Activity`.
		is_sampled: bool &default=F;
		ports: set[port] &default=set();
		## On a worker: the port that was added last.
		latest_port: port &default=0/unknown;
		answered: set[addr, port] &default=set();
		## On a worker: whether an exemption may apply.
		is_checked: bool &default=F;
		## On a worker: until when failures are counted here, and successes travel.
		until: time &default=Muster::Runtime::time_zero;
		watch_until: time &default=Muster::Runtime::time_zero;
	};

	## What a proxy knows of one source, or of another subject.
	type Tally: record {
		name: string;
		key: addr;
		## The address that it used last.
		src: addr;
		## The weight that must still come before the next decision.
		gap: double;
		failures: Items &default=table();
		successes: Items &default=table();
		## The weightiest attempt at each of the failures that are not plain.
		attempts: table[addr, port, string] of Attempt &default=table();
		## Its attempts, retries included.
		n: count &default=0;
		## The failures that its incident has yet to get.
		counts: Counts &optional;
		## Its first failure, the first after its last pause of the counter's *lead*, the one
		## that made it due, and the latest.
		first: time;
		visit: time;
		crossed: time &optional;
		last: time;
		## Its latest alarm, and whether the incident of that is still open.
		alarm: Alarm &optional;
		is_reported: bool &default=F;
		## A detector may set this, and finds it again next time.
		is_marked: bool &default=F;
		## How long after its last failure it is kept, and its successes are passed to
		## *after_alarm*. A detector may set these.
		keep: interval &optional;
		watch: interval &default=0sec;
		## The second at which it is next looked at, or 0.
		due: count &default=0;
		## Until then, a failure needs no check. See tallies.zeek.
		plain_until: time &default=Muster::Runtime::time_zero;
		## Its failures up to this time have come in a copy.
		copied: time &optional;
		## The items that it had at the last look.
		size: count &default=0;
	};

	## What a counter's *decide* has found.
	type Decision: record {
		## Raises it. The incident counts the failures that are left in the tally.
		alarm: Alarm &optional;
		## The weight that further failures need to change the decision.
		gap: double &default=0.0;
		## When to decide again, even with no further failure.
		again: time &optional;
	};

	## What to count, and when that is too much.
	type Counter: record {
		## The alarm that it raises.
		note: Notice::Type;
		## The weight of distinct failed items that raises it.
		threshold: double;
		## How long an item counts, and a quiet source is remembered.
		window: interval;
		## A success always cancels the failure at its item. With this, the other
		## failures must also outweigh this much for each success.
		offset: double &default=0.0;
		## How often a success at the same item counts towards that.
		max_repeats: count &default=1;
		## The alarm's severity and ATT&CK technique.
		severity: string &optional;
		technique: string &optional;
		## Names what a failure is counted for in place of its source, such as its
		## prefix, its port or its account.
		subject: function(attempt: Attempt): string &optional;
		## Decides on a proxy, in place of the threshold. It may remove from the tally.
		decide: function(tally: Tally): Decision &optional;
		## Completes the alarm, such as its text. The tally has its *counts* by then.
		describe: function(alarm: Alarm, tally: Tally) &optional;
		## Runs on a proxy with the alarm, and whenever there is news of the source. The
		## tally has the successes since the last run. It may add to the activity.
		after_alarm: function(tally: Tally, activity: Activity) &optional;
		## Whether a reported tally goes on getting its failures one by one.
		keeps_failures: bool &default=F;
		## The weight of the first decision, if not half of the threshold.
		first_look: double &optional;
		## The same for an IPv6 source, to which a new address costs nothing.
		first_look_v6: double &optional;
		## Runs ahead of each decision, with no successes. If it
		## returns a weight, the decision waits for that much more.
		screen: function(tally: Tally): double &optional;
		## How long a decision waits for the successes that follow a failure.
		delay: interval &default=3sec;
		## How long before its first failure a source's successes count, if not for the window.
		lead: interval &optional;
		## How many of *max_counted_sources* one source takes. Attempts need more room than probes.
		source_size: count &default=1;
		## What is kept for each source.
		max_failures: count &default=5000;
		max_successes: count &default=5000;
	};

	## A counter on one node. Its fields are Muster's own, and are in counting/state.zeek.
	type CounterState: record {
		name: string;
		counter: Counter;
	};

	## Call it in :zeek:see:`zeek_init`, on every node, and again to change the counter.
	##
	## name: Also the detector's name in exemption files.
	global register_counter: function(name: string, counter: Counter)
	    : CounterState;

	## Counts a failure, on any node.
	##
	## item: It counts once for its source, however many workers see it. With no
	##       item, every call counts.
	global count_failure: function(name: string, src: addr, item: string
	    &default="", weight: double &default=1.0);

	## Counts a success, on any node.
	global count_success: function(name: string, src: addr, item: string
	    &default="", dst: addr &default=[::], p: port &default=0/unknown,
	    ts: time &default=network_time());

	## Like :zeek:see:`Muster::count_failure`, for an attempt that an alarm describes, as
	## from :zeek:see:`Muster::alarm_for`. Exemptions by target apply, and the counter's
	## alarm takes its details from one attempt and its *evidence* from most of them.
	##
	## Returns: The attempt. Until the calling handler ends, it may add its own record.
	global count_attempt: function(name: string, alarm: Alarm, item: string
	    &default="", weight: double &default=1.0): Attempt;

	## Counts a failure whose fields the detector has set itself.
	global count_failed: function(state: CounterState, attempt: Attempt);

	## The quickest way to count a connection as its originator's failure.
	##
	## Returns: True if the source is reported, and its incident will count it.
	global count_probe: function(state: CounterState, id: conn_id, ts: time): bool;

	## The same for a success.
	##
	## variant: Tells apart the successes at one target, such as the hashes of its pages.
	global count_reached: function(state: CounterState, id: conn_id, ts: time,
	    variant: count &default=0);

	## For *decide*: forgets the other failures, so that no incident counts them.
	global keep_failures: function(tally: Tally, kept: Items);

	## Returns: True if all its failures came amid a flood of new sources, and may be forged.
	global is_amid_flood: function(tally: Tally): bool;

	## Returns: Its *attempts*, the oldest first.
	global attempts_in_order: function(tally: Tally): vector of Attempt;

	## Returns: What a counter with no *decide* would decide.
	##
	## slack: The failures must outweigh the successes by this much more.
	global decide_by_threshold: function(tally: Tally, slack: double &default=0.0)
	    : Decision;

	## The sources that a proxy keeps for each counter, and those whose successes a worker
	## keeps. New sources are a flood when a tenth of this arrive in a minute.
	option max_counted_sources = 50000;

	## The same for their failures and successes together.
	option max_counted_items = 250000;

	## A local service is forgotten when it has not answered for this long.
	option learned_service_timeout = 30days;

	## Local services that a proxy learns. With more, the early detection of scans is off.
	option max_learned_services = 100000;
}

redef Muster::Files::limits += {
	["Muster::max_counted_sources"] = vector(10.0, 1e9),
	["Muster::max_counted_items"] = vector(100.0, 1e9),
	["Muster::learned_service_timeout"] = vector(10.0, 1e9),
};
