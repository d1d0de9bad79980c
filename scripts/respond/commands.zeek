##! On the manager: makes changes with the operator's commands, one at a time.

@load base/utils/exec
@load ./changes

module Muster::Respond;

global is_running = F;

# Zeek takes up to a second to see a process end, so one shell runs many commands.
# It starts none after its first second or two, so that an unblock need not wait long.
# Their output goes to a file, since a daemon that one leaves would keep a pipe open.
const max_commands_per_shell = 200;
# Zeek garbles a longer input.
const max_script_bytes = 60000;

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

function command_for(change: Change): string
	{
	local block = change$block;
	local line = fmt("%s %s %.0f", Muster::block_command, block$prefix, max_double(
	    ceil(interval_to_double(block$until -
	    Muster::Runtime::timestamp())), 1.0));

	if ( change$lifts )
		line = fmt("%s %s", change$firewall == by_commands() ? Muster::unblock_command :
		    decode_base64(block$unblock_command), block$prefix);

	return is_removed() ? subst_string(line, Muster::nft_block, "sh " +
	    spare_nft_block) : line;
	}

# nft-block makes many changes for the cost of one. If that fails, each has its own try.
function try_at_once(lines: vector of string): string
	{
	local all = Muster::nft_block;

	for ( _, line in lines )
		{
		local arguments = line[|Muster::nft_block| :];

		if ( ! starts_with(line, Muster::nft_block)
		    || arguments != / (add|delete) [0-9a-f.:\/ ]+/ )
			return "";

		all += arguments;
		}

	return fmt(
	    "timeout -k 1 10 %s >/dev/null 2>&1 && yes 0 | head -n %d && exit\n",
	    all, |lines|);
	}

# Each result is an exit status and a line of output. The other changes were not begun.
function take_results(batch: vector of Change, results: vector of string)
	{
	is_running = F;

	for ( place, change in batch[: |results|] )
		{
		local words = split_string1(results[place], / /);

		finish_change(change, words[0] == "0" ? "" : fmt("the %s command %s",
		    change$lifts ? "unblock" : "block", words[0] == "124" ?
		    "did not end within 30 s" : fmt("ended with %s: %s",
		    words[0], escape_string(words[-1]))));
		}
	}

hook Muster::Runtime::flush() &priority=-5
	{
	if ( |changes| == 0 || is_running || is_dry_run() || zeek_is_terminating() )
		return;

	local longest = |safe_shell_quote(Muster::block_command +
	    Muster::unblock_command)| + 100;
	local batch = due_changes(by_any_command)[: max_count(1, min_count(
	    max_commands_per_shell, max_script_bytes / 2 / longest))];
	local lines: vector of string = vector();

	if ( |batch| == 0 )
		return;

	for ( _, change in batch )
		lines += command_for(change);

	local script = shell_start + try_at_once(lines);

	for ( _, line in lines )
		script += fmt("run %s\n", safe_shell_quote(line));

	local command = Exec::Command($cmd="sh", $stdin=script + "exit 0\n");

	is_running = T;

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

event zeek_init()
	{
	if ( Muster::nft_block in Muster::unblock_command && ! is_dry_run() )
		piped_exec(fmt("cp %s %s", safe_shell_quote(@DIR
		    + "/nft-block"), spare_nft_block), "");
	}

# With no later manager to retry them. A script cannot read an exit status at once, but it can see a file appear.
function lift_before_stopping()
	{
	for ( _, change in changes )
		change$due = Muster::Runtime::time_zero;

	for ( _, change in due_changes(by_any_command) )
		if ( change$lifts )
			{
			piped_exec(fmt("for try in 1 2 3; do timeout -k 1 10 sh -c %s </dev/null && exit; done; touch muster-unblock.failed",
			    safe_shell_quote(command_for(change))), "");
			finish_change(change, file_size("muster-unblock.failed") >= 0 && unlink(
			    "muster-unblock.failed") ? "the unblock command failed as the manager stopped, and nothing will retry it"
			    : "");
			}
	}
