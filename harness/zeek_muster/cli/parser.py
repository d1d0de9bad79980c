"""The commands."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import NoReturn

from .. import __version__
from ..errors import InputError
from .flags.clusters import add_experiment, add_run, add_stress
from .flags.incidents import add_digest, add_incidents, add_who
from .flags.setup import add_check, add_config
from .flags.traffic import add_amplify, add_balance, add_mirror
from .flags.tuning import add_explain, add_try

_Commands = dict[str, tuple[Callable[[argparse.ArgumentParser], None], str]]

_DAILY: _Commands = {
    "try": (add_try, "show what Muster would have raised, mailed and blocked, from your logs"),
    "digest": (add_digest, "show a day's incidents on one page"),
    "incidents": (add_incidents, "list the incidents in Zeek's logs, or show one whole"),
    "who": (add_who, "show all that the logs say of an address or a prefix"),
    "explain": (add_explain, "show how a URL is read, and which rule decides"),
    "config": (add_config, "write node.cfg, networks.cfg and the zeekctl.cfg lines"),
    "check": (add_check, "check ZeekControl's files and this host"),
}
_HARNESS: _Commands = {
    "amplify": (add_amplify, "make copies of a trace with hashed addresses"),
    "balance": (add_balance, "split a trace among workers, as a load balancer would"),
    "mirror": (add_mirror, "write a trace as a remote mirror would deliver it"),
    "run": (add_run, "replay a trace through a real local cluster and count its alarms"),
    "stress": (add_stress, "find the highest rate at which a live cluster loses nothing"),
    "experiment": (add_experiment, "repeat one of the published experiments"),
}


def _listed(title: str, commands: _Commands) -> str:
    return f"\n\n{title}:" + "".join(f"\n  {name:12}{text}" for name, (_, text) in commands.items())


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="zeek-muster",
        description="Shows a Zeek cluster's incidents, sets it up, and tests it by counting alarms."
        + _listed("running Muster", _DAILY)
        + _listed("testing a cluster", _HARNESS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Exit codes: 0 fine, 1 a fault was found, 2 bad usage or input, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", required=True, help="one of those above"
    )
    for name, (add_flags, text) in {**_DAILY, **_HARNESS}.items():
        added = commands.add_parser(name, description=f"{text[0].upper()}{text[1:]}.")
        added.add_argument("--json", action="store_true", help="print the result as JSON")
        add_flags(added)
    return parser
