##! The form of a rule, and what else the roles share.

@load ./main

module Muster::URLs;

# The fields are the columns of a rule file; see docs/urls.md.
type Rule: record {
	name: string;
	part: string;
	how: string;
	value: string;
	severity: string &default="medium";
	method: string &optional;
	host: string &optional;
	unless: string &optional;
	# Codes and classes, as in "404,3xx".
	status: string &optional;
	# Whether an HTML page can be what the request was after.
	is_page: bool &default=F;
	# It applies only if it was served to a source that is guessing.
	needs_guessing: bool &default=F;
	# One for each alternative of the value; see needles.zeek.
	needles: vector of string &optional;
};

redef record Muster::Files::Contents += {
	url_rules: vector of Rule &default=vector();
	rules_off: set[string] &default=set();
};

# The active version.
global from_files = Muster::Files::Contents();

# One of a local server's replies.
type Sample: record {
	# "front", "page" or "sensitive" for a 200. "root" or "miss" for a 404, by its directory.
	kind: string;
	# Hashes of its path, or of a 404's directory, and of the rule that it has matched.
	path: count &default=0;
	rule: count &default=0;
	length: count &default=0;
	# Its length less its path's, which is the same in all replies that only repeat the path.
	rest: int &default=+0;
};

# Like requests that were answered 2xx, with a body of this length.
type Served: record {
	# It has no id if it is not raised yet, and needs its source to be guessing.
	alarm: Muster::Alarm;
	# The stand-in for an access log's server, which its alarms do not name.
	server: addr &optional;
	# On the manager: when its wait began, and the end of its key in the store.
	since: time &optional;
	key: string &default="";
	n: count;
	length: count;
	# The reply's type or bytes show that it is a file, and no page.
	is_file: bool &default=T;
	# The whole of it was sent, for a path that can only name that file.
	is_plain: bool &default=F;
	# Other replies of that server.
	pages: vector of Sample &default=vector();
};

# An alarm's reply may come after the alarm, and its row may be folded away.
redef record Muster::Activity += {
	may_be_served: Served &optional;
	was_served: Muster::Alarm &optional;
	# With this, *src* is the server, and no incident is meant.
	reply_sample: Sample &optional;
};

const max_servers = 2000;

function path_in(uri: string): string &is_used
	{
	return split_string1(uri[:512], /\?/)[0];
	}

# The first directory of a path, or "" at the root. A hidden one is no part of an application.
function directory_of(path: string): string &is_used
	{
	return path == /\/[^.\/][^\/]*\/.*/ ? split_string1(path[1:], /\//)[0] : "";
	}

function sample_of(kind: string, uri: string, length: count): Sample &is_used
	{
	return Sample($kind=kind, $path=fnv1a32(path_in(uri)), $length=length,
	    $rest=+0 + length - |path_in(uri)|);
	}

# A status of 0 means that no reply came.
function applies_to_status(rule: Rule, status: count): bool &is_used
	{
	return ! rule?$status
	    || ( status >= 100 && status < 1000 && ( cat(status) in rule$status || cat(status / 100, "xx") in rule$status ) );
	}

function outranks(a: Rule, b: Rule): bool &is_used
	{
	local rank = Muster::severity_rank[a$severity];
	local other = Muster::severity_rank[b$severity];

	return rank > other || ( rank == other && a$name < b$name );
	}

const absolute_form = /^[a-z][a-z0-9+.-]*:\/\/[^\/?\\]*/i;

# The scheme and host that start a request to a proxy. find_first() alone would
# let "^" match anywhere.
function authority_of(target: string): string
	{
	return absolute_form in target ? find_first(target, absolute_form) : "";
	}
