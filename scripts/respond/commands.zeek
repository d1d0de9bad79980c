##! On the manager: the back end that runs the operator's commands, one at a time.

@load base/utils/exec
@load ./reconcile

module Muster::Respond;

# Zeek takes up to a second to see a process end, so one shell runs many commands.
# It starts none after its first second or two, so that an unblock need not wait long.
# Their output goes to a file, since a daemon that one leaves would keep a pipe open.
const max_commands_per_shell = 200;
const script_file = "muster-changes.sh";

const shell_start =
    "end=$(($(date +%s) + 1)); said=$(mktemp); trap 'rm -f $said' EXIT\n"
    + "run() { timeout -k 1 30 sh -c \"$1\" </dev/null >$said 2>&1 "
    + "&& echo 0 || echo \"$? $(head -n 1 $said | head -c 200)\"; [ $(date +%s) -le $end ] || exit 0; }\n";

# zeekctl replaces the installed scripts before it stops the manager, so after
# Muster's removal only this copy in the working directory can lift the blocks.
const spare_nft_block = "muster-nft-block";

function is_removed(): bool
	{
	return file_size(@DIR + "/nft-block") < 0;
	}

# With no store, or with Muster gone, no later manager would know of the blocks.
function is_last_run(): bool
	{
	return ! Muster::State::is_kept || is_removed();
	}

function runnable(command: string): string
	{
	return is_removed() ? subst_string(command, Muster::nft_block, "sh " +
	    spare_nft_block) : command;
	}

# nft-block takes batches, and so does a copy of it. Empty if there is none.
function batch_command(): string
	{
	local stem = remove_suffix(Muster::block_command, " add");

	return stem == /.*nft-block.?/ && Muster::unblock_command == stem + " delete" &&
	    Muster::batch_command == "" ? stem : Muster::batch_command;
	}

function arguments_of(change: Change): string
	{
	return change$lifts ? cat(" ", change$block$prefix) : fmt(" %s %.0f",
	    change$block$prefix, max_double(ceil(interval_to_double(
	    change$block$until - Muster::Runtime::timestamp())), 1.0));
	}

# A block that earlier commands have placed is lifted by those.
function command_for(change: Change): string
	{
	local command = ! change$lifts ? Muster::block_command : change$firewall ==
	    by_commands() ? Muster::unblock_command : decode_base64(
	    change$block$unblock_command);

	return safe_shell_quote(runnable(command) + arguments_of(change));
	}

# It prints a line for each change that it has tried. If the batch fails, each has its own try.
function script_for(batch: vector of Change): string
	{
	local together = runnable(batch_command());
	local singly = "";

	for ( _, change in batch )
		{
		singly += fmt("run %s\n", command_for(change));
		together = together == "" || change$firewall != by_commands() ? "" : together + (
		    change$lifts ? " delete" : " add" ) + arguments_of(change);
		}

	return shell_start + ( together == "" ? "" : fmt("timeout -k 1 10 sh -c %s </dev/null >/dev/null 2>&1 && yes 0 | head -n %d && exit\n",
	    safe_shell_quote(together), |batch|) ) + singly + "exit 0\n";
	}

# Each result is an exit status and a line of output. The other changes were not begun.
function take_results(batch: vector of Change, results: vector of string)
	{
	back_ends[by_any_command]$busy_until = Muster::Runtime::time_zero;

	for ( place, change in batch[: |results|] )
		{
		local words = split_string1(results[place], / /);

		finish_change(change, words[0] == "0" ? "" : fmt("the %s command %s",
		    change$lifts ? "unblock" : "block", words[0] == "124" ?
		    "did not end within 30 s" : fmt("ended with %s: %s",
		    words[0], escape_string(words[-1]))));
		}
	}

function run_commands(batch: vector of Change)
	{
	local command = Exec::Command($cmd="sh " + script_file);

	back_ends[by_any_command]$busy_until = current_time() + 2min;

	if ( ! Muster::Runtime::replace_file(script_file, script_for(batch)) )
		take_results(batch, vector("126 the manager's directory cannot be written"));
	else
		when [command, batch] ( local result = Exec::run(command) )
			{
			take_results(batch, result?$stdout ? result$stdout : vector(
			    "127 the shell did not run"));
			}
		timeout 1min
			{
			if ( ! zeek_is_terminating() )
				take_results(batch, vector("124"));
			}
	}

# With no later manager to retry it. A script cannot read an exit status at once, but it can see a file appear.
function lift_before_stopping(change: Change)
	{
	piped_exec(fmt("for try in 1 2 3; do timeout -k 1 10 sh -c %s </dev/null && exit; done; touch muster-unblock.failed",
	    command_for(change)), "");
	finish_change(change, file_size("muster-unblock.failed") >= 0 && unlink(
	    "muster-unblock.failed") ? "the unblock command failed as the manager stopped, and nothing will retry it"
	    : "");
	}

function apply_commands(batch: vector of Change)
	{
	if ( ! zeek_is_terminating() )
		run_commands(batch[:max_commands_per_shell]);
	else if ( is_last_run() )
		for ( _, change in batch )
			lift_before_stopping(change);
	}

event zeek_init() &priority=1000
	{
	back_ends[by_any_command] = BackEnd($apply=apply_commands);

	if ( Muster::nft_block in Muster::unblock_command && ! is_dry_run() )
		piped_exec(fmt("cp %s %s", safe_shell_quote(@DIR
		    + "/nft-block"), spare_nft_block), "");
	}
