##! Tells the harness how Muster reads the one request that it is given.

@load ../config/answer

@load ./explanation

module MusterHarness;

function escaped(texts: vector of string): vector of string
	{
	local results: vector of string = vector();

	for ( _, text in texts )
		results += escape_string(text);

	return results;
	}

hook Muster::Web::request_logged(c: connection)
	{
	local explanation = Muster::URLs::explain(c$http$method, c$http?$muster_host ?
	    c$http$muster_host : "", c$http$muster_target, c$http$status_code);

	explanation$paths = escaped(explanation$paths);
	explanation$queries = escaped(explanation$queries);
	explanation$values = escaped(explanation$values);
	answer(explanation);
	}
