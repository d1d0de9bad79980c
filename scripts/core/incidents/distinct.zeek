##! Counts distinct addresses in bounded memory: exactly while they are few, and
##! with HyperLogLog sketches beyond.

@load base/utils/site
@load ../main

module Muster::Incidents;

export {
	## This is also how it is stored, without its sketches, which Zeek cannot store.
	type Distinct: record {
		## Most incidents have a single target, which then costs no table.
		only: addr &optional;
		values: set[addr] &optional;
		## How many of them are local. With sketches, these two are what was last stored.
		inside: count &default=0;
		at_least: count &default=0;
	};
}

type Sketches: record {
	inside: opaque of cardinality;
	outside: opaque of cardinality;
};

type Targets: record {
	exact: Distinct &default=Distinct();
	sketches: Sketches &optional;
	bytes: count &default=0;
	# The sketches get one in so many.
	step: count &default=1;
};

const value_bytes = 128;

# A sketch has a standard error of 0.8%. Past the budget it has 1 KiB, and 3%.
const sketch_bytes = 16384;
const distinct_budget = 192 * 1024 * 1024;
global distinct_bytes = 0;

function charge(targets: Targets, bytes: count)
	{
	distinct_bytes = distinct_bytes + bytes - targets$bytes;
	targets$bytes = bytes;
	}

function new_sketch(): opaque of cardinality
	{
	return distinct_bytes < distinct_budget ? hll_cardinality_init(0.02, 0.95) :
	    hll_cardinality_init(0.05, 0.8);
	}

# Brings *at_least* and *inside* up to date with the sketches.
function counted(targets: Targets): Distinct
	{
	if ( ! targets?$sketches )
		return targets$exact;

	local exact = targets$exact;
	local here = hll_cardinality_estimate(targets$sketches$inside);
	local all = here + hll_cardinality_estimate(targets$sketches$outside);

	exact$at_least = max_count(exact$at_least, double_to_count(all *
	    targets$step));
	exact$inside = max_count(exact$inside, double_to_count(exact$at_least * here /
	    max_double(all, 1)));
	return exact;
	}

function known_values(exact: Distinct): set[addr]
	{
	return exact?$values ? exact$values : exact?$only ? set(exact$only) :
	    addr_set();
	}

# May keep *values*.
function count_all(targets: Targets, values: set[addr], is_sampled: bool
    &default=F)
	{
	local exact = targets$exact;

	if ( ! targets?$sketches )
		{
		local known = known_values(exact);

		# Only a count that is whole can go on, and a sample would not give an exact number.
		if ( |known| == exact$at_least && ! is_sampled )
			for ( value in |known| == 0 ? values : values - known )
				exact$inside += value in Site::local_nets ? 1 : 0;

		values += known;
		exact$values = values;
		exact$at_least = max_count(exact$at_least, |values|);
		charge(targets, |values| * value_bytes);

		if ( |values| <= Muster::max_exact_targets
		    && distinct_bytes <= distinct_budget
		    && ! is_sampled )
			return;

		charge(targets, 0);
		targets$sketches = Sketches($inside=new_sketch(), $outside=new_sketch());
		charge(targets, distinct_bytes < distinct_budget ? 2 * sketch_bytes : 0);
		delete exact$values;
		}

	for ( value in values )
		if ( addr_to_counts(value)[-1] % targets$step == 0 )
			hll_cardinality_add(value in Site::local_nets ? targets$sketches$inside :
			    targets$sketches$outside, value);
	}

function count_one(targets: Targets, value: addr)
	{
	if ( targets$exact$at_least == 0 )
		targets$exact = Distinct($only=value, $at_least=1,
		    $inside=value in Site::local_nets ? 1 : 0);
	else if ( targets$exact?$values ? value !in targets$exact$values :
	    ! targets$exact?$only || value != targets$exact$only )
		count_all(targets, set(value));
	}

function restored(exact: Distinct, step: count): Targets
	{
	local targets = Targets($exact=exact, $step=step);

	charge(targets, exact?$values ? |exact$values| * value_bytes : 0);
	return targets;
	}
