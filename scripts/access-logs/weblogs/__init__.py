"""Web servers' access logs. The manager runs this package, and `zeek-muster try` imports it.

It runs on a bare sensor, so it uses Python 3.9's standard library alone.
"""
