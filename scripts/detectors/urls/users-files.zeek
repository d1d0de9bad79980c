##! File-sync and code-hosting servers put their users' file names in URLs. A user's
##! .htaccess there is not the server's own.

module Muster::URLs;

export {
	## Tells a user's file on a file-sync or code-hosting server from the server's own.
	##
	## path: In lower case, and without its query.
	##
	## Returns: True if the request is a sync client's, or is for a file in a repository.
	global is_users_file: function(method: string, path: string): bool;
}

const sync_methods = set("PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE",
    "LOCK", "UNLOCK", "REPORT");

# What follows one of these is a user's file. Word lists have "/webdav/.env" and "/raw/.env",
# so a short word counts only with the names that a real server has around it.
const sync_prefix = /\/(remote|public)\.php\/(web)?dav\/|\/(seafdav|seafhttp|webdav|dav)\/[^\/.][^\/]*\/|\/apps\/(files[a-z_]*|text)\/|\/core\/preview/;
const repository_prefix = /\/-\/(blob|raw|tree|blame|commits|edit|refs|jobs)\/|\/(src|raw|media|blame|commits|_edit)\/(branch|commit|tag)\/|\/[^\/]+\/[^\/]+\/(blob|raw|tree|blame)\/[^\/]+\/|\/\+\/[^\/]+\/|\/repos\/[^\/]+\/([^\/]+\/(contents|raw)|browse|raw)\/|\/repository\/(files|revisions)\/|[^\/]\.git\/(tree|plain|blob|blame|log|diff|commit)\/|\/(cgit|gitweb|viewvc)(\.cgi)?(\/|$)|\/_git\//;
const users_prefix = sync_prefix | repository_prefix;

function is_users_file(method: string, path: string): bool
	{
	return method in sync_methods || users_prefix in path;
	}

# The part of a path that names something of the server's own.
function site_part(method: string, path: string): string
	{
	if ( method in sync_methods )
		return "/";

	if ( users_prefix !in path )
		return path;

	return path[: match_pattern(path, users_prefix)$off];
	}
