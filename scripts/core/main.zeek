##! The framework's API. Any script can raise an alarm on any node. The alarm
##! gets a row in muster_alarm.log and joins its source's incident on the
##! manager, which raises one notice per incident. See docs/extending.md.

@load base/frameworks/notice

module Muster;

export {
	redef enum Log::ID += {
		ALARM_LOG,
		INCIDENT_LOG,
		OPERATOR_LOG
	};

	## That of the package.
	const version = "2.0.0";

	## One finding of a detector, and a row of muster_alarm.log.
	type Alarm: record {
		## When it happened. The default is the network time.
		ts: time &log &optional;
		## Unique across nodes and restarts. A row that repeats keeps it.
		id: string &log &optional;
		## The kind of finding, and the type of its incident's notice.
		note: Notice::Type &log;
		## The address that is responsible.
		src: addr &log;
		## The target host, if there is just one.
		dst: addr &log &optional;
		## The same for its port.
		p: port &log &optional;
		## The connection.
		uid: string &log &optional;
		## The node that found it. The default is the one that raises it.
		node: string &log &optional;
		## The rule that matched, or the threshold that was crossed.
		rule: string &log &optional;
		## An HTTP request's host, cut to 255 bytes.
		host: string &log &optional;
		## Its target as it was sent, cut to *max_logged_uri*.
		uri: string &log &optional;
		## Its reply's status, if one came within *reply_timeout*.
		status: count &log &optional;
		## "low", "medium" or "high".
		severity: string &log &optional;
		## The detector's own text, which is also the notice's.
		msg: string &log &optional;
		sub: string &log &optional;
		## The connection's originator, if *src* is a client behind it.
		proxy: addr &log &optional;
		## The connection's Community ID.
		community_id: string &log &optional;
		## The MITRE ATT&CK technique, such as "T1595.003".
		technique: string &log &optional;
		## The id of its incident, which the manager fills in.
		incident: string &log &optional;
		## How sure it is that *src* is responsible: "handshake", "proxy",
		## "relay", "browser", "unconfirmed" or "tunnel". See :zeek:see:`Muster::alarm_for`.
		evidence: string &log &optional;
		## The source that a tunnel's packets claim. *src* is the tunnel's sender.
		claimed: addr &log &optional;
		## The access log in which it was found.
		log: string &log &optional;
		## The connection of an adopted notice, for the notice that takes its place.
		cid: conn_id &optional;
		## Set if what it tells of was not seen, but only concluded. It is then not urgent.
		is_inferred: bool &optional;
	};

	## What a source did, as counts for its incident.
	type Activity: record {
		note: Notice::Type;
		src: addr;
		## When it began and ended. The default is the network time.
		first: time &optional;
		last: time &optional;
		## Failed attempts, which add to the incident's.
		probes: count &default=0;
		## A lower bound for the incident's total, for probes that another
		## node will report too.
		min_probes: count &default=0;
		## The targets.
		hosts: set[addr] &optional;
		ports: set[port] &optional;
		answered: set[addr, port] &optional;
		## Set if *hosts* may lack those whose number is no multiple of *host_sample_step*.
		is_sampled: bool &optional;
		## Those of them that it went on to use.
		reached: set[addr, port] &optional;
		## It has done nothing else, so this opens an incident only if it has come back.
		has_only_reached: bool &optional;
		## Requests that got what they asked for, which add to the incident's.
		served: count &optional;
		## The *evidence* of those requests, and whether their success was only concluded.
		evidence: string &optional;
		is_inferred: bool &optional;
		## Paths that answered it.
		found: vector of string &optional;
		## What it got, in a sentence that holds no secret. It becomes the incident's *summary*.
		msg: string &optional;
		## For a finding that several nodes can make: the manager raises
		## this alarm, unless the incident has one that is as severe.
		alarm: Alarm &optional;
		## Tells apart such findings that happen to name one source. Each has its alarm and its notice.
		subject: string &optional;
	};

	## A row of muster_incident.log. Counts are totals so far.
	type IncidentInfo: record {
		ts: time &log;
		id: string &log;
		note: Notice::Type &log;
		src: addr &log;
		## "open", "update" or "closed".
		state: string &log;
		## The packet times of its activity are from this to *last*.
		first: time &log;
		last: time &log;
		## Alarms, including any that were folded into counts.
		alarms: count &log &default=0;
		## Failed connection attempts with their retries, missing paths, or failed logins.
		probes: count &log &default=0;
		## Distinct targets, as of the latest row or notice. Counts above 512 are estimates.
		hosts: count &log &default=0;
		ports: count &log &default=0;
		local_hosts: count &log &default=0;
		## Whether the source is "local" or "remote".
		side: string &log;
		## Why it closed: "idle", "shutdown", "evicted" or "replaced".
		reason: string &log &optional;
		## Up to 100 of the targets that answered, such as "192.0.2.1:22/tcp".
		answered: vector of string &log &optional;
		## The highest severity of its alarms. A rise gives a new notice.
		severity: string &log &optional;
		## Only in an incident from an earlier release: the distributed scan that it belongs to.
		campaign: string &log &optional;
		## The first 20 rules that its alarms name.
		rules: vector of string &log &optional;
		## Requests that got what they asked for.
		served: count &log &default=0;
		## Up to 20 paths that answered it while it was guessing.
		found: vector of string &log &optional;
		## Whether a person should look: "urgent", "review" or "background".
		priority: string &log &default="background";
		## What has raised it above "background", in words.
		why: string &log &optional;
		## Who did what to which server, port, path or account, in one sentence.
		summary: string &log &optional;
		## Its ports, such as "445/tcp", while they are at most 10.
		port_list: vector of string &log &optional;
		## The *msg* of an activity, which no later alarm replaces as the *summary*.
		outcome: string &optional;
	};

	## A row of muster_operator.log.
	type OperatorInfo: record {
		ts: time &log;
		who: string &log;
		## "exempt", "unexempt" or "ack".
		action: string &log;
		## A prefix, or an incident's id.
		target: string &log;
		until: time &log &optional;
		why: string &log &optional;
	};

	redef record Notice::Info += {
		## The id of the incident that this notice is about.
		incident: string &log &optional;
		## That incident's priority.
		priority: string &log &optional;
		is_mailed_by_priority: bool &default=F;
		## Set to have its mail go out in a summary.
		is_folded: bool &default=F;
	};

	redef enum Notice::Type += {
		## Urgent incidents do not reach :zeek:see:`Muster::webhook_url`.
		Webhook_Failed,
	};

	## Raises an alarm, on any node.
	##
	## alarm: Needs only *note* and *src*. Its *ts*, *id* and *node* are filled
	##        in, but *id* stays unset if an exemption or a policy drops it.
	global raise: function(alarm: Alarm);

	## Returns: An alarm about a connection, whose *src* and *evidence* allow for
	##          tunnels, proxies, browsers and forged packets.
	global alarm_for: function(note: Notice::Type, c: connection): Alarm;

	## Returns: The client of a connection's current request, behind a trusted proxy
	##          or not. For an untrusted tunnel, its sender.
	global client_of: function(c: connection): addr;

	## Adds probes and targets to an incident without an alarm row, on any node.
	## Probes open an incident if there is none, so call it only for sources
	## that have had an alarm.
	##
	## activity: Muster keeps this record and its sets; do not change them later.
	global observe: function(activity: Activity);

	## Optional. Call it in :zeek:see:`zeek_init`, on every node.
	##
	## name: What exemption files call the detector.
	##
	## notes: These share one incident per source.
	global register_detector: function(name: string, notes: set[Notice::Type]);

	## Returns: False while this node holds :zeek:see:`Muster::max_backlog`
	##          alarms. Counts that can wait should then wait.
	global backlog_has_room: function(): bool;

	## Runs where an alarm is raised, after the exemptions. It may change the
	## alarm, or break to drop it.
	global alarm_policy: hook(alarm: Alarm);

	## Runs on the manager once for each alarm, or group of like alarms.
	##
	## info: The incident, with these alarms counted.
	##
	## alarm: The first of the group. The others have the same *note*, *src*,
	##        *dst*, *p*, *severity*, *status* and *evidence*, and *info* lists their
	##        rules. Those that a full backlog has folded may differ in target and *status*.
	##
	## n: The size of the group.
	global alarm_received: hook(info: IncidentInfo, alarm: Alarm, n: count);

	## Runs on the manager for each activity, once *info* has counted it.
	global activity_received: hook(info: IncidentInfo, activity: Activity);

	## Runs on the manager before an incident's notice. It may change *n*, or
	## break to withhold it.
	##
	## alarm: The incident's latest alarm.
	global notice_policy: hook(info: IncidentInfo, alarm: Alarm, n: Notice::Info);

	## Runs on the manager for every row of muster_incident.log.
	global incident_logged: event(info: IncidentInfo);

	## Write Muster's logs but raise no notices, for a trial.
	option log_only = F;

	## Each of these notices becomes an alarm, and its incident's notice takes its
	## place. One with no source address, or that the site's policy has stopped, is
	## left as it is.
	option adopted_notices: set[Notice::Type] = {};

	## The priorities of the incidents whose notices are mailed.
	option mailed_priorities: set[string] = {"urgent"};

	## Urgent incidents are posted here as JSON. It is no option, which config.log would show.
	const webhook_url = "" &redef;

	## The alarms that tell of a success, and so are urgent.
	const success_notes: set[Notice::Type] = {} &redef;

	## The alarms that are urgent if their source is local.
	const attack_notes: set[Notice::Type] = {} &redef;

	## The same, but only if their target is local too. One of severity "low" blocks nobody.
	const probe_notes: set[Notice::Type] = {} &redef;

	## The alarms about packets that nobody has answered, whose source no evidence can confirm.
	## A site that lists one in *block_notes* accepts that it may be forged.
	const unanswered_notes: set[Notice::Type] = {} &redef;

	## An incident closes when its source has been quiet for this long.
	option incident_idle_timeout = 1hr;

	## An incident gets at most one update row in this time, apart from
	## those that come with a notice.
	option incident_update_interval = 5min;

	## An incident that is still active gives a new notice after this long.
	option incident_renotice_interval = 24hr;

	## Open incidents on the manager. Past this, the smallest of the lowest priority are closed early.
	option max_incidents = 100000;

	## IPv6 prefixes in which each address stands for the IPv4 host in its last 32
	## bits, as behind NAT64 or SIIT.
	option translation_prefixes: set[subnet] = {
		[64:ff9b::]/96,
		[64:ff9b:1::]/48,
		[::ffff:0:0:0]/96
	};

	## An incident counts this many hosts or ports exactly.
	const max_exact_targets = 512;

	## More hosts are estimated from those whose number is a multiple of this. It is a prime,
	## so that no numbering plan fits it.
	const host_sample_step = 17;

	## The severities, from the lowest up.
	const severity_rank = table(["low"] = 1, ["medium"] = 2, ["high"] = 3)
	    &default=0;

	## The log policy hook of muster_alarm.log.
	global log_policy_alarm: Log::PolicyHook;

	## The log policy hook of muster_incident.log.
	global log_policy_incident: Log::PolicyHook;
}

redef Notice::emailed_types += {Webhook_Failed};

# Ahead of other scripts, which may raise an alarm in their own zeek_init.
event zeek_init() &priority=1000
	{
	Log::create_stream(ALARM_LOG, Log::Stream($columns=Alarm, $path="muster_alarm",
	    $policy=log_policy_alarm));
	Log::create_stream(INCIDENT_LOG, Log::Stream($columns=IncidentInfo,
	    $path="muster_incident", $policy=log_policy_incident));
	Log::create_stream(OPERATOR_LOG, Log::Stream($columns=OperatorInfo,
	    $path="muster_operator"));
	}
