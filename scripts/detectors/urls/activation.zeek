##! Puts a new version of the rules in force. Its index is built in slices, while the old one serves.

@load ./default-rules
@load ./index

module Muster::URLs;

# The rules that are still to be indexed, from the last one on, and the index that gets them.
global to_index: vector of Rule;
global coming: Index;

# Even freeing the old index takes two steps of its own.
global retired: vector of Index;

function index_next(): bool
	{
	if ( |to_index| > 0 )
		{
		if ( to_index[-1]$name !in from_files$rules_off )
			index_rule(coming, to_index[-1]);

		to_index[-1 :] = vector();
		}
	else if ( ! same_object(coming, index) )
		{
		retired += index;
		install(coming);
		Muster::Web::notable_targets = needs_a_look;
		Muster::Runtime::switch_events("Muster::hosts", index$needs_hosts);
		}
	else if ( |retired| > 0 && retired[0]?$needles )
		delete retired[0]$needles;
	else
		retired = vector();

	return |retired| > 0 || ! same_object(coming, index);
	}

# Until a node has its first version it matches nothing of the site's, so that one cannot wait.
function activate_rules(contents: Muster::Files::Contents)
	{
	local is_first = from_files$version == 0;

	from_files = contents;
	coming = Index();
	to_index = default_rules[0:];
	to_index += contents$url_rules;

	while ( is_first && index_next() )
		next;

	Muster::Runtime::in_slices("rules", index_next);
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	if ( |contents$url_rules| + |contents$rules_off| + |from_files$url_rules| +
	    |from_files$rules_off| > 0 )
		activate_rules(contents);
	else
		from_files = contents;
	}

# The alarm may have been raised before the files arrived.
hook Muster::alarm_policy(alarm: Muster::Alarm) &priority=100
	{
	if ( alarm$note == Muster::Sensitive_URL
	    && alarm?$rule
	    && alarm$rule in from_files$rules_off )
		break;
	}

event zeek_init()
	{
	for ( _, rule in default_rules )
		choose_needles(rule, table());

	activate_rules(Muster::Files::Contents());
	}
