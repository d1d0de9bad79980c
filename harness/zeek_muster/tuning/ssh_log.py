"""The lines of Zeek's ssh.log."""

from __future__ import annotations

from typing import Any

from ..weblogs.request import Request, UnusableLineError, address_in
from .zeek_log import time_in

# No other log of Zeek's has this column.
OWN_COLUMN = "auth_attempts"

_NOT_SSH_LOG = "lack ssh.log's ts or addresses"


def read_row(row: dict[str, Any]) -> list[Request]:
    """One login for a connection: the log cannot tell a password from a key that was offered."""
    try:
        client, server = address_in(row["id.orig_h"]), address_in(row["id.resp_h"])
        time, port = time_in(row), int(row.get("id.resp_p", 22)) % 65536
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise UnusableLineError(_NOT_SSH_LOG) from None
    if not client or not server:
        raise UnusableLineError(_NOT_SSH_LOG)
    if "auth_success" not in row:
        return []
    result = "succeeded" if row["auth_success"] in ("T", True) else "failed"
    return [Request(time, client, "ssh", "/", 0, {}, server, port, login=result)]
