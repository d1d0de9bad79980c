"""The logins that sshd, Postfix and Dovecot log, and those that a site's patterns describe.

A client chooses its user name, which may hold a whole false message. So each pattern begins
where the program's message does, and takes the address that the program wrote after the name.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from .envelopes import SYSLOG, Message, seconds_of, unwrapped
from .patterns import Pattern
from .request import NO_REQUEST, Request, UnusableLineError, address_in, microseconds_of

# A longer line may have lost its end, and with it the true address.
MAX_LINE = 2000
NO_SYSLOG = "have no time and program as syslog writes them"

# Any line that is read below has one of these, and most lines have none.
MAY_BE_LOGIN = re.compile(rb"(?:Failed |Accepted |Invalid user |PAM: |SASL |sasl_|auth=|rip=)")

_MAX_ATTEMPTS, _MAX_REMEMBERED = 1000, 10_000

_PROGRAM = re.compile(r"(sshd)(?:-session)?|(postfix)[\w/-]*/smtpd|(dovecot)")

# Of the three lines that sshd may write for one failure, PAM's own is never read. A key is no
# guess, unless the account does not exist. sshd cuts a name at its first colon.
_FROM = r" from (?P<host>\S+)"
_SSH_INVALID = re.compile(rf"Invalid user (?P<user>.*){_FROM}(?: port (?P<port>\d+))?")
_SSH_FAILED = re.compile(
    r"Failed (?:password|keyboard-interactive) for (?P<invalid>(?:invalid|illegal) user )?"
    rf"(?!.* ssh\d: )(?P<user>.*){_FROM} port (?P<port>\d+)(?: ssh2)?"
)
_SSH_PAM = re.compile(
    r"error: PAM: (?:[Aa]uthentication (?:failure|error)|User not known to the underlying"
    rf" authentication module) for (?P<invalid>illegal user )?(?P<user>.*){_FROM}(?: via \S+)?"
)
_SSH_ACCEPTED = re.compile(
    rf"Accepted (?P<how>\S+) for (?P<user>\S+){_FROM} port \d+ ssh2(?:: .*)?"
)

# Postfix names the account of a login only when a mail follows.
_CLIENT = r"[\w.-]+\[(?P<host>[^]]+)\](?::\d+)?"
_SASL_FAILED = re.compile(
    rf"warning: {_CLIENT}: SASL [\w-]+ authentication failed"
    r"(?!: (?:Connection lost to|Invalid authentication mechanism))"
    r"(?:.*?, sasl_username=(?P<user>.*)|.*)"
)
_SASL_USED = re.compile(rf"\w+: client={_CLIENT}, sasl_method=\S+, sasl_username=(?P<user>[^,]*).*")
_SASL_UNUSED = re.compile(rf"disconnect from {_CLIENT} (?!.* rcpt=[1-9])(?:\S+ )*auth=[1-9].*")

# Dovecot sums up a connection as it ends.
_DOVECOT = re.compile(
    r"(?P<service>imap|pop3|submission|managesieve)-login: (?:Info: )?"
    r"(?:Login|Logged in|[^<]*\(auth failed, (?P<attempts>\d+) attempts"
    r"(?: in (?P<seconds>\d{1,3}) secs)?[^<]*\)): "
    r"(?:user=<(?P<user>.*)>, )?(?:method=[\w-]+, )?rip=(?P<host>[^,]+)"
    r"(?!.*rip=)(?:, lip=(?P<own>[^,]+))?.*"
)
_SERVICES = {"submission": "smtp", "managesieve": "sieve"}

# The service, the result as ../requests.zeek knows it, the match, and how often it counts.
_Found = tuple[str, str, re.Match[str], int]


def _postfix(text: str) -> _Found | None:
    if found := _SASL_FAILED.fullmatch(text):
        return "smtp", "failed", found, 1
    found = _SASL_USED.fullmatch(text) or _SASL_UNUSED.fullmatch(text)
    return found and ("smtp", "succeeded", found, 1)


def _dovecot(text: str) -> _Found | None:
    found = _DOVECOT.fullmatch(text)
    # A webmail on the server itself passes on the logins of strangers.
    if not found or found["host"] == found["own"]:
        return None
    service = _SERVICES.get(found["service"], found["service"])
    attempts = found["attempts"]
    return service, "failed" if attempts else "succeeded", found, int(attempts or 1)


class Logins:
    """Reads the lines of one log, in their order."""

    def __init__(self, patterns: Sequence[Pattern] = ()) -> None:
        self.patterns = patterns
        # The sshd processes that have told of an invalid user, and not yet of its first password.
        self._told: set[tuple[str, str]] = set()

    def _sshd(self, message: Message) -> _Found | None:
        text, process = message.text, (message.host, message.tag)
        if found := _SSH_FAILED.fullmatch(text) or _SSH_PAM.fullmatch(text):
            is_told = found["invalid"] and process in self._told
            self._told.discard(process)
            return "ssh", "failed" if found["invalid"] else "real", found, 0 if is_told else 1
        if found := _SSH_INVALID.fullmatch(text):
            if len(self._told) >= _MAX_REMEMBERED:
                self._told.clear()
            self._told.add(process)
            return "ssh", "failed", found, 1
        if found := _SSH_ACCEPTED.fullmatch(text):
            is_typed = found["how"].startswith(("password", "keyboard"))
            return "ssh", "succeeded" if is_typed else "key", found, 1
        return None

    def _find(self, message: Message) -> _Found | None:
        program = message.tag.partition("[")[0]
        for pattern in self.patterns:
            if found := pattern.match(program, message.text):
                return pattern.service, pattern.result, found, 1
        if not (known := _PROGRAM.fullmatch(program)):
            return None
        return (
            self._sshd(message) if known[1] else (_postfix if known[2] else _dovecot)(message.text)
        )

    def read(self, line: str, written: float) -> tuple[Request, int]:
        """The login, and how often it was made. `written` is when its file last changed."""
        message = unwrapped(line)
        found = self._find(message) if len(line) <= MAX_LINE else None
        if not found:
            is_known = message.envelope == SYSLOG or any(p.program == "-" for p in self.patterns)
            raise UnusableLineError(NO_REQUEST if is_known or line[:1] in " -" else NO_SYSLOG)
        service, result, match, times = found
        fields = match.groupdict()
        if not (client := address_in(fields["host"])):
            raise UnusableLineError("have no client address; log addresses, not names")
        if client[0] == 127 and len(client) == 4 or client == bytes(15) + b"\1":  # noqa: RUF021
            raise UnusableLineError(NO_REQUEST)
        seconds = seconds_of(fields.get("time") or message.stamp, written)
        request = Request(microseconds_of(seconds), client, service, "/", 0, {"host": message.host})
        request.body_bytes = int(fields.get("seconds") or 0)
        request.user, request.login = fields.get("user") or "", result
        return request, min(times * message.repeats, _MAX_ATTEMPTS)
