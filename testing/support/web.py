"""HTTP exchanges with headers and bodies."""

from support.traffic import SERVER
from zeek_muster.traffic.synth import http_reply, http_request


def ask(connection, target, status=404, headers=(), method="GET", body=b""):
    target = target.encode() if isinstance(target, str) else target
    lines = "".join(f"{line}\r\n" for line in ("Host: www.example.com", *headers))
    request = b"%s %s HTTP/1.1\r\n%s\r\n" % (method.encode(), target, lines.encode("latin-1"))
    return connection.request(request).reply(http_reply(status, body))


def visit(trace, at, client, target, status=404, server=SERVER, **options):
    """One request on a connection of its own."""
    ask(trace.connection(at, client, server, 80).open(), target, status, **options).close()


def answered(trace, at, client, target, reply_headers, body=b"", status=200, method="GET"):
    """One request, whose reply has these headers."""
    head = "".join(f"{line}\r\n" for line in (*reply_headers, f"Content-Length: {len(body)}"))
    reply = f"HTTP/1.1 {status} Status\r\n{head}\r\n".encode() + body * (method != "HEAD")
    connection = trace.connection(at, client, SERVER, 80).open()
    connection.request(http_request(target.encode(), method=method)).reply(reply).close()
