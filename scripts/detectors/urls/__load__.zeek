##! Sensitive URLs. requests.zeek has normalise.zeek and values.zeek read a request as servers
##! would, and index.zeek finds the rules that match: default-rules.zeek's and rule-file.zeek's.
##! waiting.zeek holds the match until the reply, and raises the alarm. If that was a 2xx, served.zeek
##! tells the manager, where contrast.zeek decides whether a secret has really left the server.

@load ./main
@load ./rule-file

@if ( Muster::Runtime::is_manager )
@load ./notices
@load ./served-notices
@endif

@if ( Muster::Runtime::is_worker || Muster::Runtime::is_manager )
@load ./requests
@endif
