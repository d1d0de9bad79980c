##! Counters: a detector says what a source has failed at, and Muster raises one alarm when
##! that is too much, whichever workers saw it. See docs/extending.md.

@load ../delivery
@load ../files
@load ../incidents

module Muster;

export {
	## A source's failed attempts at one item.
	type Failure: record {
		## The first attempt and the latest.
		ts: time;
		last: time &optional;
		## Zero for attempts that may well be innocent. An incident counts those
		## only if they are most of what its source was reported for.
		weight: double &default=1.0;
		## The target answered, which the incident lists.
		answered: bool &default=F;
		## Bits for the detector's own use. Those of all attempts add up.
		marks: count &default=0;
		## The source's port.
		from: port &optional;
		## The *dst* and *evidence* of the attempt's alarm.
		dst: addr &optional;
		evidence: string &optional;
	};

	## An item is a host and a port, or else a string, with [::] and 0/unknown.
	type Failures: table[addr, port, string] of Failure;
	## When each item last succeeded.
	type Successes: table[addr, port, string] of time;

	## What a counter knows of a source.
	type Tally: record {
		## The address that it used last.
		src: addr;
		## When its failures began, and the latest.
		first: time;
		last: time;
		failures: Failures &default=table();
		successes: Successes &default=table();
		## Attempts, repeats included: with a weight, with none, and successful.
		failed: count &default=0;
		unsure: count &default=0;
		succeeded: count &default=0;
		## The targets of attempts that came too fast to be kept one by one.
		hosts: set[addr] &default=set();
		ports: set[port] &default=set();
		## Its latest alarm, also from an incident that has closed.
		alarm: Alarm &optional;
		## It began amid a flood of new sources, and may be forged.
		amid_flood: bool &default=F;
		## A number that *decide* may raise, and finds again next time.
		memo: count &default=0;
	};

	## Failures that a decision shows to the manager, with no alarm.
	type Sighting: record {
		## What they show, in the detector's own word.
		kind: string;
		src: addr;
		failures: Failures;
		n: count &default=0;
	};

	## What a counter's *decide* has found.
	type Decision: record {
		## Raises it. The tally's *failures* should then hold only those that count.
		alarm: Alarm &optional;
		## When to decide again, if no new failure comes first.
		again: time &optional;
		## How long to remember the source when it is idle.
		keep: interval &optional;
		## Whether the tally is worth keeping through a deploy.
		save: bool &default=T;
		sighting: Sighting &optional;
	};

	## What to count, and when that is too much.
	type Counter: record {
		## The alarm that it raises.
		note: Notice::Type;
		## The weight of distinct failed items that raises it.
		threshold: double;
		## How long an item counts.
		window: interval;
		## A success always cancels the failure at its item. With this, the other
		## failures must also outweigh this much for each success.
		offset: double &default=0.0;
		## How often a success at the same item counts towards that.
		max_repeats: count &default=1;
		## The alarm's severity and ATT&CK technique.
		severity: string &optional;
		technique: string &optional;
		## Completes the alarm, such as its text. The tally has all targets by then.
		describe: function(alarm: Alarm, tally: Tally) &optional;
		## Decides on a proxy, in place of the threshold. It may delete from the
		## tally's tables. All workers have passed *now*.
		decide: function(tally: Tally, now: time): Decision &optional;
		## Runs on a proxy after the alarm, and then a moment after each of the source's
		## successes. The tally has the items that are new since its last run.
		after_alarm: function(tally: Tally) &optional;
		## The source's own threshold, where *decide* goes by another.
		threshold_of: function(src: addr): double &optional;
		## How long to remember an idle source, if not for the window.
		idle: interval &optional;
		## The distinct items that are kept for each source.
		max_failures: count &default=5000;
		max_successes: count &default=5000;
		## For :zeek:see:`Muster::learn_service`.
		max_services: count &default=100000;
		service_timeout: interval &default=30days;
	};

	## The services that all workers have seen answer.
	type Services: record {
		## When each last answered, to within a thirtieth of the timeout.
		answered: table[addr, port] of time &default=table();
		## How many each host has. No more than 100 are learned.
		by_host: table[addr] of count &default=table();
		## The connections that they were learned from.
		connections: count &default=0;
		first: time &default=Muster::Runtime::time_zero;
		last: time &default=Muster::Runtime::time_zero;
	};

	## What became of a probe.
	type Counted: enum {
		## It is exempt, or a flood keeps its source out.
		NOT_COUNTED,
		## It is in the tally of its source.
		COUNTED,
		## The source had not failed at this item, as far as this node knows.
		COUNTED_AS_NEW,
		## The source's incident will count it. It needs :zeek:see:`Muster::announced_counters`.
		COUNTED_AS_REPORTED
	};

	## Call it in :zeek:see:`zeek_init`, on every node, and again to change the counter.
	##
	## name: Also the detector's name in exemption files.
	global register_counter: function(name: string, counter: Counter);

	## Counts a failure, on any node.
	##
	## item: It counts once for its source, however many workers see it. With no
	##       item, every call counts.
	global count_failure: function(name: string, src: addr, item: string
	    &default="", weight: double &default=1.0);

	## Counts a success, on any node.
	global count_success: function(name: string, src: addr, item: string
	    &default="");

	## Like :zeek:see:`Muster::count_failure`, for an attempt that an alarm describes, as
	## from :zeek:see:`Muster::alarm_for`. Exemptions by target apply, and the counter's
	## alarm takes its details from the latest attempt and its *evidence* from most of them.
	global count_attempt: function(name: string, alarm: Alarm, item: string
	    &default="", weight: double &default=1.0);

	## Counts a connection's responder and port as a failed item of its originator.
	global count_probe: function(name: string, id: conn_id, ts: time): Counted;

	## Like :zeek:see:`Muster::count_probe`, with a weight and marks.
	global count_marked_probe: function(name: string, id: conn_id,
	    failure: Failure): Counted;

	## Counts a host and port as a successful item.
	global count_reached: function(name: string, src: addr, dst: addr, p: port);

	## Returns: What a counter with no *decide* would decide, for one that only changes weights.
	##
	## slack: The failures must outweigh the successes by this much more.
	global decide_by_threshold: function(tally: Tally, slack: double &default=0.0)
	    : Decision;

	## Returns: What this node itself has lately counted for a source. Do not change it.
	global own_tally: function(name: string, src: addr): Tally;

	## Tells every proxy that a service has answered.
	global learn_service: function(name: string, host: addr, p: port);

	## Returns: On a proxy, what :zeek:see:`Muster::learn_service` has taught.
	global services_of: function(name: string): Services;

	## On the manager, in :zeek:see:`zeek_init`: takes over a tally from elsewhere.
	global restore_tally: function(name: string, tally: Tally, keep: interval);

	## Runs on the manager for each sighting of a decision.
	global sighting_received: hook(name: string, sighting: Sighting);

	## The counters whose reported sources the workers are told of.
	const announced_counters: set[string] = {} &redef;

	## The sources that a node keeps for each counter: this many that have only
	## failed, as many with successes, and as many that are reported. New sources
	## are a flood when a tenth of this arrive in a minute.
	option max_counted_sources = 50000;

	## The items of the sources of each such kind together.
	option max_counted_items = 250000;
}

redef Muster::Files::limits += {
	["Muster::max_counted_sources"] = vector(10.0, 1e9),
	["Muster::max_counted_items"] = vector(100.0, 1e9),
};
