##! On workers: tells the manager of the sensitive requests that a local server has
##! served, and enough about each server to know one that answers 200 to everything.

@load ./bodies

module Muster::URLs;

type Answered: record {
	info: HTTP::Info;
	alarm: Muster::Alarm;
	rule: Rule;
	at: time;
};

# The type and the length of a body are known only some time after its status.
const body_wait = 2sec;
const max_reported_at_once = 100;
global answered: vector of Answered;

# By local server: the paths of the successes that were sampled this hour.
global sampled: table[addr] of set[count] &create_expire=1hr;
global unsent_samples: vector of HTTP::Info;
global fully_sampled: set[addr] &create_expire=1hr;
global known_to_miss: set[addr] &create_expire=1hr;

const max_samples = 8;

function path_hash(uri: string): count
	{
	return fnv1a32(split_string1(uri[:512], /\?/)[0]);
	}

function tell_manager(server: addr, sample: Sample)
	{
	Muster::observe(Muster::Activity($note=Muster::Sensitive_URL, $src=server,
	    $reply_sample=sample));
	}

function take_sample(info: HTTP::Info, code: count)
	{
	local server = info$id$resp_h;

	if ( ( server !in Site::local_nets && ! info?$muster_log )
	    || server in known_to_miss
	    || |sampled| + |known_to_miss| >= max_servers )
		return;

	if ( code == 404 )
		{
		add known_to_miss[server];
		add fully_sampled[server];
		tell_manager(server, Sample($is_miss=T));
		}

	if ( code != 200 || ! info?$uri )
		return;

	if ( server !in sampled )
		sampled[server] = set();

	local path = path_hash(info$uri);

	if ( path !in sampled[server] )
		unsent_samples += info;

	add sampled[server][path];

	if ( |sampled[server]| >= max_samples )
		add fully_sampled[server];
	}

event http_reply(c: connection, version: string, code: count, reason: string)
    &group="Muster::served"
	{
	if ( ( code == 404 || c$id$resp_h !in fully_sampled ) && ! c?$muster_sender )
		take_sample(c$http, code);
	}

# A forward proxy's 200 is that of a server elsewhere.
function is_forwarded_out(info: HTTP::Info, alarm: Muster::Alarm): bool
	{
	if ( absolute_form !in alarm$uri )
		return F;

	if ( info?$proxied )
		for ( header in info$proxied )
			if ( starts_with(header, "PROXY-CONNECTION ") )
				return T;

	return ( alarm$src in Site::local_nets || alarm$p == 3128/tcp )
	    && cat(alarm$dst) !in authority_of(alarm$uri);
	}

function tell_served(report: Served)
	{
	Muster::observe(Muster::Activity($note=report$alarm$note,
	    $src=report$alarm$src, $last=report$alarm$ts,
	    $may_be_served=report));
	}

# Call it for a 2xx reply to a request that has alarmed.
function take_answer(info: HTTP::Info, alarm: Muster::Alarm, rule: Rule)
	{
	if ( rule$severity == "low"
	    || ( ! info?$muster_log && ( alarm$dst !in Site::local_nets || is_forwarded_out(info, alarm) ) ) )
		return;

	info$muster_body = Body();

	# A line has all that will be known, and must be saved with its batch.
	if ( info?$muster_log )
		{
		if ( gave_the_file(info, alarm, rule) )
			tell_served(Served($alarm=alarm, $server=info$id$resp_h, $n=1,
			    $length=info$response_body_len));

		return;
		}

	answered += Answered($info=info, $alarm=alarm, $rule=rule, $at=network_time());

	if ( |answered| == 1 )
		enable_event_group(body_events);
	}

# Reports a few at a time. True if more are due.
function report_served(before: time): bool
	{
	local reports: table[addr, addr, string, count] of Served &ordered;
	local done = 0;

	for ( _, each in answered[:max_reported_at_once] )
		{
		if ( each$at > before )
			break;

		++done;

		if ( ! gave_the_file(each$info, each$alarm, each$rule) )
			next;

		local alarm = each$alarm;
		local length = each$info$response_body_len;

		if ( ! alarm?$id )
			tell_served(Served($alarm=alarm, $n=1, $length=length));
		else if ( [alarm$src, alarm$dst, alarm$rule, length] in reports )
			++reports[alarm$src, alarm$dst, alarm$rule, length]$n;
		else
			reports[alarm$src, alarm$dst, alarm$rule, length] = Served($alarm=alarm,
			    $n=1, $length=length);
		}

	answered = answered[done:];

	if ( |answered| == 0 )
		disable_event_group(body_events);

	for ( _, report in reports )
		tell_served(report);

	return done == max_reported_at_once;
	}

function send_samples(before: time)
	{
	local young: vector of HTTP::Info = vector();

	for ( _, info in unsent_samples )
		if ( info$ts > before )
			young += info;
		else
			tell_manager(info$id$resp_h, Sample($path=path_hash(info$uri),
			    $length=info$response_body_len));

	unsent_samples = young;
	}

hook Muster::Runtime::expire() &priority=5
	{
	if ( |unsent_samples| > 0 )
		send_samples(network_time() - body_wait);

	if ( |answered| > 0 )
		Muster::Runtime::in_slices("answered requests", function(): bool
			{
			return report_served(network_time() - body_wait);
			});
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |answered|;
	}

hook Muster::Runtime::stop_detectors() &priority=-1
	{
	send_samples(network_time());

	while ( |answered| > 0 )
		report_served(answered[-1]$at);
	}

event zeek_init() &priority=100
	{
	disable_event_group(body_events);
	Muster::Runtime::follow_options(vector("Muster::detect_urls"), function()
		{
		Muster::Runtime::switch_events("Muster::served", Muster::detect_urls);
		});
	}
