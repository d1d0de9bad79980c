##! The client behind a web proxy: the settings and the health notices.

@load base/protocols/http
@load ../alarms

module Muster;

export {
	redef enum Notice::Type += {
		## An address forwards requests for many clients, and is not in
		## :zeek:see:`Muster::trusted_proxies`.
		Unlisted_Proxy,
		## Connections begin with the PROXY protocol, after which Zeek parses no HTTP.
		Unseen_Proxy_Protocol,
	};

	## The load balancers, TLS terminators and CDN networks that may name the
	## client of a request. They are never blocked.
	option trusted_proxies: set[subnet] = {};

	## The header in which trusted proxies name the client, such as "X-Real-IP".
	## A request without it is read by X-Forwarded-For or Forwarded.
	option client_header = "";
}
