##! The one flood rule. Forged sources come in great numbers and send a packet or two.
##! While they do, a full table takes a new source only at its third failure.

@load ./main

module Muster::Counting;

type Flood: record {
	newcomers: count &default=0;
	counted_since: time &default=Muster::Runtime::time_zero;
	# When a tenth of a flood's newcomers had come.
	rose: time &default=Muster::Runtime::time_zero;
	# The latest flood, with the time in which it was not yet recognised.
	began: time &default=Muster::Runtime::time_zero;
	ends: time &default=Muster::Runtime::time_zero;
	# The failures of the sources that were kept out.
	seen: opaque of bloomfilter &optional;
	added: count &default=0;
};

const failures_to_pass = 3;

# 12 MB.
const bloom_cells = 48000000;
const max_bloom_entries = 4000000;

function count_newcomer(flood: Flood, ts: time)
	{
	if ( ts - flood$counted_since >= 1min )
		{
		flood$newcomers = 0;
		flood$counted_since = ts;
		}

	# Sources that are sent again are not new.
	if ( ts < flood$counted_since - 1min )
		return;

	if ( flood$newcomers * 100 <= Muster::max_counted_sources )
		flood$rose = ts;

	if ( ++flood$newcomers * 10 <= Muster::max_counted_sources )
		return;

	if ( ts > flood$ends )
		flood$began = flood$rose - 10sec;

	flood$ends = Muster::Runtime::later(flood$ends, ts + 1min);
	}

function passes_flood(flood: Flood, key: addr, ts: time, failures: count,
    has_no_room: bool): bool
	{
	count_newcomer(flood, ts);

	if ( ts > flood$ends )
		delete flood$seen;

	if ( ts > flood$ends || ts < flood$began || ! has_no_room )
		return T;

	if ( ! flood?$seen )
		flood$seen = bloomfilter_counting_init(3, bloom_cells, failures_to_pass);

	# In place: a new filter beside the old would raise the peak of memory.
	if ( ++flood$added % max_bloom_entries == 0 )
		bloomfilter_clear(flood$seen);

	if ( bloomfilter_lookup(flood$seen, key) + failures >= failures_to_pass )
		return T;

	while ( failures > 0 )
		{
		bloomfilter_add(flood$seen, key);
		--failures;
		}

	Muster::Runtime::evictions["flood_sources"] += 1;
	return F;
	}
