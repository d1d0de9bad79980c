##! Where the operator's commands are the only firewall, this plugin takes the rules for
##! what they have done, so that NetControl's log and events show it. NetControl tells
##! the workers the names of its functions, so they exist on every node.

@load ./main

module Muster::Respond;

const location = "Muster";

function has_commands(): bool
	{
	return Muster::block_command != "" && Muster::unblock_command != "";
	}

function has_list(): bool
	{
	return Muster::block_list_file != "";
	}

function uses_plugins(): bool
	{
	return ( ! has_commands() && ! has_list() )
	    || |lookup_ID("NetControl::plugins") as vector of NetControl::PluginState| > 1;
	}

function is_ours(rule: NetControl::Rule): bool
	{
	return rule?$location && rule$location == location;
	}

function plugin_name(plugin: NetControl::PluginState): string
	{
	return "Muster::commands";
	}

function plugin_add(plugin: NetControl::PluginState, rule: NetControl::Rule)
    : bool
	{
	if ( uses_plugins() || ! is_ours(rule) )
		return F;

	event NetControl::rule_added(rule, plugin, "");
	return T;
	}

function plugin_remove(plugin: NetControl::PluginState, rule: NetControl::Rule,
    reason: string): bool
	{
	event NetControl::rule_removed(rule, plugin, "");
	return T;
	}

event NetControl::init()
	{
	if ( has_commands() || has_list() )
		NetControl::activate(NetControl::PluginState($plugin=NetControl::Plugin(
		    $name=plugin_name, $can_expire=T, $add_rule=plugin_add,
		    $remove_rule=plugin_remove)), 0);
	else if ( Muster::block_command != Muster::unblock_command
	    && Muster::Runtime::is_manager )
		Reporter::error("Muster: set both Muster::block_command and Muster::unblock_command; nothing is blocked until then");
	}
