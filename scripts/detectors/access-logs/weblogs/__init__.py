"""Servers' logs. The manager runs this package, and `zeek-muster try` imports it.

files.py gives each line of a log once. formats.py decides a file's one format, and reads its lines
through envelopes.py and a server's own module. logins.py and patterns.py read authentication
logs. rows.py writes the requests and logins as Zeek reads them.
It runs on a bare sensor, so it uses Python 3.9's standard library alone.
"""
