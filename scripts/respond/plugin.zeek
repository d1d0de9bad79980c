##! The NetControl plugin that runs the operator's commands. NetControl tells the
##! workers of it by the names of its functions, so they exist on every node.

@load ./main

module Muster::Respond;

# A handler breaks if it takes the rule.
global adding_rule: hook(plugin: NetControl::PluginState,
    rule: NetControl::Rule);
global removing_rule: hook(plugin: NetControl::PluginState,
    rule: NetControl::Rule);

function has_commands(): bool
	{
	return Muster::block_command != "" && Muster::unblock_command != "";
	}

function plugin_name(plugin: NetControl::PluginState): string
	{
	return "Muster::commands";
	}

function plugin_add(plugin: NetControl::PluginState, rule: NetControl::Rule)
    : bool
	{
	return ! hook adding_rule(plugin, rule);
	}

function plugin_remove(plugin: NetControl::PluginState, rule: NetControl::Rule,
    reason: string): bool
	{
	return ! hook removing_rule(plugin, rule);
	}

event NetControl::init()
	{
	if ( has_commands() )
		NetControl::activate(NetControl::PluginState($plugin=NetControl::Plugin(
		    $name=plugin_name, $can_expire=T, $add_rule=plugin_add,
		    $remove_rule=plugin_remove)), 0);
	else if ( Muster::block_command != Muster::unblock_command
	    && Muster::Runtime::is_manager )
		Reporter::error("Muster: set both Muster::block_command and Muster::unblock_command; nothing is blocked until then");
	}
