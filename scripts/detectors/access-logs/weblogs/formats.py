"""Decides a file's one format, and reads every line of it as that.

A client has a say in most fields of a line, and in a few formats it can write a newline. Such a
format is told by what the server itself writes: the end of each of Traefik's entries, and the
start of each of nginx's errors.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from . import combined, json_lines, proxies
from .combined import Layout
from .envelopes import DOCKER, PLAIN, Message, unwrapped
from .request import NO_REQUEST, Request, UnusableLineError

MAX_LINE_BYTES = 4 << 20
TOO_LONG = "are over 4 MiB"

# More of one folded line would tell a detector nothing new.
_MAX_REPEATS = 1000

_VOTERS = 50
_ERROR_LOG = "nginx's errors"
_NGINX_ERROR = re.compile(r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[[a-z]+\] \d+#")

# Comments, and the errors of nginx, Apache and lighttpd.
_REMARK = re.compile(
    rf"#|$|{_NGINX_ERROR.pattern}"
    r"|\[\w{3} \w{3} \d\d [\d:.]+ \d{4}\] \[|[\d-]{10} [\d:]{8}: \("
)

_NO_PROOF = "so nothing in it blocks or is urgent"
_TRAEFIK_FLAW = (
    f"is Traefik's text log, in which a client can write whole lines, {_NO_PROOF};"
    " set accessLog.format to json, and begin a new file"
)
_ERRORS_FLAW = (
    f"holds nginx's errors, in which a client can write whole lines, {_NO_PROOF};"
    " give error_log a file of its own, and begin a new file"
)


def text_of(line: bytes) -> str:
    """One character for each byte. Truncating a log that is being written leaves NULs."""
    return line.decode("latin-1").removeprefix("\xef\xbb\xbf").lstrip("\0").rstrip("\r\t ")


def _is_open_error(message: Message) -> bool:
    """nginx writes the decoded path in its errors. Its own syslog messages stay one line each."""
    return message.tag != "nginx" and bool(_NGINX_ERROR.match(message.text))


def _columns_in(text: str) -> list[str]:
    return text[:4096].split()[1:] if text.startswith("#Fields:") else []


@dataclass
class Format:
    envelope: str
    layout: Layout
    # Why no line of this file proves anything. It completes a sentence about the file.
    flaw: str = ""
    # Those of an IIS log.
    columns: list[str] = field(default_factory=list)

    def read(self, line: str) -> tuple[Request, int]:
        """The request, and how often it was made."""
        message = unwrapped(line)
        text, kind = message.text, self.layout.kind
        # Docker keeps a server's two streams apart.
        if message.envelope != self.envelope and message.envelope.startswith(DOCKER):
            raise UnusableLineError(NO_REQUEST)
        if _REMARK.match(text):
            self.flaw = self.flaw or _ERRORS_FLAW * (kind != _ERROR_LOG and _is_open_error(message))
            self.columns = _columns_in(text) or self.columns
            raise UnusableLineError(NO_REQUEST)
        if kind == _ERROR_LOG:
            raise UnusableLineError("are in nginx's error log; name only access logs")
        if message.envelope != self.envelope:
            raise UnusableLineError("are in no format that Muster knows, or not in the file's own")
        if combined.is_traefik(text):
            self.flaw = _TRAEFIK_FLAW
        request = _read(text, self.layout, self.columns)
        request.evidence = "unconfirmed" if self.flaw else request.evidence
        return request, min(message.repeats, _MAX_REPEATS)


def _read(text: str, layout: Layout, columns: list[str]) -> Request:
    if layout.kind in json_lines.KINDS:
        return json_lines.read_line(text, layout.kind)
    if layout.kind in proxies.FORMATS:
        return proxies.FORMATS[layout.kind][1](text)
    if layout.kind == proxies.IIS:
        return proxies.read_iis(text, columns or proxies.IIS_COLUMNS)
    return combined.read_line(text, layout)


def _layout_of(text: str, columns: list[str]) -> Layout:
    """Raises unless the text is a request in just one format."""
    if text.count("\0") > len(text) // 3:
        raise UnusableLineError("are UTF-16 or not text")
    if _REMARK.match(text):
        raise UnusableLineError(NO_REQUEST)
    kinds = [kind for kind, (start, _) in proxies.FORMATS.items() if start.match(text)]
    kinds += [proxies.IIS] * bool(proxies.IIS_START.match(text))
    kinds += [json_lines.kind_of(text)] if text.startswith("{") else []
    if not kinds:
        return combined.layout_of(text)
    _read(text, Layout(kinds[0]), columns)
    return Layout(kinds[0])


def fault_in(line: str) -> str:
    """Why a line has decided no format. It completes "N lines ..."."""
    try:
        _layout_of(unwrapped(line).text, [])
    except UnusableLineError as error:
        return str(error)
    return NO_REQUEST


def decide(lines: Sequence[str], earlier: Format | None = None) -> Format | None:
    """By the file's first lines and its last. `earlier` is that of the file before a rotation."""
    messages: list[Message] = []
    for line in filter(None, lines):
        with suppress(UnusableLineError):
            messages.append(unwrapped(line))
    with_errors = {each.envelope for each in messages if _is_open_error(each)}
    if messages and _is_open_error(messages[0]) and not messages[0].envelope.startswith(DOCKER):
        return Format(PLAIN, Layout(_ERROR_LOG))
    # By the first, since a client can write the later ones in any envelope.
    for message in messages:
        if combined.is_traefik(message.text) and not _REMARK.match(message.text):
            return Format(message.envelope, Layout(combined.TRAEFIK), _TRAEFIK_FLAW)
    columns = [[], *filter(None, (_columns_in(each.text) for each in messages))][-1]
    votes: list[tuple[str, Layout]] = []
    for message in reversed(messages):
        with suppress(UnusableLineError):
            if not (message.envelope in with_errors and message.envelope.startswith(DOCKER)):
                votes.append((message.envelope, _layout_of(message.text, columns)))
        if len(votes) == _VOTERS:
            break
    if not votes:
        return None
    envelope, layout = Counter(votes).most_common(1)[0][0]
    # The first request after a rotation must not decide what its own header means.
    if earlier and earlier.layout[:2] == layout[:2]:
        layout = earlier.layout
    return Format(envelope, layout, _ERRORS_FLAW * bool(with_errors & {envelope, PLAIN}), columns)
