"""The operator's commands. scripts/core/control/requests.zeek is the other end.

This is a package because zeekctl expects a plugin in every other Python file.
"""

from __future__ import annotations

import fcntl
import json
import time
import uuid
from pathlib import Path
from typing import Any

from .arguments import CommandError, parse

__all__ = ["CommandError", "parse", "run", "table"]

_PATIENCE_SECONDS = 20

# A command has 30 s, and may have to wait for another.
_OUTCOME_SECONDS = 65


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _ask(request: dict[str, Any], directory: Path) -> dict[str, Any]:
    request_file, reply_file = directory / "muster-request.json", directory / "muster-reply.json"
    draft = directory / "muster-request.tmp"
    with (directory / "muster-request.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        name, deadline = uuid.uuid4().hex, time.time() + _PATIENCE_SECONDS
        reply_file.unlink(missing_ok=True)
        draft.write_text(json.dumps({**request, "id": name, "deadline": deadline}) + "\n")
        draft.rename(request_file)
        while time.time() < deadline + 1:
            if reply_file.exists() and (reply := json.loads(reply_file.read_text()))["id"] == name:
                return dict(reply)
            time.sleep(0.05)
    raise CommandError(f"the manager did not answer in {_PATIENCE_SECONDS} s; see zeekctl status")


def _time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _incident_lines(reply: dict[str, Any]) -> list[str]:
    counts = ("alarms", "probes", "hosts", "ports")
    rows = [["id", "note", "src", "first", "last", *counts, "priority"]]
    for info in reply["incidents"]:
        times = [_time(info["first"]), _time(info["last"])]
        numbers = (str(info[name]) for name in counts)
        rows.append([info["id"], info["note"], info["src"], *times, *numbers, info["priority"]])
    more = reply["total"] - len(reply["incidents"])
    return table(rows) + (
        [f"{more} older ones are left out; name an address or a prefix"] if more else []
    )


def _errors(listed: list[dict[str, Any]]) -> list[str]:
    return [f"{each['block']['prefix']}: {each['error']}" for each in listed if "error" in each]


def _block_lines(listed: list[dict[str, Any]]) -> list[str]:
    rows = [["prefix", "state", "since", "until", "earlier", "incident", "who", "why"]]
    for each in sorted(listed, key=lambda each: each["block"]["since"], reverse=True):
        block = each["block"]
        times = [_time(block["since"]), _time(block["until"])]
        texts = [block.get(name) or "-" for name in ("incident", "who", "why")]
        rows.append([block["prefix"], each["state"], *times, str(block["earlier"]), *texts])
    return table(rows)


def _await_firewall(
    request: dict[str, Any], directory: Path, prefixes: set[str]
) -> list[dict[str, Any]]:
    """The state of these blocks once each has had its first attempt. Raises unless all worked."""
    deadline = time.time() + _OUTCOME_SECONDS
    while True:
        reply = _ask({**request, "command": "blocks"}, directory)
        listed = [each for each in reply.get("blocks", ()) if each["block"]["prefix"] in prefixes]
        pending = [each for each in listed if each["state"] == f"{request['command']}-pending"]
        if not pending and "error" not in reply:
            return listed
        errors = _errors(pending)
        if len(errors) == len(pending) or reply["is_dry_run"] or time.time() > deadline:
            cause = "a dry run runs no command" if reply["is_dry_run"] else "there is no answer yet"
            raise CommandError(
                f"{[*errors, cause][0]}. Muster goes on trying; see zeekctl muster.blocks "
                f"({len(pending)} pending)"
            )


def _exemption_lines(listed: list[dict[str, Any]]) -> list[str]:
    rows = [["prefix", "since", "until", "who", "why"]]
    for each in sorted(listed, key=lambda each: each["since"], reverse=True):
        times = _time(each["since"]), _time(each["until"]) if "until" in each else "-"
        rows.append([each["prefix"], *times, each["who"], each["why"] or "-"])
    return table(rows)


def _await_nodes(request: dict[str, Any], directory: Path) -> None:
    deadline = time.time() + _PATIENCE_SECONDS
    while behind := _ask({**request, "command": "exemptions"}, directory)["behind"]:
        if time.time() > deadline:
            names = ", ".join(sorted(behind))
            raise CommandError(f"it is recorded, but has not reached {names}; see muster.status")


def _exempt(request: dict[str, Any], directory: Path) -> tuple[Any, list[str]]:
    _await_nodes(request, directory)
    prefix = request["prefix"]
    if request["command"] == "unexempt":
        return prefix, [f"{prefix} is no longer exempt"]
    lifted = _ask({**request, "command": "unblock"}, directory).get("blocks", ())
    if prefixes := {each["block"]["prefix"] for each in lifted}:
        _await_firewall({**request, "command": "unblock"}, directory, prefixes)
    return prefix, [f"{prefix} is exempt on every node, and not blocked"]


def _change_blocks(request: dict[str, Any], reply: Any, directory: Path) -> tuple[Any, list[str]]:
    prefixes = {each["block"]["prefix"] for each in reply["blocks"]}
    if not prefixes and "prefix" in request:
        raise CommandError(f"{request['prefix']} is not blocked; see zeekctl muster.blocks")
    listed = _await_firewall(request, directory, prefixes)
    if request["command"] == "block":
        skipped = reply.get("skipped", ())
        return listed, [*_block_lines(listed), *(f"left out: {each}" for each in skipped)]
    lines = [f"unblocked {prefix}" for prefix in sorted(prefixes)]
    return sorted(prefixes), lines or ["nothing was blocked"]


def _result(request: dict[str, Any], reply: Any, directory: Path) -> tuple[Any, list[str]]:
    """For JSON, and as lines."""
    command = request["command"]
    if command in ("exempt", "unexempt"):
        return _exempt({**request, "prefix": reply["prefix"]}, directory)
    if command in ("block", "unblock"):
        return _change_blocks(request, reply, directory)
    if command == "ack":
        return request["incident"], [f"acknowledged {request['incident']}"]
    if command == "incidents":
        return reply[command], _incident_lines(reply)
    return reply[command], (_block_lines if command == "blocks" else _exemption_lines)(
        reply[command]
    )


def run(request: dict[str, Any], directory: Path) -> list[str]:
    """The lines to print. `directory` is the manager's working directory."""
    reply = _ask(request, directory)
    if "error" in reply:
        raise CommandError(reply["error"])
    value, lines = _result(request, reply, directory)
    return [json.dumps({"format": 1, request["command"]: value})] if request.get("json") else lines
