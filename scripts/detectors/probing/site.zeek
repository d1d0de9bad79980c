##! What each local server has really served, as far as this node has seen.

@load ./main

module Muster::Probing;

type Site: record {
	# Paths, in lower case.
	pages: set[string] &default=set();
	# The kinds of scripts among them.
	kinds: set[string] &default=set();
	since: time &default=network_time();
};

global known_pages = 0;

function forget_site(all: table[addr] of Site, server: addr): interval
	{
	known_pages -= |all[server]$pages|;
	return 0sec;
	}

# Sites change, and anyone can fill their tables.
global sites: table[addr] of Site &default_insert=Site() &create_expire=7days
    &expire_func=forget_site;

# The clients that have lately missed teach nothing.
global guessing: set[addr] &write_expire=10min;

const max_sites = 10000;
const max_pages = 100000;
const max_pages_per_site = 1000;
const max_guessing = 10000;

# Until it has shown this many pages, or any for this long, a site may have any kind of script.
const min_pages = 3;
const learning_period = 30min;

const script = /\.(php[0-9]?|aspx?|jsp|cgi|pl|sh|cfm|do|action)(\/|$)|^\/cgi-bin\/|\/wp-includes\//;

global unknown_site = Site();

function site_of(server: addr): Site
	{
	return server in sites ? sites[server] : unknown_site;
	}

function is_known(site: Site): bool
	{
	return |site$pages| >= min_pages
	    || ( |site$pages| > 0 && network_time() - site$since > learning_period );
	}

function kind_of(path: string): string
	{
	return rstrip(match_pattern(path, script)$str, "/");
	}

function learn_page(site: Site, path: string)
	{
	if ( script in path )
		add site$kinds[kind_of(path)];

	if ( path !in site$pages
	    && |site$pages| < max_pages_per_site
	    && known_pages < max_pages )
		{
		add site$pages[path];
		++known_pages;
		}
	}
