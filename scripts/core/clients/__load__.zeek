##! Who is responsible for a connection, and how sure that is. evidence.zeek gives the
##! answer. It draws on tunnels.zeek, and for a request on what headers.zeek has kept:
##! the client that a proxy names, and the signs of a browser. The other files find
##! proxies that hide their clients.

@load ./main
@load ./evidence
@load ./health

@if ( Muster::Runtime::is_worker )
@load ./proxy-protocol
@load ./unseen
@endif
