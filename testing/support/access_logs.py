"""Public access logs: their requests as packets, and their sources labelled by a fixed rule."""

import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from support.traffic import SERVER, remote
from support.web import ask
from zeek_muster.traffic.synth import Trace
from zeek_muster.weblogs.formats import decide, fault_in
from zeek_muster.weblogs.request import UnusableLineError

_LINE = re.compile(
    rb'(\S+) \S+ \S+ \[(.*?)\] "([A-Z]+) (\S+) HTTP/[\d.]+" (\d+) \S+ "(.*?)" "(.*)"'
)
_CONVENTIONAL = re.compile(
    rb"\*|/(|favicon.*|apple-touch.*|.*sitemap.*|(robots|(app-)?ads|humans|security)\.txt"
    rb"|\.well-known/[^.]*(\.txt|\.json)?)"
)
_SECRET_OR_SCRIPT = re.compile(rb"/\.|%2e%2e|\.(php\d?|aspx?|jsp|cgi|sh|sql|bak|env)(/|$)", re.I)


class Request(NamedTuple):
    source: bytes
    at: float
    method: str
    target: bytes
    status: int
    referer: bytes
    agent: bytes

    @property
    def path(self):
        return re.sub(rb"/+", b"/", self.target.split(b"?")[0])


def read_requests(files):
    lines = (line for file in files for line in file.read_bytes().splitlines())
    requests = []
    for match in filter(None, map(_LINE.match, lines)):
        source, stamp, method, target, status, referer, agent = match.groups()
        at = datetime.strptime(stamp.decode(), "%d/%b/%Y:%H:%M:%S %z").timestamp()
        requests.append(Request(source, at, method.decode(), target, int(status), referer, agent))
    return sorted(requests, key=lambda request: request.at)


def label(requests):
    """The probing sources and the ordinary ones. Those in between get no label.

    A path is the site's own if anyone got 2xx, 304 or 401 for it, or if it is conventional.
    Any other is foreign if it names a hidden file or a script, or lies in a top-level
    directory that holds no path of the site's own. A source is probing if it asked for one
    foreign path of the first kind or five of any kind, and ordinary if it asked for none.
    """
    own = {r.path.rstrip(b"/") for r in requests if r.status < 300 or r.status in (304, 401)}
    directories = {tuple(path.split(b"/")[:2]) for path in own}
    foreign = defaultdict(set)
    for request in requests:
        path = request.path
        if path.rstrip(b"/") in own or _CONVENTIONAL.fullmatch(path):
            continue
        if _SECRET_OR_SCRIPT.search(path) or tuple(path.split(b"/")[:2]) not in directories:
            foreign[request.source].add(path)
    probing = {
        source
        for source, paths in foreign.items()
        if len(paths) >= 5 or any(map(_SECRET_OR_SCRIPT.search, paths))
    }
    return probing, {request.source for request in requests} - set(foreign)


def as_packets(requests):
    """The trace, and the source that each of its addresses stands for."""
    sources = dict.fromkeys(request.source for request in requests)
    addresses = {source: remote(number) for number, source in enumerate(sources)}
    trace = Trace()
    for number, request in enumerate(requests):
        headers = {"Referer": request.referer, "User-Agent": request.agent}
        at = request.at - requests[0].at + number * 1e-6
        connection = trace.connection(at, addresses[request.source], SERVER, 80).open()
        sent = [f"{k}: {v.decode('latin-1')}" for k, v in headers.items() if v != b"-"]
        ask(connection, request.target, request.status, sent, request.method).close()
    return trace, {address: source for source, address in addresses.items()}


def read_line(line):
    """As the only line of a file."""
    if not (log_format := decide([line])):
        raise UnusableLineError(fault_in(line))
    return log_format.read(line)[0]
