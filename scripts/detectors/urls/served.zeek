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

# By local server and kind: the hashes of what was sampled this hour.
global sampled: table[addr, string] of set[count] &create_expire=1hr
    &default_insert=set();
# By local server: some replies of the hour, which go with any report of that server.
global pages: table[addr] of vector of HTTP::Info &default_insert=vector()
    &create_expire=1hr;

const max_samples = 8;

function tell_manager(server: addr, sample: Sample)
	{
	Muster::observe(Muster::Activity($note=Muster::Sensitive_URL, $src=server,
	    $reply_sample=sample));
	}

event Muster::URLs::front_page_sent(info: HTTP::Info)
	{
	tell_manager(info$id$resp_h, sample_of("front", info$uri,
	    info$response_body_len));
	}

function take_sample(info: HTTP::Info, code: count)
	{
	if ( ! Muster::Clients::is_local_server(info)
	    || |sampled| >= 4 * max_servers )
		return;

	local server = info$id$resp_h;
	local directory = code == 404 ? directory_of(path_in(info$uri)) : "";
	local kind = code != 404 ? "front" : directory == "" ? "root" : "miss";
	local hash = code != 404 ? info$response_body_len : fnv1a32(directory);

	if ( |sampled[server, kind]| >= max_samples || hash in sampled[server, kind] )
		return;

	add sampled[server, kind][hash];

	if ( code == 404 )
		tell_manager(server, Sample($kind=kind, $path=hash));
	else
		schedule body_wait { front_page_sent(info) };
	}

hook Muster::Web::page_sampled(info: HTTP::Info) &group="Muster::urls"
	{
	if ( info$status_code == 200 && info$uri == "/" )
		take_sample(info, 200);
	else if ( info$status_code == 200
	    && |pages| < max_servers
	    && |pages[info$id$resp_h]| < max_samples )
		pages[info$id$resp_h] += info;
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
	for ( _, page in pages[report$server] )
		if ( ! page?$muster_matched )
			report$pages += sample_of("page", page$uri, page$response_body_len);
	Muster::observe(Muster::Activity($note=report$alarm$note,
	    $src=report$alarm$src, $last=report$alarm$ts,
	    $may_be_served=report));
	}

# Call it for a 2xx reply to a request that has alarmed.
function take_answer(info: HTTP::Info, alarm: Muster::Alarm, rule: Rule)
	{
	if ( rule$severity == "low"
	    || ! Muster::Clients::is_local_server(info)
	    || ( ! info?$muster_log && is_forwarded_out(info, alarm) ) )
		return;

	info$muster_body = Body();

	# A line has all that will be known, and must be saved with its batch.
	if ( info?$muster_log )
		{
		if ( gave_the_file(info, alarm, rule) )
			tell_served(report_of(info, alarm, rule));

		return;
		}

	answered += Answered($info=info, $alarm=alarm, $rule=rule, $at=network_time());
	}

# Reports a few at a time. True if more are due.
function report_served(before: time): bool
	{
	local reports: table[string] of Served &ordered;
	local done = 0;

	for ( _, each in answered[:max_reported_at_once] )
		{
		if ( each$at > before )
			break;

		++done;

		if ( ! gave_the_file(each$info, each$alarm, each$rule) )
			next;

		local report = report_of(each$info, each$alarm, each$rule);
		local like = cat_sep(" ", "", each$alarm$src, each$alarm$dst, each$alarm$rule,
		    report$length, report$is_file, each$alarm?$id ? "" : cat(
		    done));

		if ( like in reports )
			++reports[like]$n;
		else
			reports[like] = report;
		}

	answered = answered[done:];

	for ( _, kept in reports )
		tell_served(kept);

	return done == max_reported_at_once;
	}

hook Muster::Runtime::expire() &priority=5
	{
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
	while ( |answered| > 0 )
		report_served(answered[-1]$at);
	}
