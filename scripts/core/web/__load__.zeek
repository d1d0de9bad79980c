##! The one pass over HTTP, for the detectors of URLs, probing and logins. Nearly every request and
##! reply ends at one test in pass.zeek. A detector that needs the headers or the body of a message
##! asks for them in watch.zeek, and only then do its handlers for those run.

@load ./pass
