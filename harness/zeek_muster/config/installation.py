"""Finds the Zeek that is installed here."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

Version = tuple[int, int]

_PACKAGE = Path(__file__).resolve().parents[1]
_USUAL_PREFIXES = ("/opt/zeek", "/usr/local/zeek")


def zeek_binary() -> Path | None:
    """ZEEK_PREFIX comes first, so that it can pick one of several."""
    prefixes = [f"{prefix}/bin" for prefix in _USUAL_PREFIXES]
    chosen = [f"{prefix}/bin"] if (prefix := os.environ.get("ZEEK_PREFIX")) else []
    found = shutil.which("zeek", path=os.pathsep.join([*chosen, *os.get_exec_path(), *prefixes]))
    return Path(found).absolute() if found else None


def zeek_version(binary: Path) -> Version | None:
    """None if this is no Zeek that runs."""
    try:
        answer = subprocess.run([binary, "--version"], capture_output=True, check=False)
    except OSError:
        return None
    numbers = re.search(rb"version (\d+)\.(\d+)", answer.stdout)
    return (int(numbers[1]), int(numbers[2])) if numbers else None


def zeek_directory(binary: Path, name: str) -> str:
    """What zeek-config gives for --NAME. Empty where there is no zeek-config."""
    config = binary.resolve().with_name("zeek-config")
    if not config.exists():
        return ""
    return subprocess.check_output([config, f"--{name}"], text=True).strip()


def packet_sources(binary: Path, env: dict[str, str]) -> list[str]:
    """The prefixes of interfaces that this Zeek and its plugins can open."""
    plugins = {name: value for name, value in env.items() if name.startswith("ZEEK_PLUGIN_")}
    listing = subprocess.run(
        [binary, "-NN"], env={**os.environ, **plugins}, capture_output=True, check=False
    )
    prefixes = re.findall(rb"\[Packet Source\].*interface prefix(?:es)? (.*);", listing.stdout)
    return re.findall(r'"([^"]+)"', os.fsdecode(b" ".join(prefixes)))


def packaged(name: str) -> Path:
    """A top-level directory of the project, which a wheel carries inside the package."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parents[1] / name
