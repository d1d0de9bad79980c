"""How long a cluster takes to log alarms with other writers, over its time with the plain one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.cluster.layout import standard_nodes
from zeek_muster.cluster.local import LocalCluster
from zeek_muster.cluster.zeek import find_zeek
from zeek_muster.zeek_logs import ALARM_LOG, read_log

from .measure import Figure

_ALARMS, _SOURCES = 100_000, 1000

_SCRIPT = f"""
redef Log::default_rotation_interval = 0secs;
redef Log::default_rotation_postprocessor_cmd = "";

@if ( Cluster::node == "worker-1" )
event raise_alarms(done: count)
    {{
    local stop = file_size("go") < 0 ? done : done + 1000;

    while ( done < stop )
        Muster::raise(Muster::Alarm($note=Muster::Sensitive_URL, $uri=fmt("/%d/.env", ++done),
            $src=count_to_v4_addr(0xc6120000 + done % {_SOURCES}), $dst=192.0.2.80, $p=80/tcp));

    if ( done < {_ALARMS} )
        schedule 1msec {{ raise_alarms(done) }};
    }}

event zeek_init() {{ event raise_alarms(0); }}
@endif
"""
_UNREAD = "redef Log::default_writer = Log::WRITER_NONE;"


def _seconds(home: Path, script: str) -> float:
    home.mkdir()
    (home / "load.zeek").write_text(_SCRIPT + script)
    scripts, nodes = (str(home / "load.zeek"),), standard_nodes(1, 1, 1)
    with LocalCluster(find_zeek(), home, nodes, "zeromq", None, scripts, harmless=False) as cluster:
        cluster.start()
        cluster.wait_until_connected()
        (home / "worker-1" / "go").touch()
        began = time.monotonic()
        next(each for each in cluster.rounds() if each.total("delivered") == _ALARMS)
        seconds = time.monotonic() - began
    rows = sum(1 for _ in read_log(home / "logger-1" / ALARM_LOG))
    if rows != (0 if script == _UNREAD else _ALARMS):
        raise RuntimeError(f"{home.name}: {rows:,} rows are in the log")
    return seconds


def run(scratch: Path) -> Iterator[Figure]:
    others = {"a writer that is not read back": _UNREAD}
    if package := os.environ.get("JSON_STREAMING_LOGS"):
        others["json-streaming-logs"] = f"@load {Path(package).resolve()}"
    plain = _seconds(scratch / "plain", "")
    yield Figure(f"seconds to log {_ALARMS:,} alarms with the plain writer", plain)
    for number, (name, script) in enumerate(others.items()):
        ratio = _seconds(scratch / str(number), script) / plain
        yield Figure(f"  times as long with {name}", ratio, at_most=1.5)
