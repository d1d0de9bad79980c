##! Finds rules that are valid, and so stay active, but can hardly be what was meant.

@load ./rules

module Muster::URLs;

const usual_methods = set("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS",
    "PATCH", "TRACE", "TRACK", "CONNECT", "PROPFIND", "MKCOL", "COPY", "MOVE",
    "LOCK", "UNLOCK");

function letters_of(word: string): string
	{
	return join_string_vec(sort(find_all_ordered(word, /./), strcmp), "");
	}

function likely_mistake(rule: Rule): string
	{
	if ( rule?$method && rule$method !in usual_methods )
		for ( method in usual_methods )
			if ( levenshtein_distance(method, rule$method) == 1
			    || letters_of(method) == letters_of(rule$method) )
				return fmt("the method %s is unknown; write %s if that was meant",
				    rule$method, method);

	if ( rule$how != "regex"
	    && rule$part != "query"
	    && rule$part != "target"
	    && "?" in rule$value )
		return fmt("a %s ends before any ?, so this never matches; use the part target or query",
		    rule$part);

	if ( rule$how != "regex"
	    && rule$part != "query"
	    && /^\*|\*$|\/\*\./ in rule$value )
		return fmt("* is no wildcard with %s, and matches only itself; remove it, or use regex",
		    rule$how);

	return "";
	}
