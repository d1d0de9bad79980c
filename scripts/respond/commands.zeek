##! A NetControl plugin that runs the operator's commands, one at a time so that
##! a block and its removal keep their order.

@load base/utils/exec
@load ./main

module Muster::Respond;

type Job: record {
	plugin: NetControl::PluginState;
	rule: NetControl::Rule;
	adding: bool;
};

const command_timeout = 30sec;
const max_jobs = 5000;

global jobs: vector of Job;

# What a command may have blocked, and none has unblocked since.
global commanded: set[subnet];

global run_next_job: event();

# zeekctl replaces the installed scripts before it stops the manager, so after
# Muster's removal only this copy in the working directory can lift the blocks.
const spare_nft_block = "muster-nft-block";

function unblock_line(prefix: subnet): string
	{
	local command = Muster::unblock_command;

	if ( Muster::nft_block in command && file_size(spare_nft_block) > 0 )
		command = subst_string(command, Muster::nft_block, "sh " + spare_nft_block);

	return fmt("%s %s", command, prefix);
	}

function finish_job(job: Job, error: string)
	{
	if ( error != "" )
		{
		Reporter::warning(fmt("Muster: the %s command for %s %s", job$adding ? "block" :
		    "unblock", job$rule$entity$ip, error));
		event NetControl::rule_error(job$rule, job$plugin, error);
		}
	else if ( job$adding )
		event NetControl::rule_added(job$rule, job$plugin);
	else
		{
		delete commanded[job$rule$entity$ip];
		event NetControl::rule_removed(job$rule, job$plugin);
		}

	jobs = jobs[1:];

	if ( |jobs| > 0 )
		event run_next_job();
	}

function error_in(result: Exec::Result): string
	{
	if ( result$exit_code == 0 && ! result$signal_exit )
		return "";

	return fmt("ended with %d: %s", result$exit_code, result?$stderr ?
	    result$stderr[0][:200] : "");
	}

event Muster::Respond::run_next_job()
	{
	local job = jobs[0];
	local prefix = job$rule$entity$ip;
	local line = unblock_line(prefix);

	if ( job$adding )
		{
		add commanded[prefix];
		line = fmt("%s %s %.0f", Muster::block_command, prefix, job$rule?$expire ?
		    ceil(|job$rule$expire|) : 0.0);
		}

	when [job, line] ( local result = Exec::run(Exec::Command($cmd=line)) )
		{
		finish_job(job, error_in(result));
		}
	timeout command_timeout
		{
		finish_job(job, fmt("did not end within %s", command_timeout));
		}
	}

function queue_job(job: Job): bool
	{
	local rule = job$rule;

	if ( rule$ty != NetControl::DROP
	    || rule$entity$ty != NetControl::ADDRESS
	    || ( job$adding && |jobs| >= max_jobs ) )
		return F;

	jobs += job;

	if ( |jobs| == 1 )
		event run_next_job();

	return T;
	}

function plugin_name(plugin: NetControl::PluginState): string
	{
	return "Muster::commands";
	}

function plugin_add(plugin: NetControl::PluginState, rule: NetControl::Rule)
    : bool
	{
	return queue_job(Job($plugin=plugin, $rule=rule, $adding=T));
	}

function plugin_remove(plugin: NetControl::PluginState, rule: NetControl::Rule,
    reason: string): bool
	{
	return queue_job(Job($plugin=plugin, $rule=rule, $adding=F));
	}

event NetControl::init()
	{
	if ( Muster::block_command == "" || Muster::unblock_command == "" )
		{
		if ( Muster::block_command != Muster::unblock_command )
			Reporter::error("Muster: set both Muster::block_command and Muster::unblock_command; nothing is blocked until then");

		return;
		}

	if ( Muster::nft_block in Muster::unblock_command )
		piped_exec(fmt("cp %s %s", safe_shell_quote(@DIR
		    + "/nft-block"), spare_nft_block), "");

	local plugin = NetControl::Plugin($name=plugin_name, $can_expire=F,
	    $add_rule=plugin_add, $remove_rule=plugin_remove);

	NetControl::activate(NetControl::PluginState($plugin=plugin), 0);
	}

# The next manager will not know of these blocks, so they must not outlast this one.
hook Muster::Runtime::stop_incidents() &priority=-5
	{
	for ( prefix in commanded )
		piped_exec(unblock_line(prefix), "");
	}
