"""Child processes that cannot outlive the harness."""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

_Self = TypeVar("_Self")

_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


def _die_with_parent() -> None:
    if _LIBC is not None:
        _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Child:
    """Runs in its own session, so that Ctrl-C reaches the harness alone."""

    def __init__(
        self,
        command: Sequence[str | Path],
        output: Path,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        """The child works in the directory of `output`, which takes all that it prints."""
        self.output = output
        with output.open("ab") as stream:
            self._process = subprocess.Popen(
                command,
                cwd=output.parent,
                env={**os.environ, **(env or {})},
                stdin=stdin,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
                preexec_fn=_die_with_parent,
            )

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def stdin(self) -> IO[bytes]:
        assert self._process.stdin
        return self._process.stdin

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def thread_seconds(self) -> dict[str, float]:
        """The CPU time of each live thread, by its id. Empty without Linux's /proc."""
        seconds = {}
        for thread in Path(f"/proc/{self.pid}/task").glob("*"):
            with suppress(OSError):
                seconds[thread.name] = int((thread / "schedstat").read_text().split()[0]) / 1e9
        return seconds

    def send(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def wait(self, seconds: float | None = None) -> int | None:
        """The exit status, or None if it is still running."""
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def last_words(self) -> str:
        """How it ended, and its first error, in one line."""
        status = self._process.returncode
        ending = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        lines = self.output.read_text(errors="replace").strip().splitlines()
        said = next((line for line in lines if "error" in line), lines[-1] if lines else "")
        return f"{ending}: {said[:300]}" if said and status > 0 else ending


def feed(source: IO[bytes], child: Child) -> None:
    """Copies `source` and closes both ends. If the child ends early, its status says why."""
    with suppress(BrokenPipeError), source, child.stdin:
        shutil.copyfileobj(source, child.stdin)
