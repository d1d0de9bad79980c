##! Muster: lossless alarms and incidents, with detectors for URLs and scans.

@load ./alarms
@load ./urls
@load ./probing
@load ./scans
@load ./health
