##! How a script hands values to the harness; scripts.py is the other end.

module MusterHarness;

export {
	## value: A record. It goes to a file, since print would spoil JSON that is not ASCII.
	global answer: function(value: any);
}

function answer(value: any)
	{
	local out = open_for_append("answers.json");

	write_file(out, to_json(value) + "\n");
	close(out);
	}
