##! What every part shares. node.zeek says which jobs this process has. clock.zeek gives the ticks
##! that drive batching and expiry, and shutdown.zeek the order of stopping. slices.zeek spreads long
##! work over time, and caps.zeek keeps a table to its size. The other files are small helpers.

@load ./node
@load ./options
@load ./text
@load ./files
@load ./clock
@load ./pulse
@load ./sources
@load ./traffic
@load ./packets
@load ./detectors
@load ./warnings
@load ./shutdown
@load ./slices
@load ./caps
