"""A counter that a stranger could write, and traffic for it."""

from support.traffic import SERVER, remote
from zeek_muster.traffic.synth import Trace

THRESHOLD = 6

# A SYN to a port below 1000 is a failure at that port, and one above a success at port - 1000.
KNOCKS = f"""
redef Muster::detect_scans = F;
redef enum Notice::Type += {{ Knocking }};

event zeek_init()
    {{
    Muster::register_counter("knocks",
        Muster::Counter($note=Knocking, $threshold={THRESHOLD}, $window=1hr));
    }}

event new_connection(c: connection)
    {{
    local number = port_to_count(c$id$resp_p);

    if ( number < 1000 )
        Muster::count_failure("knocks", c$id$orig_h, cat(number));
    else if ( number < 2000 )
        Muster::count_success("knocks", c$id$orig_h, cat(number - 1000));
    }}
"""


def knocks(sources, steps, start=0):
    """The odd sources leave out the first item. Each item comes twice, so at two workers."""
    trace = Trace()
    for number in range(sources):
        for step in steps:
            for _ in range(2 * (step > 0 or number % 2 == 0)):
                trace.probe(start + step + number / sources, remote(number), SERVER, 1 + step)
    return trace


def at_threshold(sources):
    return sorted(remote(number) for number in range(0, sources, 2))
