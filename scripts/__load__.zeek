##! Muster: lossless alarms and incidents (core/), with detectors for URLs, scans and logins
##! (detectors/). Blocking (respond/), quiet-scans/ and replay/ are loaded only on request.

@load ./alarms
@load ./detectors
