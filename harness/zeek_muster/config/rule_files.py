"""Checks rule and exemption files, by having Muster's own scripts read them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..weblogs.patterns import read_patterns
from .findings import Finding, Place
from .installation import packaged
from .scripts import EXEMPTIONS_OPTION, RULES_OPTION, ask_zeek, redef_set
from .sections import Section
from .settings import Settings
from .site import SiteScripts, policy_scripts, read_site, site_directories

ANSWERING = Path(__file__).with_suffix(".zeek")


def named_files(paths: Sequence[Path]) -> tuple[Path, ...]:
    """Files from the command line, as Zeek can find them from its own directory."""
    for path in paths:
        if not path.is_file():
            state = "is not a plain file" if path.exists() else "does not exist"
            raise InputError(f"{path}: {state}; name a rule, exemption or pattern file")
    return tuple(path.absolute() for path in paths)


def _place_in(text: str) -> Place:
    line = re.fullmatch(r"(.*):(\d+)", text, re.DOTALL)
    return Place(line[1], int(line[2])) if line else Place(text)


def pattern_findings(paths: Sequence[Path]) -> list[Finding]:
    _, problems = read_patterns(map(str, paths))
    return [Finding(_place_in(place), text) for place, text in problems.items()]


def findings_in(answer: Any) -> list[Finding]:
    findings = [Finding(_place_in(p["place"]), p["text"], p["advice"]) for p in answer["listed"]]
    if answer["more"]:
        message = f"{answer['more']:,} more findings are left out; fix these and check again"
        findings.append(replace(findings[-1], message=message, advice=True))
    return findings


def site_settings(site: SiteScripts) -> str:
    """A script to load after Muster and ANSWERING."""
    sets: dict[str, Sequence[str | Path]] = {
        RULES_OPTION: site.rules,
        EXEMPTIONS_OPTION: site.exemptions,
        "MusterHarness::site_names": site.names,
    }
    return "".join(redef_set(name, members, "+=") for name, members in sets.items())


def file_findings(zeek: Path, site: SiteScripts) -> list[Finding]:
    files = (*site.rules, *site.exemptions, *site.config_files)
    if not files:
        return pattern_findings(site.patterns)
    settings = "redef exit_only_after_terminate = T;\n" + site_settings(site)
    settings += redef_set("Config::config_files", site.config_files)
    scripts = packaged("scripts")
    arguments: list[str | Path] = ["-b", scripts, scripts / "respond", ANSWERING, "./settings.zeek"]
    try:
        answer = ask_zeek(zeek, arguments, {"settings.zeek": settings})
        return findings_in(answer) + pattern_findings(site.patterns)
    except InputError as error:
        # Raising it would take the other findings away, and the plugin's refusal with them.
        place = Place(str(files[0]))
        return [Finding(place, f"the files were not checked: {error}; try them one by one")]


def _place_of(script: Path, pattern: str) -> Place:
    lines = script.read_bytes().splitlines() if script.is_file() else []
    found = (n for n, line in enumerate(lines, 1) if re.match(pattern.encode(), line))
    return Place(str(script), next(found, 1))


def site_findings(
    zeek: Path, settings: Settings, sections: list[Section]
) -> tuple[SiteScripts, list[Finding]]:
    """What the site's scripts say, and what is wrong with those scripts."""
    name = [*policy_scripts(settings), "local.zeek"][0]
    scripts = (directory / name for directory in site_directories(zeek, settings))
    script = next(filter(Path.is_file, scripts), Path(name))
    try:
        site = read_site(zeek, settings, sections)
    except (InputError, OSError) as error:
        message = f"the scripts do not load: {error}; see zeekctl check"
        return SiteScripts(), [Finding(Place(str(script)), message)]
    if site.has_muster:
        return site, [Finding(_place_of(script, rf".*{n}\b"), text) for n, text in site.problems]
    message = "Muster is not loaded; install it with zkg, and write @load packages here"
    return site, [Finding(_place_of(script, r"[#\s]*@load\s+packages\b"), message)]
