##! Counts distinct addresses in bounded memory: exactly while they are few, and
##! with a HyperLogLog sketch beyond.

module Muster::Incidents;

type Distinct: record {
	# Most incidents have a single target, which then costs no table.
	only: addr &optional;
	values: set[addr] &optional;
	sketch: opaque of cardinality &optional;
	bytes: count &default=0;
	# What a sketch had counted before a restart. Zeek cannot store the sketch itself.
	at_least: count &optional;
};

type SavedDistinct: record {
	only: addr &optional;
	values: set[addr] &optional;
	at_least: count &optional;
};

# Since the last commit.
global values_saved = 0;

const max_exact_values = 512;
const value_bytes = 128;

# A sketch has a standard error of 0.4%. Past the budget it has 1 KiB, and 3%.
const sketch_bytes = 65536;
const distinct_budget = 192 * 1024 * 1024;
global distinct_bytes = 0;

function charge(distinct: Distinct, bytes: count)
	{
	distinct_bytes = distinct_bytes + bytes - distinct$bytes;
	distinct$bytes = bytes;
	}

# May keep *values*.
function count_many(distinct: Distinct, values: set[addr])
	{
	if ( ! distinct?$sketch )
		{
		if ( distinct?$values )
			distinct$values += values;
		else
			distinct$values = values;

		values = distinct$values;

		if ( distinct?$only )
			add values[distinct$only];

		charge(distinct, |values| * value_bytes);

		if ( |values| <= max_exact_values && distinct_bytes <= distinct_budget )
			return;

		local has_room = distinct_bytes - distinct$bytes + sketch_bytes <=
		    distinct_budget;

		distinct$sketch = has_room ? hll_cardinality_init(0.01, 0.95) :
		    hll_cardinality_init(0.05, 0.8);
		charge(distinct, has_room ? sketch_bytes : 0);
		delete distinct$values;
		}

	for ( value in values )
		hll_cardinality_add(distinct$sketch, value);
	}

function count_one(distinct: Distinct, value: addr)
	{
	if ( distinct?$only && value == distinct$only )
		return;

	if ( distinct?$only || distinct?$values || distinct?$sketch )
		count_many(distinct, set(value));
	else
		distinct$only = value;
	}

function count_all(distinct: Distinct, values: set[addr])
	{
	if ( |values| > 1 )
		count_many(distinct, values);
	else
		for ( value in values )
			count_one(distinct, value);
	}

function total(distinct: Distinct): count
	{
	local counted = distinct?$sketch ? double_to_count(hll_cardinality_estimate(
	    distinct$sketch)) : distinct?$values ? |distinct$values| :
	    distinct?$only ? 1 : 0;

	return distinct?$at_least ? max_count(counted, distinct$at_least) : counted;
	}

function save_distinct(distinct: Distinct): SavedDistinct
	{
	if ( distinct?$sketch || distinct?$at_least )
		return SavedDistinct($at_least=total(distinct));

	if ( ! distinct?$values )
		return distinct?$only ? SavedDistinct($only=distinct$only) : SavedDistinct();

	values_saved += |distinct$values|;
	return SavedDistinct($values=distinct$values);
	}

function restore_distinct(saved: SavedDistinct): Distinct
	{
	local distinct = Distinct();

	if ( saved?$only )
		distinct$only = saved$only;

	if ( saved?$values )
		count_many(distinct, saved$values);

	if ( saved?$at_least )
		distinct$at_least = saved$at_least;

	return distinct;
	}
