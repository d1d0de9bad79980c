"""`make bench` runs all of these, and `make bench ONLY=name` one.

BASELINE names a git revision to measure beside the working tree. SIMPLE_SCAN names the script
directories of bro-is-darknet and bro-simple-scan, to measure that peer too. DAY_SCALE=0.1 makes
the generated day and its flood a tenth as large.
"""
