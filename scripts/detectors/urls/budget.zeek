##! Bounds the work on one request. A request that needs more alarms as "over-complex".

module Muster::URLs;

# In units of one byte of a search-and-replace. Other steps are weighed to match.
const work_per_byte = 6;

global work_left = +0;

# Normalising and matching get a budget each, so that what was read is still matched.
function start_budget(bytes: count)
	{
	work_left = work_per_byte * max_count(bytes, 32768);
	}

# False once the budget is used up.
function spend(work: count): bool
	{
	work_left -= work;
	return work_left > 0;
	}
