##! Files that other programs read.

module Muster::Runtime;

export {
	## Writes a file so that no reader sees half of it.
	##
	## Returns: False if it has failed, and left the old one.
	global replace_file: function(path: string, content: string): bool;
}

function replace_file(path: string, content: string): bool
	{
	if ( "/" in path && file_size(gsub(path, /[^\/]*$/, "")) < 0 )
		return F;

	local draft = open(path + ".tmp");

	write_file(draft, content);
	close(draft);
	return file_size(path + ".tmp") == |content| && rename(path + ".tmp", path);
	}
