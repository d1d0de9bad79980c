##! zeekctl muster.exempt, muster.unexempt and muster.exemptions. The store keeps these
##! exemptions, and they are parsed and handed out like the lines of one more file.

@load ../files
@load ./requests

module Muster::Control;

type Exempted: record {
	prefix: subnet;
	since: time;
	until: time &optional;
	who: string;
	why: string;
};

redef record Reply += {
	exemptions: vector of Exempted &optional;
	# What the command was about, which for an IPv6 host is its /64.
	prefix: subnet &optional;
	# The nodes that are up, and do not have them all yet.
	behind: set[string] &optional;
};

const exempt_keys = "Muster/exempt/";
const max_exempted = 1000;

global exempted: table[string] of Exempted;

# The version of the exemptions that each node has lately reported.
global versions: table[string] of count &write_expire=10sec;

function hand_out()
	{
	Muster::Files::set_commanded(join_string_vec(sort(table_keys(exempted) as set[
	    string] as vector of string, strcmp), "\n"));
	}

function exempt(request: Request, reply: Reply, prefix: subnet)
	{
	local entry = Exempted($prefix=prefix, $since=current_time(), $who=request$who,
	    $why=request$why);

	if ( request?$duration )
		entry$until = current_time() + request$duration;

	if ( |exempted| >= max_exempted
	    || ! Muster::State::put(cat(exempt_keys, prefix), entry, request?$duration ? request$duration : 36500days) )
		{
		reply$error = "there is no room for another; list it in one of Muster::exemption_files";
		return;
		}

	exempted[cat(prefix)] = entry;
	log_command(request, cat(prefix));
	}

function unexempt(request: Request, reply: Reply, prefix: subnet)
	{
	if ( cat(prefix) !in exempted )
		{
		reply$error = fmt("%s has no exemption from muster.exempt; see zeekctl muster.exemptions",
		    prefix);
		return;
		}

	delete exempted[cat(prefix)];
	Muster::State::erase(cat(exempt_keys, prefix));
	log_command(request, cat(prefix));
	}

hook handle(request: Request, reply: Reply)
	{
	if ( request$command !in set("exempt", "unexempt", "exemptions") )
		return;

	if ( request$command != "exemptions" )
		{
		local own = Muster::Runtime::source_prefix(subnet_to_addr(request$prefix));
		reply$prefix = subnet_width(request$prefix) > subnet_width(own) ? own :
		    request$prefix;

		if ( request$command == "exempt" )
			exempt(request, reply, reply$prefix);
		else
			unexempt(request, reply, reply$prefix);

		hand_out();
		}

	reply$exemptions = table_values(exempted) as vector of Exempted;
	reply$behind = set();

	for ( node, version in versions )
		if ( version != Muster::Files::active$version
		    || ! Muster::Files::has_commanded() )
			add reply$behind[node];

	break;
	}

hook Muster::Delivery::checking_node(report: Muster::Delivery::Report)
	{
	versions[report$ledger$node] = report$lists_version;
	}

hook Muster::Runtime::each_second()
	{
	for ( _, entry in table_values(exempted) as vector of Exempted )
		if ( entry?$until && entry$until <= current_time() )
			{
			delete exempted[cat(entry$prefix)];
			hand_out();
			}
	}

hook Muster::State::restored() &priority=-1
	{
	for ( prefix, kept in Muster::State::get_all(exempt_keys, Exempted) )
		exempted[prefix] = kept as Exempted;

	hand_out();
	}
