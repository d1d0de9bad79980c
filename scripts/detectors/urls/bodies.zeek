##! On workers: whether a 2xx reply holds what a sensitive request asked for. Most
##! servers ignore a parameter that they do not know, and many answer any path with a page.

@load ./index

module Muster::URLs;

export {
	redef record HTTP::Info += {
		## Set by the time of the reply if a rule applies, even if it is exempt.
		muster_matched: bool &optional;
		## Set by then if a rule would apply to a reply that says the path is missing.
		muster_suspect: bool &default=F;
	};
}

type Body: record {
	declared: string &default="";
	# In an encoding that Zeek does not undo.
	is_opaque: bool &default=F;
	# Its first bytes.
	start: string &default="";
};

redef record HTTP::Info += {
	muster_body: Body &optional;
};

const page_type = /^(text\/html|application\/xhtml)/;
const asset_type = /^(image|video|audio|font)\/|^text\/css|javascript|^application\/(pdf|font|(rss|atom)\+xml)/;
const markup = /<(!--|!doctype|\/?(html|head|body|meta|title|div|span|p|br|a|h[1-6]|script|style|link)[ \/>])/i;

# A file with one of these names is sent as it is, whatever the parameters.
const static_path = /\.(txt|xml|json|csv|md|ico|css|js|map|zip|gz|pdf)$/;

const json_name = /json|actuator|tfstate/i;

# A script is given whatever follows its name, and servers differ over odd characters.
const plain_path = /(\/\.?[A-Za-z0-9_-]+)*\/[A-Za-z0-9._~-]+/;

# An empty body, gzipped and in chunks.
const max_framing = 40;

function keep_header(body: Body, name: string, value: string)
	{
	if ( name == "CONTENT-TYPE" && body$declared == "" )
		body$declared = to_lower(value[:100]);
	else if ( name == "CONTENT-ENCODING" )
		body$is_opaque = value != /(x-)?gzip|deflate|identity/i;
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::watched"
	{
	if ( ! is_orig && c$http?$muster_body )
		keep_header(c$http$muster_body, name, value);
	}

event file_sniff(f: fa_file, meta: fa_metadata) &group="Muster::watched"
	{
	if ( f?$http && f$http?$muster_body && f?$bof_buffer && ! f$is_orig )
		f$http$muster_body$start = f$bof_buffer[:1024];
	}

function is_page(info: HTTP::Info, status: count): bool
	{
	local body = info$muster_body;

	if ( info?$resp_mime_types && info$resp_mime_types[0] == "text/html" )
		return T;

	# A script that prints a file calls it HTML all the same, so the bytes decide if they can.
	return page_type in body$declared
	    && ( body$is_opaque || body$start == "" || status == 206 || markup in body$start );
	}

function matches_path(info: HTTP::Info, path: string, rule: Rule): bool
	{
	for ( _, each in matching_rules(read_request(to_upper(info$method), path),
	    to_upper(info$method)) )
		if ( each$name == rule$name )
			return T;

	return F;
	}

function gave_the_file(info: HTTP::Info, alarm: Muster::Alarm, rule: Rule): bool
	{
	local declared = info$muster_body$declared;
	local parts = split_string1(alarm$uri, /\?/);

	if ( ! info?$method
	    || info$method == /OPTIONS|TRACE/i
	    || alarm$status == 204 )
		return F;

	if ( rule$is_page )
		return T;

	if ( is_page(info, alarm$status)
	    || asset_type in declared
	    || ( info?$resp_mime_types && /^image\// in info$resp_mime_types[0] ) )
		return F;

	if ( |parts| == 2
	    && ! matches_path(info, parts[0], rule)
	    && ( static_path in to_lower(parts[0]) || ( "json" in declared && /\.json/i !in parts[1] ) ) )
		return F;

	# A PHP file that is run instead of shown gives nothing, which a log counts with its framing.
	return info$response_body_len > ( info?$muster_log ? max_framing : 0 )
	    || /\.php$/i !in parts[0];
	}

function report_of(info: HTTP::Info, alarm: Muster::Alarm, rule: Rule): Served
	{
	local path = path_in(alarm$uri);
	local is_typed = ! info?$muster_log || info?$resp_mime_types;
	local is_json = "json" in info$muster_body$declared
	    || ( info?$resp_mime_types && "json" in info$resp_mime_types[0] );

	return Served($alarm=alarm, $server=info$id$resp_h, $n=1,
	    $length=info$response_body_len, $is_file=is_typed &&
	    ! rule$is_page && ( ! is_json || json_name in alarm$uri ),
	    $is_plain=alarm$status == 200 && info$response_body_len > 8 && path ==
	    plain_path && ( rule$is_page || /\.php$/i !in path ) && ( path ==
	    alarm$uri || rule$needs_guessing || matches_path(info, path, rule) ));
	}
