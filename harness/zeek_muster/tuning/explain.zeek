##! Tells the harness how Muster reads the one request that it sends.

@load ../config/answer

module MusterHarness;

export {
	const reply_status = 0 &redef;
	const request_host = "" &redef;
}

function escaped(texts: vector of string): vector of string
	{
	local results: vector of string = vector();

	for ( _, text in texts )
		results += escape_string(text);

	return results;
	}

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string)
	{
	local explanation = Muster::URLs::explain(method, request_host, original_URI,
	    reply_status);

	explanation$paths = escaped(explanation$paths);
	explanation$queries = escaped(explanation$queries);
	explanation$values = escaped(explanation$values);
	answer(explanation);
	}
