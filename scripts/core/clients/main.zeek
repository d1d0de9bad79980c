##! Tunnels and web proxies: the settings and the health notices.

@load base/protocols/http
@load ../delivery

module Muster;

export {
	redef enum Notice::Type += {
		## An address forwards requests for many clients, and is not in
		## :zeek:see:`Muster::trusted_proxies`.
		Unlisted_Proxy,
		## Connections begin with the PROXY protocol, after which Zeek parses no HTTP.
		Unseen_Proxy_Protocol,
		## A proxy sends requests over connections that Zeek cannot follow, such as
		## those that were open before it started.
		Unseen_Connections,
	};

	## The senders of tunnels whose inner packets are believed, such as the switches
	## of an ERSPAN feed. A /0 covers only the outermost tunnel.
	option trusted_tunnels: set[subnet] = {};

	## The load balancers, TLS terminators and CDN networks that may name the
	## client of a request. They are never blocked.
	option trusted_proxies: set[subnet] = {};

	## The header in which trusted proxies name the client, such as "X-Real-IP".
	## A request without it is read by X-Forwarded-For or Forwarded.
	option client_header = "";
}
