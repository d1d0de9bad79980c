##! On the manager: runs the operator's commands, one at a time. Only the latest wish
##! for a prefix waits, so a command that keeps failing makes nothing grow.

@load base/utils/exec
@load ./plugin

module Muster::Respond;

type Job: record {
	prefix: subnet;
	# Unset for an unblock.
	until: time &optional;
};

# Runs after each command. *error* is empty if it worked.
global job_done: hook(job: Job, error: string);

# By prefix. Removals go first, and repeats of what the firewall should have go last.
global removals: table[string] of Job &ordered;
global additions: table[string] of Job &ordered;
global repeats: table[string] of Job &ordered;

global running: vector of Job;

# Zeek takes up to a second to see a process end, so one shell runs many commands.
# It starts none after its first second or two, so that a removal need not wait long.
const max_jobs_per_shell = 200;
const shell_start = "end=$(($(date +%s) + 1))\n"
    + "run() { [ $(date +%s) -le $end ] || exit 0; timeout -k 1 30 sh -c \"$1\" </dev/null >muster-command.txt 2>&1; "
    + "echo \"$? $(head -n 1 muster-command.txt)\"; }\n";

# zeekctl replaces the installed scripts before it stops the manager, so after
# Muster's removal only this copy in the working directory can lift the blocks.
const spare_nft_block = "muster-nft-block";

function is_dry_run(): bool
	{
	return Muster::block_dry_run || Muster::log_only || reading_traces();
	}

function is_removed(): bool
	{
	return file_size(@DIR + "/nft-block") < 0;
	}

function command_for(job: Job): string
	{
	local line = job?$until ? fmt("%s %s %.0f", Muster::block_command, job$prefix,
	    max_double(ceil(|job$until - network_time()|), 1.0)) : fmt("%s %s",
	    Muster::unblock_command, job$prefix);

	return is_removed() ? subst_string(line, Muster::nft_block, "sh " +
	    spare_nft_block) : line;
	}

function is_queued(key: string): bool
	{
	return key in removals || key in additions || key in repeats;
	}

function queue_job(job: Job, is_repeat: bool)
	{
	local key = cat(job$prefix);

	if ( ! has_commands() || ( is_repeat && is_queued(key) ) )
		return;

	delete removals[key];
	delete additions[key];
	delete repeats[key];

	if ( ! job?$until )
		removals[key] = job;
	else if ( is_repeat )
		repeats[key] = job;
	else
		additions[key] = job;
	}

# The jobs stay in their queues until they have run.
function finish_jobs(results: vector of string)
	{
	for ( place, job in running[: |results|] )
		{
		local key = cat(job$prefix);
		local words = split_string1(results[place], / /);

		for ( _, queue in vector(removals, additions, repeats) )
			if ( key in queue && same_object(queue[key], job) )
				delete queue[key];

		hook job_done(job, words[0] == "0" ? "" : words[0] == "124" ?
		    "did not end within 30 s" : fmt("ended with %s: %s",
		    words[0], words[-1][:200]));
		}

	running = vector();
	}

function run_jobs()
	{
	local script = shell_start;

	for ( _, queue in vector(removals, additions, repeats) )
		for ( _, job in queue )
			if ( |running| < max_jobs_per_shell )
				{
				running += job;
				script += fmt("run %s\n", safe_shell_quote(command_for(job)));
				}

	local command = Exec::Command($cmd="sh", $stdin=script + "exit 0\n");

	when [command] ( local result = Exec::run(command) )
		{
		finish_jobs(result?$stdout ? result$stdout : vector(
		    "127 the shell did not run"));
		}
	timeout 1min
		{
		if ( ! zeek_is_terminating() )
			finish_jobs(vector("124"));
		}
	}

hook Muster::Runtime::flush() &priority=-5
	{
	if ( |removals| + |additions| + |repeats| == 0
	    || |running| > 0
	    || zeek_is_terminating() )
		return;

	if ( ! is_dry_run() )
		{
		run_jobs();
		return;
		}

	for ( _, queue in vector(removals, additions, repeats) )
		clear_table(queue);
	}

event zeek_init()
	{
	if ( Muster::nft_block in Muster::unblock_command && ! is_dry_run() )
		piped_exec(fmt("cp %s %s", safe_shell_quote(@DIR
		    + "/nft-block"), spare_nft_block), "");
	}

hook Muster::Runtime::stop_incidents() &priority=-5
	{
	if ( ! is_dry_run() )
		for ( _, job in removals )
			piped_exec(command_for(job), "");
	}
