"""zeek-muster check"""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..cluster.zeek import find_zeek
from ..config import probe
from ..config.addresses import is_this_machine
from ..config.check import Files, Review, in_order, mend, read_leniently, review
from ..config.findings import Finding, as_json
from ..config.host_rules import Facts, host_findings, question_for, source_findings
from ..config.installation import zeek_binary, zeek_version
from ..config.rule_files import file_findings, named_files, site_findings
from ..config.site import installed_directory
from ..errors import InputError
from .display import print_lines


@dataclass
class _Result:
    findings: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    backups: list[Path] = field(default_factory=list)
    # By host, the command that the plugin is to run there.
    probes: dict[str, str] = field(default_factory=dict)


def _directory(options: Namespace, zeek: Path | None) -> Path:
    if options.directory is None:
        return installed_directory(zeek) if zeek and not Path("node.cfg").exists() else Path()
    if options.directory.is_file():
        raise InputError(
            f"{options.directory}: is a file; name the directory that holds node.cfg, "
            "or use --rules or --exemptions"
        )
    return Path(options.directory)


def _given_facts(path: Path | None) -> dict[str, Facts]:
    try:
        return dict(json.loads(path.read_text())) if path else {}
    except (ValueError, TypeError):
        raise InputError(f"{path}: is not the probe's JSON; leave out --facts") from None


def _check_hosts(options: Namespace, zeek: Path | None, reviewed: Review, result: _Result) -> None:
    given = _given_facts(options.facts)
    for members in reviewed.hosts:
        host, question = members[0].host, question_for(members, str(zeek or "/no/zeek"))
        if is_this_machine(host):
            given[host] = probe.gather(question)
        elif options.probes:
            result.probes[host] = probe.shell_command(question)
        result.findings += host_findings(members, given.get(host))
        if zeek and zeek.exists():
            result.findings += source_findings(members, zeek)


def _check_set_up(options: Namespace, zeek: Path | None) -> _Result:
    directory, version = _directory(options, zeek), zeek_version(zeek) if zeek else None
    files = Files(
        options.node_cfg or directory / "node.cfg",
        options.networks or directory / "networks.cfg",
        directory / "zeekctl.cfg",
    )
    fixed, backups = mend(files, version) if options.fix else ([], [])
    reviewed = review(files, files.read(), options.files_only, version)
    result = _Result(reviewed.findings, fixed, backups)
    if not options.files_only:
        _check_hosts(options, zeek, reviewed, result)
    if zeek and version:
        # Files that are being prepared elsewhere say nothing about this Zeek's local.zeek.
        is_installed = directory.resolve() == installed_directory(zeek).resolve()
        if is_installed or any(map(reviewed.settings.get, ("SitePolicyPath", "SitePolicyScripts"))):
            site, findings = site_findings(zeek, reviewed.settings, reviewed.sections)
            result.findings += [*findings, *file_findings(zeek, site)]
    return result


def _check_named_files(options: Namespace, zeek: Path) -> _Result:
    """The site's own files are read too, since an exemption may name a rule of theirs."""
    rules, exemptions = named_files(options.rules), named_files(options.exemptions)
    site, _ = site_findings(zeek, *read_leniently(_directory(options, zeek)))
    site = replace(site, rules=(*site.rules, *rules), exemptions=exemptions, config_files=())
    site = replace(site, patterns=named_files(options.patterns))
    others = {str(path) for path in site.rules if path not in rules}
    return _Result([each for each in file_findings(zeek, site) if each.place.file not in others])


def _print_result(result: _Result, errors: int) -> None:
    print_lines(*(str(finding).replace(": error: ", ": fixed: ", 1) for finding in result.fixed))
    print_lines(*(f"kept the old file as {path}" for path in result.backups), *result.findings)
    fixable = sum(finding.mended is not None for finding in result.findings)
    hint = f", of which --fix corrects {fixable}" if fixable else ""
    print(f"FAIL: {errors} error{'s' * (errors > 1)}{hint}" if errors else "PASS: no errors")


def main(options: Namespace) -> int:
    zeek = options.zeek.absolute() if options.zeek else zeek_binary()
    if options.rules or options.exemptions or options.patterns:
        result = _check_named_files(options, zeek or find_zeek().binary)
    else:
        result = _check_set_up(options, zeek)
    result.findings = in_order(result.findings)
    errors = sum(not finding.advice for finding in result.findings)
    if options.json:
        content = {
            "format": 1,
            "passed": not errors,
            "findings": list(map(as_json, result.findings)),
            "fixed": list(map(as_json, result.fixed)),
            "backups": list(map(str, result.backups)),
        }
        print(json.dumps({**content, "probes": result.probes} if options.probes else content))
    else:
        _print_result(result, errors)
    return 1 if errors else 0
