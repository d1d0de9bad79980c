"""The four things that an operator must find in a day."""

from __future__ import annotations

from .synth import Connection, Trace, http_reply, http_request

LEAKED_TO, GUESSER, RETURNING = "203.0.113.7", "203.0.113.21", "203.0.113.99"


def _ftp_login(connection: Connection, password: bytes, reply: bytes) -> None:
    connection.open().reply(b"220 Ready\r\n").request(b"USER backup\r\n").reply(b"331 Go on\r\n")
    connection.request(b"PASS %s\r\n" % password).reply(reply).close()


def plant(trace: Trace, server: str, local_scanner: str) -> None:
    """A leak, a login after guessing, a local scan, and a scanner that returns hours later."""
    trace.fetch(3600, LEAKED_TO, server, [b"/.git/config"])
    leak = trace.connection(3601, LEAKED_TO, server, 80).open().request(http_request(b"/.env"))
    leak.reply(http_reply(200, b"KEY=value\n")).close()
    for guess in range(15):
        connection = trace.connection(7200 + guess, GUESSER, server, 21)
        reply = b"230 Welcome\r\n" if guess == 14 else b"530 Login incorrect\r\n"
        _ftp_login(connection, b"guess%d" % guess, reply)
    for port in range(1, 301):
        trace.probe(10800 + port / 100, local_scanner, server, 2000 + port, "refused")
    for port in range(1, 31):
        trace.probe(14400 + port, RETURNING, server, port, "half-open" if port == 22 else "refused")
    trace.connection(25200, RETURNING, server, 22).open().request(b"hello").reply(b"hello").close()
