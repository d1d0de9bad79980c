"""The lines of HAProxy, Amazon's load balancers, Nginx Proxy Manager and IIS."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache

from .request import (
    MAX_TEXT,
    NO_REQUEST,
    Request,
    UnusableLineError,
    peer_in,
    request_from,
    seconds_in,
    unescaped,
    with_plain_quotes,
)

HAPROXY, IIS = "HAProxy", "IIS"

_HAPROXY = re.compile(
    r"(\S+:\d+) \[([^]]{20})\.\d+\] \S+ \S+ \S+ (-?\d+) \+?(\d+) (?:\S+ ){5}"
    r'(?:\{[^}]*\} ){0,2}"([^"]*)"?.*',
    re.ASCII,
)
_HAPROXY_REMARK = re.compile(r"\S+:\d+ \[[^]]+\] \S+: |(Proxy|Server|backend|Stopping) ", re.ASCII)
_ALB = re.compile(
    r'\w+ (\S+) \S+ (\S+) (?:\S+ ){4}(\d{3}|-) \S+ \S+ (\d+) "([^"]*)" "([^"]*)".*',
    re.ASCII,
)
_MANAGER = re.compile(
    r'\[([^]]+)\] (?:\S+ [^"]*? )?(\d{3}) - (\S+) https? (\S+) "([^"]*)" \[Client ([^]]+)\]'
    r' \[Length (\d+)\][^"]*"([^"]*)" "([^"]*)".*',
    re.ASCII,
)

IIS_START = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")
IIS_COLUMNS = (
    "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent)"
    " cs(Referer) sc-status sc-substatus sc-win32-status time-taken"
).split()


def _fields(form: re.Pattern[str], line: str, name: str) -> tuple[str, ...]:
    if not (found := form.fullmatch(line)):
        raise UnusableLineError(f"are not in the HTTP log format of {name}")
    return found.groups()


@lru_cache(maxsize=64)
def _local_seconds(text: str) -> float:
    try:
        return datetime.strptime(text, "%d/%b/%Y:%H:%M:%S").timestamp()
    except (ValueError, OverflowError):
        raise UnusableLineError("have no time like 10/Oct/2025:13:55:36") from None


def _without_authority(request: str) -> tuple[str, dict[str, str]]:
    """Load balancers log a whole URL, where the client has sent a path."""
    url = re.match(r"(\S+ )(?:https?|wss?)://([^/? ]*)(?=/)", request)
    return (url[1] + request[url.end() :], {"host": url[2]}) if url else (request, {})


def _read_haproxy(line: str) -> Request:
    if _HAPROXY_REMARK.match(line):
        raise UnusableLineError(NO_REQUEST)
    peer, time, status, size, request = _fields(_HAPROXY, line, "HAProxy")
    request = re.sub(r"#([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), request[: 3 * MAX_TEXT])
    request, headers = _without_authority(request)
    return request_from(_local_seconds(time), peer_in(peer), request, status, size, headers)


def _read_alb(line: str) -> Request:
    time, peer, status, size, request, agent = _fields(_ALB, with_plain_quotes(line), "an ALB")
    request, headers = _without_authority(unescaped(request))
    headers["user-agent"] = agent
    return request_from(seconds_in(time), peer_in(peer), request, status, size, headers)


def _read_manager(line: str) -> Request:
    fields = map(unescaped, _fields(_MANAGER, line, "Nginx Proxy Manager"))
    time, status, method, host, target, client, size, agent, referer = fields
    headers = {"referer": referer, "user-agent": agent, "host": host}
    return request_from(seconds_in(time), client, f"{method} {target}", status, size, headers)


def read_iis(line: str, columns: list[str]) -> Request:
    cells = line.split(" ", len(columns))
    row = dict(zip(columns, cells))
    needed = {"date", "time", "c-ip", "cs-method", "cs-uri-stem", "sc-status"}
    if len(cells) != len(columns) or not needed <= row.keys():
        raise UnusableLineError("lack IIS's date, time, c-ip, method, URI or status")
    query = row.get("cs-uri-query", "-")
    request = f"{row['cs-method']} {row['cs-uri-stem']}" + f"?{query}" * (query != "-")
    # A header's column is named cs(Header), or as the site likes if it is a custom field.
    headers = {
        re.sub(r"^cs\((.*)\)$|^cs-(host)$", r"\1\2", name).lower(): cell.replace("+", " ")
        for name, cell in row.items()
        if name[:2] not in ("c-", "s-")
    }
    time, status = seconds_in(f"{row['date']}T{row['time']}Z"), row["sc-status"]
    size, user = row.get("sc-bytes", "0"), row.get("cs-username", "-")
    return request_from(time, row["c-ip"], request, status, size, headers, user)


# Each with the start by which it is known.
FORMATS = {
    HAPROXY: (re.compile(r"\S+:\d+ \[\d"), _read_haproxy),
    "ALB": (re.compile(r"(https?|h2|grpcs|wss?) \d{4}-"), _read_alb),
    "Nginx Proxy Manager": (re.compile(r"\[\d\d/"), _read_manager),
}
