"""manager.py's subprocess: replays a trace on each backend, and prints the manager's CPU seconds.

PYTHONPATH chooses the harness, and so the scripts. Use only what the baseline's harness has too.
Each backend's logs are left in a directory of its name.
"""

from __future__ import annotations

import json
import sys
from ipaddress import ip_network
from pathlib import Path

from zeek_muster.capture.reader import read_frames
from zeek_muster.cluster.replay import Shape, replay
from zeek_muster.cluster.workload import Workload
from zeek_muster.cluster.zeek import find_zeek
from zeek_muster.config.networks import Site
from zeek_muster.traffic.amplify import Amplifier
from zeek_muster.traffic.mapping import Mapping
from zeek_muster.traffic.seed import load_seed


def unchanged_workload(pcap: Path, site: Site, alarms: int, scratch: Path) -> Workload:
    seed = load_seed(str(pcap), read_frames(pcap), scratch / "seed.pcap")
    return Workload(Amplifier(seed, Mapping(seed, 1, None), 1), site, alarms)


def main(pcap: str, script: str, local_nets: list[str], alarms: int, backends: list[str]) -> None:
    site = Site(tuple(map(ip_network, local_nets)))
    workload = unchanged_workload(Path(pcap), site, alarms, Path())
    zeek, seconds = find_zeek(), {}
    for backend in backends:
        home, shape = Path(backend), Shape(2, 2, backend)
        home.mkdir()
        outcome = replay(zeek, workload, shape, (script,), home, home, lambda *_: None)
        if outcome.fault:
            sys.exit(f"{backend}: {outcome.fault}")
        first, last = outcome.first.nodes["manager"], outcome.last.nodes["manager"]
        seconds[backend] = last.cpu_seconds - first.cpu_seconds
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
