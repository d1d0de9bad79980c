signature muster-proxy-protocol {
	ip-proto == tcp
	tcp-state established,originator
	payload /^(PROXY (TCP4|TCP6|UNKNOWN)[^\n]*\n|\x0d\x0a\x0d\x0a\x00\x0d\x0aQUIT\x0a.*)[A-Z]+ [^ \n]+ HTTP\/1/
	eval Muster::Clients::uses_proxy_protocol
}
