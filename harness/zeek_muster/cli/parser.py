"""The commands."""

from __future__ import annotations

import argparse
from typing import NoReturn

from .. import __version__
from ..errors import InputError
from .flags.clusters import add_experiment, add_run, add_stress
from .flags.incidents import add_digest, add_incidents, add_who
from .flags.setup import add_check, add_config
from .flags.traffic import add_amplify, add_balance, add_mirror
from .flags.tuning import add_explain, add_try


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="zeek-muster",
        description="Sets up a Zeek cluster, tests it by counting alarms, and shows its incidents.",
        epilog="Exit codes: 0 fine, 1 a fault was found, 2 bad usage or input, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        added.add_argument("--json", action="store_true", help="print the result as JSON")
        return added

    add_config(command("config", "write node.cfg, networks.cfg and the zeekctl.cfg lines"))
    add_check(command("check", "check ZeekControl's files and this host"))
    add_incidents(command("incidents", "list the incidents in Zeek's logs, or show one whole"))
    add_digest(command("digest", "show a day's incidents on one page"))
    add_who(command("who", "show all that the logs say of one address"))
    add_amplify(command("amplify", "make copies of a trace with hashed addresses"))
    add_balance(command("balance", "split a trace among workers, as a load balancer would"))
    add_mirror(command("mirror", "write a trace as a remote mirror would deliver it"))
    add_run(command("run", "replay a trace through a real local cluster and count its alarms"))
    add_stress(command("stress", "find the highest rate at which a live cluster loses nothing"))
    add_experiment(command("experiment", "repeat one of the published experiments"))
    add_try(
        command("try", "show what Muster would have raised on a log of requests or connections")
    )
    add_explain(command("explain", "show how a URL is read, and which rule decides"))
    return parser
