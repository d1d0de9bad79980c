##! On the manager: holds a reply against what its server gives for its front page and for
##! paths that it lacks. Many servers answer 200 to anything, and a log has only sizes.

@load ./rules

module Muster::URLs;

type Contrast: enum {
	USUAL,
	UNKNOWN,
	DIFFERENT
};

type Samples: vector of Sample;

const max_samples_kept = 32;
const sample_memory = 30days;

# So many other paths, or other rules' paths, have the same reply only on a server that answers 200 to all.
const usual_paths = 4;
const usual_rules = 2;

# A page is at most this many times as long without compression.
const max_compression = 10;

function samples_key(server: addr, kind: string): string
	{
	return cat("Muster/replies/", server, "/", kind);
	}

function samples_of(server: addr, kind: string): Samples
	{
	return Muster::State::get_or(samples_key(server, kind), Samples, Samples()) as
	    Samples;
	}

function miss_key(server: addr, directory: count): string
	{
	return samples_key(server, cat("miss/", directory));
	}

function learn_from(server: addr, sample: Sample)
	{
	local samples = samples_of(server, sample$kind);

	if ( to_json(sample) !in to_json(samples) )
		samples += sample;

	Muster::State::put(samples_key(server, sample$kind), samples[-max_samples_kept :],
	    sample_memory);
	}

# A log's sizes include the framing of chunks, and pages vary a little.
function is_near(a: count, b: count): bool
	{
	return |+0 + a - b| <= 8 + max_count(a, b) / 20;
	}

function contrast_of(server: addr, report: Served, own: Sample): Contrast
	{
	local directory = directory_of(path_in(report$alarm$uri));
	local has_misses = Muster::State::get(miss_key(server, fnv1a32(directory)),
	    bool)$valid;

	if ( report$is_file && has_misses )
		return DIFFERENT;

	local fronts = samples_of(server, "front");
	local others = samples_of(server, "sensitive");
	local same_paths: set[count];
	local like_rules: set[count];
	local is_far = |fronts| > 0 && directory == "";

	others += report$pages;

	for ( _, other in others )
		{
		local is_same = other$length == own$length || other$rest == own$rest;

		if ( is_same && other$rule == 0 )
			add same_paths[other$path];

		if ( other$rule != 0
		    && other$rule != own$rule
		    && ( report$is_file ? is_same : is_near(other$length, own$length) ) )
			add like_rules[other$rule];

		# Its 404s mean nothing if it gives its front page for a sensitive path.
		for ( _, front in fronts )
			has_misses = has_misses && ( other$rule == 0 || ! is_near(front$length,
			    other$length) );
		}

	for ( _, front in fronts )
		{
		if ( report$is_file ? front$length == own$length : is_near(front$length,
		    own$length) )
			return USUAL;

		is_far = is_far && ( own$length > max_compression * front$length || own$length *
		    max_compression < front$length );
		}

	if ( |same_paths| >= usual_paths )
		return USUAL;

	return |like_rules| >= usual_rules && own$length > 0 ? UNKNOWN : report$is_file
	    || ( report$is_plain && ( has_misses || is_far ) ) ? DIFFERENT :
	    UNKNOWN;
	}

# Ahead of the incident table, which must not take it for something that the server did.
hook Muster::Delivery::activity_observed(activity: Muster::Activity)
    &priority=100
	{
	if ( ! activity?$reply_sample )
		return;

	if ( activity$reply_sample$kind == "front" )
		learn_from(activity$src, activity$reply_sample);
	else if ( Muster::State::fullness() < 0.75 )
		Muster::State::put(miss_key(activity$src, activity$reply_sample$path), T,
		    sample_memory);

	break;
	}
