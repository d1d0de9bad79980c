"""zeek-muster check"""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..config import probe
from ..config.addresses import is_this_machine
from ..config.check import Files, in_order, mend, review
from ..config.findings import Finding
from ..config.host_rules import Facts, host_findings, question_for, source_findings
from ..config.installation import zeek_binary, zeek_version
from ..errors import InputError


def _files(options: Namespace, zeek: Path | None) -> Files:
    directory = options.directory
    if directory is None:
        here = Path("node.cfg").exists()
        directory = zeek.resolve().parents[1] / "etc" if zeek and not here else Path()
    if directory.is_file():
        raise InputError(f"{directory}: is a file; name the directory that holds node.cfg")
    return Files(
        options.node_cfg or directory / "node.cfg",
        options.networks or directory / "networks.cfg",
        directory / "zeekctl.cfg",
    )


def _given_facts(path: Path | None) -> dict[str, Facts]:
    try:
        return dict(json.loads(path.read_text())) if path else {}
    except (ValueError, TypeError):
        raise InputError(f"{path}: is not the probe's JSON; leave out --facts") from None


def _as_json(finding: Finding) -> dict[str, Any]:
    return {
        "file": finding.place.file,
        "line": finding.place.line,
        "level": "advice" if finding.advice else "error",
        "message": finding.message,
        "duplicates": finding.duplicates,
        "fixable": finding.mended is not None,
        "text": str(finding),
    }


def main(options: Namespace) -> int:
    zeek = options.zeek or zeek_binary()
    files = _files(options, zeek)
    version = zeek_version(zeek) if zeek else None
    mended, backups = mend(files, version) if options.fix else ([], [])
    result = review(files, files.read(), options.files_only, version)
    findings, probes = result.findings, {}
    given = _given_facts(options.facts)
    for members in () if options.files_only else result.hosts:
        host, question = members[0].host, question_for(members, str(zeek or "/no/zeek"))
        if is_this_machine(host):
            given[host] = probe.gather(question)
        elif options.probes:
            probes[host] = probe.shell_command(question)
        findings += host_findings(members, given.get(host))
        findings += source_findings(members, zeek) if zeek and version else ()
    findings = in_order(findings)
    errors = sum(not finding.advice for finding in findings)

    if options.json:
        content = {
            "format": 1,
            "passed": not errors,
            "findings": list(map(_as_json, findings)),
            "fixed": list(map(_as_json, mended)),
            "backups": list(map(str, backups)),
        }
        print(json.dumps({**content, "probes": probes} if options.probes else content))
    else:
        for finding in mended:
            print(str(finding).replace(": error: ", ": fixed: ", 1))
        for line in (*(f"kept the old file as {path}" for path in backups), *findings):
            print(line)
        fixable = sum(finding.mended is not None for finding in findings)
        hint = f", of which --fix corrects {fixable}" if fixable else ""
        print(f"FAIL: {errors} error{'s' * (errors > 1)}{hint}" if errors else "PASS: no errors")
    return 1 if errors else 0
