##! Counts distinct addresses in bounded memory: exactly while they are few, and
##! with a HyperLogLog sketch beyond.

@load ../common

module Muster;

type Distinct: record {
	# Most incidents have a single target, which then costs no table.
	only: addr &optional;
	values: set[addr] &optional;
	sketch: opaque of cardinality &optional;
};

const max_exact_values = 512;

# A sketch has 65,536 one-byte registers, for a standard error of 0.4%.
const sketch_bytes = 65536;
const value_bytes = 128;

const max_distinct_bytes = 192 * 1024 * 1024;
global distinct_bytes = 0;

function release_distinct(distinct: Distinct)
	{
	if ( distinct?$sketch )
		distinct_bytes -= sketch_bytes;
	else if ( distinct?$values )
		distinct_bytes -= |distinct$values| * value_bytes;
	}

function switch_to_sketch(distinct: Distinct)
	{
	release_distinct(distinct);
	distinct_bytes += sketch_bytes;
	distinct$sketch = hll_cardinality_init(0.01, 0.95);

	for ( value in distinct$values )
		hll_cardinality_add(distinct$sketch, value);

	delete distinct$values;
	}

function count_distinct(distinct: Distinct, value: addr)
	{
	if ( distinct?$values && value in distinct$values )
		return;

	if ( distinct?$sketch )
		{
		hll_cardinality_add(distinct$sketch, value);
		return;
		}

	if ( ! distinct?$only && ! distinct?$values )
		distinct$only = value;

	if ( ! distinct?$values && value == distinct$only )
		return;

	if ( distinct_bytes >= max_distinct_bytes )
		{
		evictions["incident_targets"] += 1;
		return;
		}

	if ( ! distinct?$values )
		{
		distinct$values = set(distinct$only);
		distinct_bytes += value_bytes;
		}

	add distinct$values[value];
	distinct_bytes += value_bytes;

	if ( |distinct$values| > max_exact_values )
		switch_to_sketch(distinct);
	}

function has_all(distinct: Distinct, values: set[addr]): bool &is_used
	{
	return distinct?$values && values <= distinct$values;
	}

# Leaves out, in one step, what is known to be counted.
function uncounted(distinct: Distinct, values: set[addr]): set[addr] &is_used
	{
	return distinct?$values ? values - distinct$values : values;
	}

# Several times as quick as one by one. May keep *values*.
function count_all(distinct: Distinct, values: set[addr])
	{
	if ( distinct?$sketch )
		{
		for ( value in values )
			hll_cardinality_add(distinct$sketch, value);
		}
	else if ( |values| < 2 || distinct_bytes >= max_distinct_bytes )
		{
		for ( value in values )
			count_distinct(distinct, value);
		}
	else
		{
		release_distinct(distinct);

		if ( distinct?$values )
			distinct$values += values;
		else
			distinct$values = values;

		if ( distinct?$only )
			add distinct$values[distinct$only];

		distinct_bytes += |distinct$values| * value_bytes;

		if ( |distinct$values| > max_exact_values )
			switch_to_sketch(distinct);
		}
	}

# Unlike port_to_count, |p| tells the protocols apart.
function port_value(p: port): addr
	{
	return count_to_v4_addr(|p|);
	}

function count_ports(distinct: Distinct, ports: set[port])
	{
	local values: set[addr];

	for ( p in ports )
		add values[port_value(p)];

	count_all(distinct, values);
	}

function distinct_total(distinct: Distinct): count
	{
	if ( ! distinct?$sketch )
		return distinct?$values ? |distinct$values| : distinct?$only ? 1 : 0;

	local estimate = hll_cardinality_estimate(distinct$sketch);
	local load = estimate / sketch_bytes;

	# Zeek's estimator runs 2.4% high where it leaves linear counting, and less beyond.
	if ( load > 2.5 )
		estimate = estimate / ( 1 + 0.024 * exp(-1.7 * ( load - 2.56 )) );

	return double_to_count(estimate);
	}
