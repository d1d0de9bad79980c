"""Finds incidents in the logs that Zeek and zeekctl leave."""
