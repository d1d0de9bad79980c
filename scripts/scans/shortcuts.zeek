##! On workers: most probes are SYNs from a few known scanners. This index finds
##! their tallies without the function calls that other probes take.

@load ./summaries

module Muster::Scans;

# By the very address that a scanner uses, unless an exemption may name that.
global shortcuts: table[addr] of Tally;

# Probes of these targets and ports must be held against the exemptions.
global maybe_exempt = Muster::Files::Prefilter();

function add_shortcut(src: addr, tally: Tally)
	{
	if ( src in maybe_exempt$sources )
		return;

	if ( |shortcuts| >= Muster::max_known_scanners )
		clear_table(shortcuts);

	shortcuts[src] = tally;
	}

hook tally_ended()
	{
	clear_table(shortcuts);
	}

hook Muster::Files::activated(contents: Muster::Files::Contents)
	{
	clear_table(shortcuts);
	maybe_exempt = Muster::Files::prefilter_for("scans");
	}
