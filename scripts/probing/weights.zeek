##! How much a miss says about its client. Innocent clients miss too, so some misses
##! count for little. None counts for nothing, since a prober can imitate them all.

@load ./main

module Muster::Probing;

const redirect_weight = 0.6;
const least_weight = 0.005;

const static_file = /\.(css|m?js|map|gif|jpe?g|png|svg|ico|webp|avif|bmp|woff2?|[ot]tf|eot|mp[34]|m4s|ts|webm|pdf|pbf|mvt)$/;
const script_file = /\.(php[0-9]?|aspx?|jsp|cgi|pl|cfm|do|action)$/;

# Package managers and data libraries look for files that a mirror may well lack.
const repository_file = /\/(dists|pool|repodata|maven2|simple|src\/contrib)\/|\.(deb|rpm|pom|jar|sha1|md5|whl|narinfo)$|\.zarr\//;

const crawler = /bot([^a-z]|$)|crawl|spider|slurp/i;

function weight_of(info: HTTP::Info, path: string): double
	{
	local weight = info$status_code < 400 ? redirect_weight : 1.0;

	if ( static_file in path )
		weight = weight * 0.05;

	if ( repository_file in path
	    || info?$username
	    || Muster::URLs::is_users_file(info$method, path) )
		weight = weight * 0.02;

	if ( info?$referrer )
		weight = weight * 0.15;

	if ( info?$user_agent && crawler in info$user_agent )
		weight = weight * 0.05;

	return max_double(weight, least_weight);
	}

# A redirect does not say that a path is missing, and a download of many files is
# redirected many times. So those in one top-level directory count once, but for scripts.
function identity_of(info: HTTP::Info, path: string): string
	{
	return info$status_code >= 400 || script_file in path ? path : "/" +
	    split_string1(path[1:], /\//)[0];
	}
