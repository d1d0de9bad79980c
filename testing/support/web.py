"""HTTP exchanges with headers and bodies."""

from support.traffic import SERVER
from zeek_muster.traffic.synth import http_reply


def ask(connection, target, status=404, headers=(), method="GET", body=b""):
    target = target.encode() if isinstance(target, str) else target
    lines = "".join(f"{line}\r\n" for line in ("Host: www.example.com", *headers))
    request = b"%s %s HTTP/1.1\r\n%s\r\n" % (method.encode(), target, lines.encode("latin-1"))
    return connection.request(request).reply(http_reply(status, body))


def visit(trace, at, client, target, status=404, server=SERVER, **options):
    """One request on a connection of its own."""
    ask(trace.connection(at, client, server, 80).open(), target, status, **options).close()
