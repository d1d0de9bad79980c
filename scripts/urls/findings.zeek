##! The rules that a request line matches. A probe for a file is sent to server
##! after server, so the answers for recent ones are kept.

@load ./index

module Muster;

type Finding: record {
	rules: vector of UrlRule;
	# Holds the host if the target names one.
	hosts: vector of string;
};

global findings: table[string, string] of Finding;
const max_findings = 1000;
const max_kept_line = 256;

function finding_for(method: string, uri: string): Finding
	{
	if ( |uri| > max_target_length )
		return Finding($hosts=vector(""), $rules=matching_rules(table(["anomaly"] =
		    vector("oversized-target"), ["host"] = vector("")),
		    to_upper(method)));

	if ( [method, uri] in findings )
		return findings[method, uri];

	local readings = read_target(uri);
	local finding = Finding($rules=matching_rules(readings, to_upper(method)),
	    $hosts=readings["host"]);

	if ( |finding$rules| > 0 && |method| + |uri| <= max_kept_line )
		{
		if ( |findings| >= max_findings )
			clear_table(findings);

		findings[method, uri] = finding;
		}

	return finding;
	}
