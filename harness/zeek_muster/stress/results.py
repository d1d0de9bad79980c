"""The directory of a series of trials, which is brought up to date after each."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import __version__
from ..cluster.zeek import Zeek
from ..output import check_new_directory, new_directory, write_file, write_json
from .page import Page

RESULT_FILE, REPORT_FILE = "result.json", "report.html"
RESULT_FORMAT = 1


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return model[1] if model else platform.machine()


class Results:
    """An earlier result stays until there is something to put in its place."""

    def __init__(self, out: Path, force: bool, zeek: Zeek) -> None:
        check_new_directory(out, force, RESULT_FILE)
        self.out, self.saved = out, False
        self.machine = {
            "processor": _processor(),
            "cpus": len(os.sched_getaffinity(0)),
            "zeek": ".".join(map(str, zeek.version)),
            "muster": __version__,
            "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        }

    @property
    def machine_line(self) -> str:
        form = "Zeek {zeek} and Muster {muster} on {cpus} CPUs of {processor}, from {started}."
        return form.format(**self.machine)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Beside the results, as /tmp may be too small for the copies."""
        parent = self.out.resolve().parent
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".zeek-muster-", dir=parent) as scratch:
            yield Path(scratch)

    def save(self, content: dict[str, Any], page: Page) -> dict[str, Any]:
        content = {"format": RESULT_FORMAT, **content, "machine": self.machine}
        html = page.html().encode(errors="replace")
        if not self.saved:
            with new_directory(self.out, True, RESULT_FILE) as draft:
                write_json(draft / RESULT_FILE, content)
            self.saved = True
        write_json(self.out / RESULT_FILE, content)
        write_file(self.out / REPORT_FILE, html, force=True)
        return content
