##! Muster: lossless alarms and incidents, with detectors for URLs, scans and logins.

@load ./alarms
@load ./urls
@load ./probing
@load ./scans
@load ./logins
@load ./access-logs
@load ./health
