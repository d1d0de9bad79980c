"""What a site's own scripts say of Muster. Zeek parses them, and runs none."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from .installation import packaged, zeek_directory, zeek_version
from .scripts import EXEMPTIONS_OPTION, RULES_OPTION, ask_zeek, redef_set, zeek_string
from .sections import Section
from .settings import Settings

_ANSWERING = Path(__file__).with_suffix(".zeek")
_ROLES = ("manager", "logger", "proxy", "worker")
_NODE = "[{name}] = Cluster::Node($node_type=Cluster::{role}, $ip=127.0.0.1, $p=1/tcp),"
_DETECTOR = re.compile(rb'register_(?:detector|counter)\s*\(\s*"([^"\n]+)"')


@dataclass(frozen=True)
class SiteScripts:
    has_muster: bool = False
    rules: tuple[Path, ...] = ()
    exemptions: tuple[Path, ...] = ()
    # The site's own notices and detectors, which an exemption may name.
    names: tuple[str, ...] = ()
    config_files: tuple[Path, ...] = ()
    # Options that the scripts set wrongly, each with what is wrong.
    problems: tuple[tuple[str, str], ...] = ()
    patterns: tuple[Path, ...] = ()


def installed_directory(zeek: Path) -> Path:
    """The directory of this Zeek's node.cfg."""
    return Path(zeek_directory(zeek, "config_dir") or zeek.resolve().parents[1] / "etc")


def site_directories(zeek: Path, settings: Settings) -> list[Path]:
    listed = settings.get("SitePolicyPath", "${PolicyDir}/site")
    for name, directory in (("PolicyDir", "script_dir"), ("ZeekBase", "prefix")):
        if variable := re.search(rf"\$\{{{name}\}}", listed, re.IGNORECASE):
            listed = listed.replace(variable[0], zeek_directory(zeek, directory))
    return [Path(each) for each in listed.split(":") if each]


def policy_scripts(settings: Settings) -> list[str]:
    return settings.get("SitePolicyScripts", "local.zeek").split()


def _backend_scripts(zeek: Path, settings: Settings) -> list[str]:
    """From Zeek 9 on, zeekctl loads these first, and a site's scripts may use their names."""
    backend = settings.get("ClusterBackend", "ZeroMQ").lower()
    is_first = (zeek_version(zeek) or (0, 0)) >= (9, 0)
    return [f"policy/frameworks/cluster/backend/{backend}"] if is_first else []


def _paths(answer: Any, name: str) -> tuple[Path, ...]:
    return tuple(sorted(Path(os.fsdecode(bytes.fromhex(each))) for each in answer.get(name, ())))


def _detectors(directories: list[Path]) -> Iterator[str]:
    """Scripts register theirs only when they run."""
    for directory in directories:
        for script in filter(Path.is_file, directory.rglob("*.zeek")):
            yield from map(os.fsdecode, _DETECTOR.findall(script.read_bytes()))


def _with_config_files(zeek: Path, site: SiteScripts) -> SiteScripts:
    settings = "redef exit_only_after_terminate = T;\n"
    settings += redef_set("Config::config_files", site.config_files)
    settings += redef_set(RULES_OPTION, site.rules) + redef_set(EXEMPTIONS_OPTION, site.exemptions)
    settings += redef_set("Muster::login_pattern_files", site.patterns)
    arguments: list[str | Path] = [
        "-b",
        packaged("scripts"),
        "base/frameworks/config",
        "./settings.zeek",
        _ANSWERING,
    ]
    answer = ask_zeek(zeek, arguments, {"settings.zeek": settings})
    rules, exemptions, patterns = (
        _paths(answer, each) for each in ("rules", "exemptions", "patterns")
    )
    return replace(site, rules=rules, exemptions=exemptions, patterns=patterns)


def _parse_as(
    zeek: Path, settings: Settings, layout: dict[str, str], section: Section | None
) -> dict[str, Any]:
    role = section.get("type") if section else ""
    directories = site_directories(zeek, settings)
    env = {
        "ZEEKPATH": ":".join([*map(str, directories), zeek_directory(zeek, "zeekpath")]),
        "CLUSTER_NODE": section.name if section and role in _ROLES else "",
    }
    try:
        own = section.get("aux_scripts") if section else ""
        more = shlex.split(f"{own} {settings.get('ZeekArgs')}")
    except ValueError:
        raise InputError("ZeekArgs or aux_scripts has an unclosed quote") from None
    scripts = [*_backend_scripts(zeek, settings), *policy_scripts(settings), *more]
    try:
        return ask_zeek(zeek, ["-a", *scripts, _ANSWERING], layout, env)
    except InputError as error:
        raise InputError(f"on the {role}, {error}" if role in _ROLES else str(error)) from None


def read_site(zeek: Path, settings: Settings, sections: list[Section]) -> SiteScripts:
    """As zeekctl would load the scripts. Raises InputError if Zeek cannot, on any role."""
    by_role = {each.get("type"): each for each in reversed(sections)}
    nodes = [by_role[role] for role in _ROLES if role in by_role and "manager" in by_role]
    lines = (_NODE.format(name=zeek_string(n.name), role=n.get("type").upper()) for n in nodes)
    layout = {"cluster-layout.zeek": f"redef Cluster::nodes = {{ {' '.join(lines)} }};\n"}
    with ThreadPoolExecutor() as pool:
        parse = partial(_parse_as, zeek, settings, layout)
        answer, *_ = pool.map(parse, nodes or [by_role.get("standalone")])
    site = SiteScripts(
        answer["has_muster"],
        _paths(answer, "rules"),
        _paths(answer, "exemptions"),
        (*answer["notices"], *_detectors(site_directories(zeek, settings))),
        tuple(path for path in _paths(answer, "config_files") if path.is_file()),
        tuple(answer["problems"].items()),
        _paths(answer, "patterns"),
    )
    return _with_config_files(zeek, site) if site.config_files else site
