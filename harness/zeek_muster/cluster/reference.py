"""One standalone pass over a seed, which sets the number of alarms to expect."""

from __future__ import annotations

import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..networks import Site, parse_prefix
from ..zeek_logs import ALARM_LOG, read_log
from .disk import check_room
from .process import Child, feed
from .zeek import Zeek, script_arguments, write_settings

# All of Zeek's own scripts that bear on Muster's alarms: they load in half the time of the whole.
_SLIM = (
    "--bare-mode",
    *(f"base/frameworks/{name}" for name in ("analyzer", "tunnels")),
    *(f"base/protocols/{name}" for name in ("conn", "dns", "socks", "tunnels", "websocket")),
)


@dataclass(frozen=True)
class Reference:
    alarms: int
    site: Site
    content_gaps: int


class ReferencePass(Child):
    """Loads its scripts while the seed is being made, and reads it in the background."""

    def __init__(
        self,
        zeek: Zeek,
        site: Site | None,
        scripts: tuple[str, ...],
        scratch: Path,
        slim: bool = False,
    ) -> None:
        """With `slim`, only the alarms are as in a whole Zeek."""
        self._directory = scratch / "reference"
        self._directory.mkdir()
        # A user's script may keep alarms out of the log, and then they are not expected there.
        self._may_filter = bool(scripts)
        settings = write_settings(self._directory / "settings.zeek", site)
        report = Path(__file__).with_suffix(".zeek")
        super().__init__(
            [
                zeek.binary,
                "-r",
                "-",
                *(_SLIM if slim else ()),
                *script_arguments(zeek, scripts),
                settings,
                report,
            ],
            self._directory / "output.txt",
            {"CLUSTER_NODE": "", "MUSTER_LOGS_WANTED": "1" if self._may_filter else ""},
            subprocess.PIPE,
        )

    def read(self, pcap: Path) -> None:
        threading.Thread(target=feed, args=(pcap.open("rb"), self), daemon=True).start()

    def result(self) -> Reference:
        status = self.wait()
        check_room(self._directory)
        if status != 0:
            raise InputError(
                f"Zeek failed on the seed ({self.last_words()}); correct the script that it names"
            )
        lines = [line.split() for line in (self._directory / "site.txt").read_text().splitlines()]
        local, dark = (
            tuple(parse_prefix(prefix) for kind, prefix in lines if kind == wanted)
            for wanted in ("local", "dark")
        )
        gaps, alarms = (int(number) for _, number in lines[-2:])
        if self._may_filter:
            alarms = sum(1 for _ in read_log(self._directory / ALARM_LOG))
        return Reference(alarms, Site(local, dark), gaps)
