##! How much a miss says about its client. Innocent clients miss too, so some misses
##! count for little. None counts for nothing, since a prober can imitate them all.

@load ./site

module Muster::Probing;

const redirect_weight = 0.6;

const least_weight = 0.005;

const static_file = /\.(css|m?js|map|gif|jpe?g|png|svg|ico|webp|avif|bmp|woff2?|[ot]tf|eot|mp[34]|m4s|ts|webm|pdf|pbf|mvt)$/;

# Package managers and data libraries look for files that a mirror may well lack.
const repository_file = /\/(dists|pool|repodata|maven2|simple|src\/contrib)\/|\.(deb|rpm|pom|jar|sha1|md5|whl|narinfo)$|\.zarr\//;

const crawler = /bot([^a-z]|$)|crawl|spider|slurp/i;

# Word lists are shallow, and an API's objects are not.
const deep_path = /^(\/[^\/]+){5}/;
const front_page = /\/(index\.[a-z]+)?/;

# These do not say whether the path exists: redirects, limits, and no reply.
function is_vague(status: count): bool
	{
	return status < 400 || status > 410;
	}

function weight_by_site(info: HTTP::Info, path: string, status: count): double
	{
	local site = site_of(info$id$resp_h);

	# It is missing only for this query, which may be the guess.
	if ( status == 404 && path == front_page && "?" in info$uri )
		return 0.5;

	if ( path in site$pages )
		return 0.0;

	# A site that has scripts may well have the product, and redirects its own users.
	if ( info$muster_suspect && ( |site$kinds| == 0 || ! is_vague(status) ) )
		return 4.0;

	if ( script !in path )
		return deep_path in path ? 0.25 : 1.0;

	return ! is_known(site) ? 1.5 : kind_of(path) in site$kinds ? 2.0 : 4.0;
	}

function weight_of(info: HTTP::Info, path: string, status: count): double
	{
	local weight = weight_by_site(info, path, status) * ( is_vague(status) ?
	    redirect_weight : 1.0 );

	if ( weight == 0 )
		return weight;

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

# A download of many files is redirected many times, and so is a crawler from numbered
# pages. So those in one top-level directory count once, but for scripts.
function identity_of(info: HTTP::Info, path: string, status: count): string
	{
	if ( ! is_vague(status) || script in path )
		return path == front_page ? info$uri[:200] : path;

	return "/" + sub(split_string1(path[1:], /\//)[0], /^[0-9_-]+$/, "0");
	}
