"""zeek-muster: picks the command, and turns every failure into one line and an exit code."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from ..background import STOP_SIGNALS
from ..errors import InputError, MusterError
from .parser import build_parser

INTERRUPTED = 130
# As if by SIGPIPE, which is how other commands end before `| head`.
READER_GONE = 141

_LIBRARIES = ("numpy", "matplotlib", "duckdb", "isal", "xopen", "backports", "maxminddb")


def _interrupt(*_: object) -> None:
    # A second Ctrl-C must not cut the clean-up short.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _dispatch(arguments: Sequence[str] | None) -> int:
    options = build_parser().parse_args(arguments)
    # numpy would start a thread per core, for algebra that no command uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        # Imported late, since `config` and `check` must run without any library.
        return int(importlib.import_module(f".{options.command}", __package__).main(options))
    except ModuleNotFoundError as error:
        if (error.name or "").split(".")[0] not in _LIBRARIES:
            raise
        project = Path(__file__).resolve().parents[3]
        source = project if (project / "pyproject.toml").exists() else error.name
        raise InputError(
            f"{options.command} needs {error.name}; install it with: pip install {source}"
        ) from error


def _fail(message: str, code: int) -> int:
    print("zeek-muster: " + message.replace("\n", "\\n"), file=sys.stderr)
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except MusterError as error:
        return _fail(str(error), error.exit_code)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_GONE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        mend = "check the path, its permissions and the free space"
        return _fail(f"{place}{error.strerror or error}; {mend}", InputError.exit_code)
    return code
