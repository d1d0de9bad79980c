"""One real run whose logs have every kind of row, as TSV and as JSON."""

from support import SCRIPTS
from support.logs import standalone
from support.traffic import REMOTE, SERVER
from zeek_muster.traffic.synth import Trace

HOSTILE = (
    b"/<script>document.title='taken'</script><img/src=x/onerror=alert(1)>/.env",
    b"/\x1b[2J\x1b]0;taken\x07/.env",
    b"/\xff\xfe\xc0\xaf/.env",
    "/\u009b2J\u202e/.env".encode(),
    b"/[bold]:smile:$x^$\"',#/.env",
)
HOSTILE_SOURCE, SCANNER = "198.51.100.66", "203.0.113.5"

_SCRIPT = f"""
@load {SCRIPTS}/respond
@load base/frameworks/logging

event zeek_init() &priority=-100
    {{
    for ( id in copy(Log::active_streams) )
        if ( /muster|notice/ in Log::active_streams[id]$path )
            Log::add_filter(id, Log::Filter($name="json", $config=table(["use_json"] = "T"),
                $path="json/" + Log::active_streams[id]$path));

    mkdir("json");
    }}
"""


def write_logs(zeek, parent):
    """Returns the folders of the TSV and of the JSON logs."""
    trace = Trace()
    trace.fetch(0, REMOTE, SERVER, [b"/etc/motd", b"/etc/motd"])
    trace.fetch(5, REMOTE, "192.0.2.81", [b"/.git/config"], 200)
    trace.fetch(6, HOSTILE_SOURCE, SERVER, HOSTILE)
    trace.fetch(100, "2001:db8:a:b::1", "2001:db8:ffff::80", [b"/etc/motd"])
    trace.fetch(101, "2001:db8:a:b:5::2", "2001:db8:ffff::80", [b"/etc/motd"])
    for port in range(1000, 1040):
        trace.probe(200 + port / 1e4, SCANNER, SERVER, port, "refused")
    trace.probe(200.2, SCANNER, SERVER, 22, "half-open")
    (tsv,) = standalone(zeek, parent, trace, _SCRIPT).directories
    return tsv, (tsv / "json").rename(parent / "json")
