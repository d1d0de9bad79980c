##! The built-in detectors. Each says what it has seen and how it knows, and leaves priority and
##! blocking to the core. access-logs/ feeds the web detectors from servers' logs, and health/
##! watches the capture itself.

@load ./urls
@load ./probing
@load ./scans
@load ./logins
@load ./access-logs
@load ./health
