##! Tells how a request is read and which rule decides it, for `zeek-muster explain`.

module Muster::URLs;

export {
	type Explanation: record {
		## The readings of the target.
		paths: vector of string;
		queries: vector of string;
		## What its parameters and traversals name, read as files.
		values: vector of string;
		## The rule that decides, apart from exemptions.
		rule: string &optional;
		severity: string &optional;
		## The other rules that match, each as "name: reason".
		passed_over: vector of string &default=vector();
	};

	## On a worker.
	##
	## status: Of the reply, or 0 for none.
	global explain: function(method: string, host: string, uri: string,
	    status: count): Explanation;
}

function in_order(texts: set[string]): vector of string
	{
	return sort(texts as vector of string, strcmp);
	}

function by_rank(a: Rule, b: Rule): int
	{
	return outranks(a, b) ? -1 : +1;
	}

function explain(method: string, host: string, uri: string, status: count)
    : Explanation
	{
	local readings = read_request(to_upper(method), uri[:
	    Muster::max_target_length]);
	local explanation = Explanation($paths=in_order(readings["path"]),
	    $queries=in_order(readings["query"]), $values=in_order(
	    readings["value"] | readings["traversal"]));
	local name = |readings["host"]| > 0 ? in_order(readings["host"])[0] :
	    normalise_host(host);

	add readings["host"][normalise_host(host)];

	local rules = |uri| > Muster::max_target_length ? anomaly_rules(
	    "oversized-target") : matching_rules(readings, to_upper(method));

	sort(rules, by_rank);

	for ( _, rule in rules )
		if ( rule?$host && ! is_on_host(rule, name) )
			explanation$passed_over += fmt("%s: only on the host %s", rule$name,
			    rule$host);
		else if ( rule$needs_guessing && ( explanation?$rule || status / 100 != 2 ) )
			next;
		else if ( ! applies_to_status(rule, status) )
			explanation$passed_over += fmt("%s: only with the status %s", rule$name,
			    rule$status);
		else if ( rule$needs_guessing )
			explanation$passed_over += fmt("%s: only for a source that is guessing",
			    rule$name);
		else if ( explanation?$rule )
			explanation$passed_over += fmt("%s: %s comes first", rule$name,
			    explanation$rule);
		else
			{
			explanation$rule = rule$name;
			explanation$severity = rule$severity;
			}

	return explanation;
	}
