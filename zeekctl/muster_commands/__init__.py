"""The operator's commands. scripts/control/requests.zeek is the other end.

This is a package because zeekctl expects a plugin in every other Python file.
"""

from __future__ import annotations

import fcntl
import getpass
import json
import os
import re
import time
import uuid
from ipaddress import ip_network
from pathlib import Path
from typing import Any

_PATIENCE_SECONDS = 20
_MAX_WHY, _MAX_LIST_BYTES = 500, 1 << 20
_UNITS = {
    "s": 1,
    "sec": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "hr": 3600,
    "hour": 3600,
    "d": 86400,
    "day": 86400,
    "w": 604800,
    "week": 604800,
}
_MAX_SECONDS = 365 * 86400

# What people write for a duration, which must not pass for the reason.
_DURATION = re.compile(
    r"[-+.]?[0-9]|(for-?ever|perm(anent(ly)?)?|always|never|indefinite(ly)?|inf(init[ey])?"
    r"|unlimited|tomorrow|(\w+ ){0,2}(second|minute|hour|day|week|month|year)s?)( |$)",
    re.IGNORECASE,
)

# A command has 30 s, and may have to wait for another.
_OUTCOME_SECONDS = 65


class CommandError(Exception):
    """Its text says what is wrong, and how to fix it."""


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _prefix(word: str) -> str:
    try:
        return str(ip_network(word.replace("[", "").replace("]", "")))
    except ValueError:
        raise CommandError(
            f"{word[:60]!r} is no address or prefix; write one like 192.0.2.7 or 192.0.2.0/24"
        ) from None


def _prefixes_in(path: Path) -> list[str]:
    """The first word of each line, up to any comment."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            lines = stream.read(_MAX_LIST_BYTES + 1).splitlines()
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}; name a file of prefixes") from None
    if path.stat().st_size > _MAX_LIST_BYTES or any("\0" in line for line in lines):
        raise CommandError(f"{path}: is over 1 MiB, or UTF-16; split it, or save it as UTF-8")
    prefixes = []
    for number, line in enumerate(lines, 1):
        try:
            words = re.split("[#;]", line)[0].replace(",", " ").replace('"', "").split()
            prefixes += map(_prefix, words[:1])
        except CommandError as error:
            raise CommandError(f"{path}:{number}: {error}") from None
    if not prefixes:
        raise CommandError(f"{path}: holds no prefix; write one on each line")
    return prefixes


def _target(command: str, words: list[str]) -> dict[str, Any]:
    """Takes its words from the list."""
    if command in ("blocks", "exemptions") or (command == "incidents" and not words):
        return {}
    if command == "ack":
        if not words or not re.fullmatch(r"[0-9a-f]{12}-[0-9]+", words[0]):
            raise CommandError("name an incident's id, as in: muster.ack 4ffa93438cc7-2")
        return {"incident": words.pop(0)}
    if not words or words == ["--file"]:
        raise CommandError(f"name an address, as in: muster.{command} 192.0.2.7")
    word = words.pop(0)
    if (command, word) == ("block", "--file"):
        return {"prefixes": _prefixes_in(Path(words.pop(0)))}
    if (command, word) == ("unblock", "all"):
        return {}
    network = ip_network(_prefix(word))
    if command == "exempt" and network.prefixlen < (16 if network.version == 4 else 32):
        raise CommandError(f"{word} is too wide for a command; list it in an exemption file")
    return {"prefix": str(network)}


def _seconds(word: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)(?:([a-z]+?)s?)?", word.lower())
    seconds = float(match[1]) * _UNITS.get(match[2] or "s", 0) if match else 0
    if not 1 <= seconds <= _MAX_SECONDS or word.lower().endswith("ms"):
        raise CommandError(
            f"{word!r} is no duration from 1s to 365d; write one like 30m, 12h or 7d"
        )
    return seconds


def parse(command: str, words: list[str]) -> dict[str, Any]:
    request: dict[str, Any] = {
        "command": command,
        "who": os.environ.get("SUDO_USER") or getpass.getuser(),
    }
    if "--json" in words:
        request["json"] = True
    words = [word for word in words if word != "--json"]
    request.update(_target(command, words))
    if command in ("block", "exempt") and words and _DURATION.match(" ".join(words)):
        duration, *words = words
        if words and words[0].lower().removesuffix("s") in _UNITS:
            duration += words.pop(0)
        request["duration"] = _seconds(duration)
    if words and command in ("blocks", "incidents", "exemptions"):
        raise CommandError(f"{words[0]!r} is one argument too many; see zeekctl help")
    request["why"] = " ".join(words)
    if len(request["why"]) > _MAX_WHY:
        raise CommandError(f"the reason is over {_MAX_WHY} characters; shorten it")
    return request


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


def _exempt(request: dict[str, Any], directory: Path) -> list[str]:
    _await_nodes(request, directory)
    if request["command"] == "unexempt":
        return [f"{request['prefix']} is no longer exempt"]
    lifted = _ask({**request, "command": "unblock"}, directory).get("blocks", ())
    prefixes = {each["block"]["prefix"] for each in lifted}
    if prefixes:
        _await_firewall({**request, "command": "unblock"}, directory, prefixes)
    return [f"{request['prefix']} is exempt on every node, and not blocked"]


def run(request: dict[str, Any], directory: Path) -> list[str]:
    """The lines to print. `directory` is the manager's working directory."""
    reply = _ask(request, directory)
    if "error" in reply:
        raise CommandError(reply["error"])
    if request.get("json") and request["command"] in ("incidents", "blocks", "exemptions"):
        return [json.dumps({"format": 1, request["command"]: reply[request["command"]]})]
    if request["command"] == "exemptions":
        return _exemption_lines(reply["exemptions"])
    if request["command"] in ("exempt", "unexempt"):
        return _exempt(request, directory)
    if request["command"] == "ack":
        return [f"acknowledged {request['incident']}"]
    if request["command"] == "incidents":
        return _incident_lines(reply)
    if request["command"] == "blocks":
        return _block_lines(reply["blocks"])
    prefixes = {each["block"]["prefix"] for each in reply["blocks"]}
    if not prefixes and "prefix" in request:
        raise CommandError(f"{request['prefix']} is not blocked; see zeekctl muster.blocks")
    listed = _await_firewall(request, directory, prefixes)
    if request["command"] == "block":
        return _block_lines(listed)
    return [f"unblocked {prefix}" for prefix in sorted(prefixes)] or ["nothing was blocked"]
