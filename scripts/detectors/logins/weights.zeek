##! On proxies: which of a source's failures are guesses. A new password is one, and so is a new
##! account. Where the password is hidden, a repeat at one account may be a device with a stale one.

@load ./attempts

module Muster::Logins;

# One stale credential has one shape, or two when its size is at the edge of a block.
const varied_shapes = 3;

# Devices fail in bursts, and then wait. The longest burst in public reports has 8.
const min_run = 10;

# A timer's pauses differ by less than this share of their length. No device is known to retry
# at whim for long, so a hundred repeats after other pauses make ten guesses.
const timer_jitter = 0.2;
const untimed_weight = 0.1;

# A tool that waits for each answer can be as even as a timer, but is quicker than this.
const shortest_timer = 2sec;

# A user mistypes this often for each login, with a few to spare.
const typos_per_login = 3;
const spare_typos = 5;

# Behind a NAT, users also mistype their names or give up. Each login there excuses this much,
# but not twice the threshold at one account.
const shared_offset = 0.25;

# What a source has failed with at one account.
type Series: record {
	shapes: set[count] &default=set();
	# The latest failures that have followed each other closely.
	run: vector of Muster::Attempt &default=vector();
	# The latest pause between two runs, and the latest within one.
	pause: interval &default=0sec;
	step: interval &default=0sec;
	even_steps: count &default=0;
};

# What the guesses add up to.
type Sums: record {
	by_account: table[string] of double &default=table();
	# The weight of those whose account or password was seen to be new.
	sure: double &default=0.0;
	# The failures, less those that both a log and a worker have told of.
	failures: vector of Muster::Attempt &default=vector();
	is_timed: bool &default=F;
};

function is_like(a: interval, b: interval): bool
	{
	return |a - b| <= timer_jitter * |a|;
	}

# A worker's view of a failure is left out where a server's log has it too. Nothing ties the two
# together but their source and protocol, and Zeek infers more failures of SSH than there are. So
# each line stands for two.
function distinct_failures(tally: Muster::Tally): vector of Muster::Attempt
	{
	local lines: table[string] of int &default=+0;
	local kept: vector of Muster::Attempt = vector();

	# A site's script may count for this counter too.
	for ( _, failure in tally$attempts )
		if ( ! failure?$guess )
			failure$guess = Guess($account="", $protocol="login", $server=cat(
			    failure$dst), $place="", $is_inferred=T);
		else if ( failure$guess$log != "" )
			lines[failure$guess$protocol] += 2;

	for ( _, failure in Muster::attempts_in_order(tally) )
		if ( failure$guess$log != ""
		    || --lines[remove_prefix(failure$guess$protocol, "short-")] < 0 )
			kept += failure;
		else
			failure$weight = 0;

	return kept;
	}

function weigh_repeat(failure: Muster::Attempt, series: Series)
	{
	local pause = failure$ts - series$run[-1]$ts;

	failure$weight = pause <= failure$guess$gap || series$pause == 0sec || is_like(
	    pause, series$pause) ? 0.0 : untimed_weight;

	if ( pause <= failure$guess$gap )
		{
		series$even_steps = pause >= shortest_timer && is_like(pause, series$step) ?
		    series$even_steps + 1 : 0;
		series$step = pause;
		}
	else
		{
		series$pause = pause;
		series$run = vector();
		}
	}

# Sets the weight of each failure. A device asks several servers for the same account, but a
# server that logs it or hides it keeps its own accounts.
function weigh(tally: Muster::Tally): Sums
	{
	local all: table[string, string] of Series &default_insert=Series();
	local sums = Sums($failures=distinct_failures(tally),
	    $by_account=table() &default=0.0);

	for ( _, failure in sums$failures )
		if ( failure$guess$is_hidden )
			{
			local guess = failure$guess;
			local series = all[guess$account, guess$log != "" || guess$protocol == "ssh" ?
			    guess$server : ""];

			failure$weight = 1;

			if ( guess$shape in series$shapes && |series$shapes| < varied_shapes )
				weigh_repeat(failure, series);

			add series$shapes[guess$shape];
			series$run += failure;
			sums$is_timed = series$even_steps + 2 >= min_run;

			if ( |series$run| >= min_run )
				for ( _, each in series$run[|series$run| == min_run ? 0 : -1 :] )
					each$weight = 1;
			}

	for ( _, failure in sums$failures )
		{
		sums$sure += ! failure$guess$is_hidden || ( failure$guess$account !in
		    sums$by_account && ! starts_with(failure$guess$protocol,
		    "short-") ) ? 1.0 : 0.0;
		sums$by_account[failure$guess$account] += failure$weight;
		}

	return sums;
	}

# The few failures at an account whose user has also logged in weigh nothing. Returns how much
# more the logins excuse: a login whose account is hidden may be anyone's.
function forgive_typos(tally: Muster::Tally, sums: Sums): double
	{
	local logins: table[string] of count &default=0;
	local heaviest = 0.0;

	for ( [_, _, item, _] in tally$successes )
		++logins[account_in(item)];

	for ( _, failure in sums$failures )
		if ( failure$guess$account in logins
		    && sums$by_account[failure$guess$account] <= spare_typos + typos_per_login * logins[failure$guess$account] )
			failure$weight = 0;
		else
			heaviest = max_double(heaviest, sums$by_account[failure$guess$account]);

	return heaviest >= 2 * Muster::guessing_threshold ? 0.0 : shared_offset *
	    |tally$successes| + typos_per_login * logins[""];
	}
