"""zeek-muster config"""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..config.document import Document, read_document, rewrite
from ..config.plan import Plan, Wish, make_plan
from ..config.templates import networks_cfg, node_cfg, with_options, zeekctl_options
from ..config.workers import PF_RING
from ..config.zeek_conf import zeek_conf_files
from ..errors import InputError
from ..output import check_new_file, write_file


def _wish(options: Namespace) -> Wish:
    if options.hash and options.capture != PF_RING:
        raise InputError(f"--hash is for PF_RING, not {options.capture}; leave one of them out")
    hosts = tuple(options.host or [options.manager or "localhost"])
    return Wish(
        workers=options.workers,
        hosts=hosts,
        interfaces=tuple(options.interface or ["eth0"]),
        manager=options.manager or hosts[0],
        proxies=options.proxies,
        capture=options.capture,
        hash_type=options.hash or "2-tuple",
        cores=options.cores,
        queues=options.queues,
        libpcap=options.libpcap,
        loggers=options.loggers,
        senders=tuple(map(str, options.sender)),
    )


def _contents(plan: Plan, options: Namespace) -> dict[Path, bytes]:
    out = options.out
    if options.zeek_conf:
        return {out / name: text.encode() for name, text in zeek_conf_files(plan).items()}
    contents = {out / "node.cfg": node_cfg(plan).encode()}
    if options.network or not (out / "networks.cfg").exists():
        contents[out / "networks.cfg"] = networks_cfg(options.network).encode()
    path, wanted = out / "zeekctl.cfg", zeekctl_options(plan.wish)
    fresh = Document(
        path.name, ("# Add these lines, if any, to the installation's zeekctl.cfg.", "")
    )
    document = read_document(path) if path.exists() else fresh
    updated = replace(document, lines=with_options(document.lines, wanted))
    if updated != document or not path.exists():
        contents[path] = updated.encoded()
    return contents


def main(options: Namespace) -> int:
    plan = make_plan(_wish(options))
    contents, backups = _contents(plan, options), []
    for path in contents:
        path.parent.mkdir(parents=True, exist_ok=True)
        check_new_file(path, options.force)
    for path, content in contents.items():
        if not path.exists():
            write_file(path, content, force=False)
        elif path.read_bytes() != content:
            backups.append(rewrite(path, content))
    if options.json:
        result = {"files": list(contents), "backups": backups, "remarks": plan.remarks}
        print(json.dumps(result, default=str))
        return 0
    print(*(f"wrote {path}" for path in contents), sep="\n")
    for line in (*(f"kept the old file as {path}" for path in backups), *plan.remarks):
        print(line)
    return 0
