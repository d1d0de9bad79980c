"""Finds Zeek and Muster's scripts, and writes the settings that every run shares."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..config.installation import packaged, zeek_binary, zeek_directory, zeek_version
from ..errors import InputError
from ..networks import Network, Site

__all__ = ["Zeek", "find_zeek", "packaged", "script_arguments", "subnets", "write_settings"]

OLDEST_ZEEK = (8, 0)

_HARMLESS = Path(__file__).with_name("harmless.zeek")


@dataclass(frozen=True)
class Zeek:
    binary: Path
    version: tuple[int, int]

    @property
    def search_path(self) -> str:
        """ZEEKPATH as it would be without the harness."""
        return os.environ.get("ZEEKPATH") or zeek_directory(self.binary, "zeekpath")


def find_zeek() -> Zeek:
    binary = zeek_binary()
    if binary is None:
        raise InputError(
            "no Zeek on PATH, in ZEEK_PREFIX, /opt/zeek or /usr/local/zeek; "
            "install 8.0 or later from https://zeek.org/get-zeek/"
        )
    version = zeek_version(binary) or (0, 0)
    if version < OLDEST_ZEEK:
        raise InputError(f"{binary}: is not Zeek 8.0 or later; set ZEEK_PREFIX to one that is")
    return Zeek(binary, version)


def subnets(networks: tuple[Network, ...]) -> str:
    return ", ".join(
        str(net) if net.version == 4 else f"[{net.network_address}]/{net.prefixlen}"
        for net in networks
    )


def write_settings(path: Path, site: Site | None) -> Path:
    """A script to load last. Without a site, the scripts before it say what is local."""
    text = _HARMLESS.read_text() + "\nmodule GLOBAL;\n"
    if site is not None:
        text += "redef Site::private_address_space_is_local = F;\n"
        text += f"redef Site::local_nets = {{ {subnets(site.local)} }};\n"
        if site.dark:
            text += f"redef Muster::dark_nets += {{ {subnets(site.dark)} }};\n"
    path.write_text(text)
    return path


@cache
def _muster_scripts(zeek: Zeek, extra: tuple[str, ...]) -> Path:
    """The harness's own, unless `extra` loads the installed ones: Zeek cannot load both."""
    own = packaged("scripts")
    folders = (Path(folder, "muster").absolute() for folder in zeek.search_path.split(":"))
    installed = next((each for each in folders if (each / "__load__.zeek").exists()), None)
    if installed is None:
        return own
    parsed = subprocess.run([zeek.binary, "-a", own, *extra], capture_output=True, check=False)
    return installed if parsed.returncode else own


def script_arguments(zeek: Zeek, extra: tuple[str, ...]) -> list[str]:
    """Muster, then the user's scripts: files, or names on ZEEKPATH such as `local`."""
    resolved = tuple(str(Path(name).resolve()) if Path(name).exists() else name for name in extra)
    return [str(_muster_scripts(zeek, resolved) if extra else packaged("scripts")), *resolved]
