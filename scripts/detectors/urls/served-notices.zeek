##! On the manager: counts served requests into their incidents, and gives notice of them.

@load ./contrast
@load ./notices

module Muster::URLs;

const served_memory = 24hr;

# The requests that follow may yet show that the server answers 200 to everything.
const hold_time = 5sec;
const max_held = 10000;
const held_keys = "Muster/may-be-served/";

# Oldest first.
global held: vector of Served;

function server_name(alarm: Muster::Alarm): string
	{
	return alarm?$dst ? cat(alarm$dst) : "the server of " + alarm$log;
	}

function served_text(alarm: Muster::Alarm): string
	{
	return fmt("%s answered %d to %s for %s", server_name(alarm), alarm$status,
	    alarm$src, shown_url(alarm));
	}

# False if it has been told already: the same rule, and the same file or directory of this server.
function notice_served(alarm: Muster::Alarm, info: Muster::IncidentInfo): bool
	{
	local server = server_name(alarm);
	local leak = cat(server, " ", alarm$rule, " ", fnv1a32(find_first(shown_path(
	    alarm), /^\/*[^\/]*/)));

	local of_server = Muster::State::take_turn("Muster/served/" + server, alarm$ts,
	    1000, served_memory, alarm$rule);
	local of_rule = Muster::State::take_turn(cat("Muster/leaks/", server, "/",
	    alarm$rule), alarm$ts, 1, served_memory);

	# A store from before each leak had its own key knows only which rules were told.
	if ( Muster::State::take_turn("Muster/leaks/" + leak, alarm$ts, 1,
	    served_memory) == 0
	    || of_server < of_rule )
		return F;

	local n = Notice::Info($ts=alarm$ts, $note=Muster::Sensitive_URL_Served,
	    $src=alarm$src, $sub=alarm$rule, $incident=info$id,
	    $priority=info$priority, $identifier=leak, $is_folded=of_server ==
	    0 || of_server > Muster::max_served_notices, $msg=served_text(
	    alarm));

	if ( alarm?$dst )
		{
		n$dst = alarm$dst;
		n$p = alarm$p;
		}

	if ( alarm?$uid )
		n$uid = alarm$uid;

	Muster::Delivery::raise_notice(n);
	return T;
	}

hook Muster::activity_received(info: Muster::IncidentInfo,
    activity: Muster::Activity)
	{
	if ( activity?$was_served
	    && activity?$served
	    && ! notice_served(activity$was_served, info)
	    && info$served == activity$served
	    && ! info$noticed_success )
		Muster::Incidents::notice_again(activity$was_served);
	}

function hold(report: Served)
	{
	report$since = report$alarm?$log ? Muster::Runtime::now() : report$alarm$ts;
	held += report;
	}

function server_of(report: Served): addr
	{
	return report?$server ? report$server : report$alarm$dst;
	}

# The paths that have been served to sources which were not guessing.
global public_paths: set[addr, string] &write_expire=30days;
const max_public_paths = 10000;

function is_guessing(src: addr): bool
	{
	for ( _, info in Muster::Incidents::open_incidents(addr_to_subnet(src)) )
		if ( info$note == Muster::Sensitive_URL ? info$alarms > 1 : cat(info$note) ==
		    "Muster::Web_Probing" )
			return T;

	return F;
	}

function own_sample(report: Served): Sample
	{
	local sample = sample_of("sensitive", report$alarm$uri, report$length);

	sample$rule = fnv1a32(report$alarm$rule);
	return sample;
	}

function release(report: Served)
	{
	local alarm = report$alarm;
	local path = path_in(alarm$uri);
	local contrast = contrast_of(server_of(report), report, own_sample(report));

	if ( ! alarm?$id
	    && ! is_guessing(alarm$src)
	    && |public_paths| < max_public_paths )
		add public_paths[server_of(report), path];

	if ( ! alarm?$id
	    && contrast == DIFFERENT
	    && [server_of(report), path] !in public_paths
	    && is_guessing(alarm$src) )
		Muster::raise(alarm);

	if ( ! alarm?$id || contrast == USUAL )
		return;

	local activity = Muster::Activity($note=alarm$note, $src=alarm$src,
	    $last=alarm$ts, $served=report$n, $was_served=alarm,
	    $evidence=alarm$evidence, $found=vector(shown_path(alarm)),
	    $msg=served_text(alarm));

	if ( contrast == UNKNOWN )
		activity$is_inferred = T;

	Muster::observe(activity);
	}

# False if none is due.
function release_one(before: time): bool
	{
	if ( |held| == 0 || ( held[0]$since > before && |held| < max_held ) )
		return F;

	Muster::State::erase(held_keys + ( held[0]$alarm?$id ? held[0]$alarm$id :
	    held[0]$key ));
	release(held[0]);
	held[:1] = vector();
	return T;
	}

hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=-5
	{
	if ( ! activity?$may_be_served )
		return;

	local report = activity$may_be_served;

	# A name that may be a page of the site's own says nothing about the paths that it lacks.
	if ( report$alarm?$id && ( report$is_file || report$is_plain ) )
		learn_from(server_of(report), own_sample(report));

	report$key = report$alarm?$id ? report$alarm$id : Muster::Runtime::new_id();

	# A query may hold a secret, which the store must not get.
	report$alarm$uri = path_in(report$alarm$uri);
	Muster::State::put(held_keys + report$key, report, served_memory);
	hold(report);
	}

hook Muster::Runtime::expire()
	{
	Muster::Runtime::in_slices("served", function(): bool
		{
		return release_one(Muster::Runtime::now() - hold_time);
		});
	}

hook Muster::State::restored()
	{
	held = vector();

	for ( _, saved in Muster::State::get_all(held_keys, Served) )
		hold(saved as Served);
	}

hook Muster::Delivery::reporting(report: Muster::Delivery::Report)
	{
	report$unsettled += |held|;
	}

hook Muster::Runtime::stop_detectors() &priority=-5
	{
	while ( |held| > 0 )
		release_one(held[0]$since);
	}
