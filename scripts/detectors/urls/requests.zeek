##! On workers: matches each request against the rules.

@load ./activation
@load ./waiting

module Muster::URLs;

redef record HTTP::State += {
	# The latest target as sent, kept only while some rule looks at hosts.
	muster_uri: string &optional;
	muster_hosts: count &optional;
};

function is_on_host(rule: Rule, host: string): bool
	{
	return rule$host[0] == "*" ? ends_with(host, rule$host[1:]) : host ==
	    rule$host;
	}

# *hosts* holds the request's host if that is known by now.
function take_matches(c: connection, uri: string, rules: vector of Rule,
    hosts: vector of string)
	{
	for ( _, rule in rules )
		if ( rule?$host && |hosts| == 0 )
			latest_request(c, uri)$if_host += rule;
		else if ( ! rule?$host || is_on_host(rule, hosts[0]) )
			take_match(latest_request(c, uri), rule);
	}

# A host that the target names goes to the front of *hosts*.
function rules_for(method: string, uri: string, hosts: vector of string): vector of
    Rule
	{
	if ( |uri| > Muster::max_target_length )
		return anomaly_rules("oversized-target");

	local readings = read_request(to_upper(method), uri);

	for ( host in readings["host"] )
		hosts[0:0] = vector(host);

	for ( _, host in hosts )
		add readings["host"][host];

	return matching_rules(readings, to_upper(method));
	}

const max_host_headers = 4;

event http_request(c: connection, method: string, original_URI: string,
    unescaped_URI: string, version: string) &group="Muster::hosts"
	{
	c$http_state$muster_uri = original_URI;
	c$http_state$muster_hosts = 0;
	Muster::Web::watch(c, T);
	}

# The head has ended. Any further Host header is in the body.
event http_content_type(c: connection, is_orig: bool, ty: string, subty: string)
    &group="Muster::hosts"
	{
	if ( is_orig && c?$http_state )
		delete c$http_state$muster_uri;
	}

event http_header(c: connection, is_orig: bool, name: string, value: string)
    &group="Muster::hosts"
	{
	if ( name != "HOST"
	    || ! is_orig
	    || ! Muster::detect_urls
	    || ! c$http_state?$muster_uri
	    || ! c$http?$method )
		return;

	local state = c$http_state;

	if ( ++state$muster_hosts > max_host_headers )
		{
		if ( state$muster_hosts == max_host_headers + 1 )
			take_matches(c, state$muster_uri, anomaly_rules("over-complex"), vector());

		return;
		}

	local host = value == /[a-z0-9.-]{0,99}[a-z0-9]/ ? value : normalise_host(
	    value[:max_host_length]);

	if ( state?$muster_unanswered
	    && request_number(state) in state$muster_unanswered )
		take_matches(c, state$muster_uri, state$muster_unanswered[request_number(
		    state)]$if_host, vector(host));

	if ( |index$unindexed| > 0 || |paraglob_match(index$needles, host)| > 0 )
		take_matches(c, state$muster_uri, matching_rules(table(["host"] = set(host)),
		    to_upper(c$http$method)), vector(host));
	}

# With many rules, most requests end here.
function needs_matching(target: string, unescaped: string): bool
	{
	return Muster::detect_urls
	    && ( |target| > Muster::max_target_length || "%%" in target || ( needs_a_look in unescaped && ( |target| > 2 * max_piece || |index$unindexed| > 0 || needs_resolving in unescaped || |paraglob_match(index$needles, to_lower(unescaped))| > 0 ) ) );
	}

hook Muster::Web::request_seen(c: connection, target: string)
	{
	local hosts: vector of string = vector();

	if ( needs_matching(target, c$http$uri) )
		take_matches(c, target, rules_for(c$http$method, target, hosts), hosts);
	}

hook Muster::Web::request_logged(c: connection)
	{
	local info = c$http;
	local target = info$muster_target;
	local has_host_rule = index$needs_hosts && info?$muster_host;

	if ( ! Muster::detect_urls
	    || ! ( has_host_rule || needs_matching(target, info$uri) ) )
		return;

	local request = Request($c=c, $info=info, $uri=target[:
	    Muster::max_logged_uri]);
	local hosts: vector of string = has_host_rule ? vector(normalise_host(
	    info$muster_host[:max_host_length])) : vector();

	for ( _, rule in rules_for(info$method, target, hosts) )
		if ( ! rule?$host || ( |hosts| > 0 && is_on_host(rule, hosts[0]) ) )
			request$undecided += rule;

	finish_request(request, info$status_code);
	}

event zeek_init()
	{
	Muster::Runtime::follow_options(vector("Muster::max_target_length",
	    "Muster::detect_urls"), function()
		{
		Muster::Runtime::switch_events("Muster::urls", Muster::detect_urls);
		Muster::Web::max_plain_target = Muster::max_target_length;
		});
	}
