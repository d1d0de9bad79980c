"""A cluster that zeekctl runs, read through its status file and its current alarm log."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from ..cluster.state import NodeState, Round, node_state
from ..cluster.workload import Workload
from ..errors import ClusterFaultError, InputError
from ..zeek_logs import ALARM_LOG
from .tail import AlarmTail

_STATUS = "muster-status.json"
_STALE_SECONDS = 30


def find_status(spool: Path) -> Path:
    for path in spool.glob(f"*/{_STATUS}"):
        if time.time() - path.stat().st_mtime < _STALE_SECONDS:
            return path
    raise InputError(
        f"{spool}: no running manager writes {_STATUS} here; "
        "deploy with Muster loaded, or name zeekctl's SpoolDir with --spool"
    )


def alarm_logs(status: Path) -> list[Path]:
    """Where the loggers say that they write. Empty for a cluster from before they did."""
    spool, logs = status.parents[1], []
    for node, report in json.loads(status.read_text("utf-8", "replace"))["nodes"].items():
        if "alarm_log" not in report:
            continue
        home = status.parent if node == "standalone" else spool / node
        log = home / report["alarm_log"]
        if not report["alarm_log"] or log.suffix == ".gz":
            raise InputError(
                f"{node}: writes no plain {ALARM_LOG}, so its alarms cannot be counted; "
                "give Muster::ALARM_LOG its default filter, uncompressed, for the test"
            )
        if not log.parent.is_dir():
            raise InputError(f"{log.parent}: is not on this host; run {node} on the manager's host")
        logs.append(log)
    return logs


class DeployedRig:
    prefix: tuple[str, ...] = ()
    is_watched = False

    def __init__(self, stack: ExitStack, interface: str, spool: Path, workload: Workload) -> None:
        self.interface = interface
        self._status = find_status(spool)
        pools = [pool for side in workload.amplifier.mapping.pools.values() for pool in side]

        def is_ours(source: str) -> bool:
            return any(ip_address(source) in pool for pool in pools)

        self._tail = AlarmTail(stack, spool, is_ours, alarm_logs(self._status))
        self.count = self._tail.count

    def _state(self, report: dict[str, Any]) -> NodeState:
        # Other traffic never lets such a cluster fall idle, so the trial goes by the counts.
        unknown = ("cpu_seconds", "memory_bytes", "rows_received", "last_packet_at", "activity")
        return node_state(
            report, {"connected": True, "finished": True, **dict.fromkeys(unknown, 0)}
        )

    def rounds(self) -> Iterator[Round]:
        while time.time() - self._status.stat().st_mtime < _STALE_SECONDS:
            status = json.loads(self._status.read_text("utf-8", "replace"))
            nodes = {name: self._state(report) for name, report in status["nodes"].items()}
            self._tail.catch_up()
            yield Round(int(status["written"] * 1000), nodes)
            time.sleep(0.5)
        raise ClusterFaultError("the manager has stopped writing its status; see zeekctl status")

    def received(self) -> None:
        return None
