##! Texts that wait their turn, also through restarts.

@load ./entries

module Muster::State;

export {
	type Queue: record {
		prefix: string;
		## Those of its texts in the store, oldest first.
		keys: vector of string &default=vector();
	};

	## Adds a text, which is kept for a week.
	global push: function(queue: Queue, text: string);

	## Returns: The first few texts, which stay in the queue.
	global front: function(queue: Queue, most: count): vector of string;

	global pop: function(queue: Queue, number: count);
}

const max_queued = 100000;

function push(queue: Queue, text: string)
	{
	local key = fmt("%s%.6f-%s", queue$prefix, current_time(),
	    Muster::Runtime::new_id());

	if ( |queue$keys| < max_queued && put(key, encode_base64(text), 7days) )
		queue$keys += key;
	else
		Muster::Runtime::evictions["queued_pages"] += 1;
	}

function front(queue: Queue, most: count): vector of string
	{
	local texts: vector of string = vector();

	while ( |texts| < min_count(most, |queue$keys|) )
		{
		local kept = get(queue$keys[|texts|], string);

		if ( kept$valid )
			texts += decode_base64(kept$v as string);
		else
			queue$keys[|texts| : |texts| + 1] = vector();
		}

	return texts;
	}

function pop(queue: Queue, number: count)
	{
	for ( _, key in queue$keys[:number] )
		erase(key);

	queue$keys = queue$keys[number:];
	}
