"""A real Zeek cluster on this machine."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from ..errors import ClusterFaultError
from ..networks import Site
from .disk import check_room
from .layout import MANAGER, START_ORDER, Node, backend_script, layout_script
from .process import Child
from .state import Round, read_round
from .zeek import Zeek, script_arguments, write_settings

_Self = TypeVar("_Self")

_POLL_SECONDS = 0.05
_STOP_SECONDS = 120

# Start-up is the longest silence, and nodes that share a core take turns at it.
_PATIENCE_SECONDS, _PATIENCE_PER_NODE = 60, 4


class LocalCluster:
    """Each node works in a directory of its own name. Leaving the context kills them all."""

    def __init__(
        self,
        zeek: Zeek,
        directory: Path,
        nodes: list[Node],
        backend: str,
        site: Site | None = None,
        scripts: tuple[str, ...] = (),
        replaying: bool = False,
        harmless: bool = True,
    ) -> None:
        self.directory = directory.resolve()
        self.nodes = {node.name: node for node in nodes}
        self.children: dict[str, Child] = {}
        self.patience = _PATIENCE_SECONDS + _PATIENCE_PER_NODE * len(nodes)
        self._zeek = zeek
        self._search_path = f"{self.directory}:{zeek.search_path}"
        self.directory.mkdir(parents=True, exist_ok=True)
        (self.directory / "cluster-layout.zeek").write_text(layout_script(nodes))
        (self.directory / "backend.zeek").write_text(backend_script(zeek, backend, nodes))
        muster, *others = script_arguments(zeek, scripts)
        self._scripts = [
            str(self.directory / "backend.zeek"),
            muster,
            *others,
            *([f"{muster}/replay"] if replaying else []),
            str(Path(__file__).with_name("replay.zeek" if replaying else "watch.zeek")),
            *([str(write_settings(self.directory / "settings.zeek", site))] if harmless else []),
        ]

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children.values():
            child.send(signal.SIGKILL)
        for child in self.children.values():
            child.wait()

    def start_node(self, name: str) -> None:
        node, home = self.nodes[name], self.directory / name
        home.mkdir(exist_ok=True)
        self.children[name] = Child(
            [*node.prefix, self._zeek.binary, *self._scripts, *node.arguments],
            home / "output.txt",
            {
                "CLUSTER_NODE": name,
                "ZEEKPATH": self._search_path,
                "ZEEK_DEFAULT_LISTEN_ADDRESS": node.address,
                **node.env,
            },
        )

    def start(self) -> None:
        for name in self.nodes:
            self.start_node(name)

    def check_alive(self) -> None:
        """A full disk comes first, since nodes die or fall silent of it."""
        check_room(self.directory)
        for name, child in self.children.items():
            if not child.running:
                raise ClusterFaultError(
                    f"{name} died ({child.last_words()}); check memory and any --load script"
                )

    def latest_round(self) -> Round | None:
        return read_round(self.directory / MANAGER / "state.json")

    def rounds(self) -> Iterator[Round]:
        """Every new round of states, for as long as all nodes live and answer."""
        latest = self.latest_round()
        seen, since = latest.number if latest else -1, time.monotonic()
        while time.monotonic() - since < self.patience:
            self.check_alive()
            latest = self.latest_round()
            if latest and latest.number != seen:
                yield latest
                seen, since = latest.number, time.monotonic()
            time.sleep(_POLL_SECONDS)
        raise ClusterFaultError(
            f"a node has not answered for {self.patience} s; use fewer workers or a quieter machine"
        )

    def wait_until_connected(self) -> Round:
        deadline = time.monotonic() + self.patience
        latest = next(r for r in self.rounds() if r.connected or time.monotonic() > deadline)
        if not latest.connected:
            alone = ", ".join(name for name, node in latest.nodes.items() if not node.connected)
            raise ClusterFaultError(f"{alone} could not reach all peers; check the firewall")
        return latest

    def stop(self) -> None:
        """In zeekctl's order, so that each role's last words are heard."""
        for role in reversed(START_ORDER):
            group = {n: c for n, c in self.children.items() if self.nodes[n].role == role}
            for child in group.values():
                child.send(signal.SIGTERM)
            for name, child in group.items():
                if child.wait(_STOP_SECONDS) is None:
                    raise ClusterFaultError(f"{name} did not stop; check any --load script")
        check_room(self.directory)
