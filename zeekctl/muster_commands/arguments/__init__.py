"""From the words after a command to the request for the manager."""

from __future__ import annotations

import getpass
import os
import re
from ipaddress import ip_network
from pathlib import Path
from typing import Any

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


class CommandError(Exception):
    """Its text says what is wrong, and how to fix it."""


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
    prefixes: list[str] = []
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


def _text(word: str) -> str:
    """Bytes that are not UTF-8 become escapes, since JSON cannot carry them."""
    return os.fsencode(word).decode("utf-8", "backslashreplace")


def parse(command: str, words: list[str]) -> dict[str, Any]:
    request: dict[str, Any] = {
        "command": command,
        "who": _text(os.environ.get("SUDO_USER") or getpass.getuser()),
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
    request["why"] = _text(" ".join(words))
    if len(request["why"]) > _MAX_WHY:
        raise CommandError(f"the reason is over {_MAX_WHY} characters; shorten it")
    return request
