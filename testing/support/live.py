"""More things to do to a live cluster."""

import json
import time
from dataclasses import replace

from support import SCRIPTS, SLOWNESS
from support.lab import FIRST_GROUP

# What docs/delivery.md says that a kill of the logger can repeat.
ROWS_PER_WRITE = 500


def wait_until_equal(observe, expected, seconds=40):
    """Like `wait_for`, but a failure shows what was there instead."""
    deadline = time.monotonic() + seconds * SLOWNESS
    while (seen := observe()) != expected:
        assert time.monotonic() < deadline, f"expected {expected}, but saw {seen}"
        time.sleep(0.1)


def write_sendmail(path, mailbox, keeping="cat"):
    """`keeping` is the command that picks what is kept of each mail."""
    path.write_text(f"#!/bin/sh\n{keeping} >>{mailbox}\n")
    path.chmod(0o755)


def lines_in(path):
    return path.read_text().splitlines() if path.exists() else []


def blocked_in(network):
    sets = json.loads(network.run("nft", "-j", "list", "ruleset"))["nftables"]
    elements = (element for each in sets for element in each.get("set", {}).get("elem", []))
    return {str(element["elem"]["val"]) for element in elements}


def start_with(live, name, *arguments):
    """Starts a node once with other arguments than its usual `-i`."""
    usual = live.cluster.nodes[name]
    live.cluster.nodes[name] = replace(usual, arguments=tuple(map(str, arguments)))
    live.start(name)
    live.cluster.nodes[name] = usual


def disconnect(live, name):
    """Unlike after `partition`, its peers see the connections end. `heal` undoes both."""
    group = FIRST_GROUP + list(live.cluster.nodes).index(name)
    rules = f"""table inet cut_{group} {{
        chain out {{
            type filter hook output priority 0;
            meta skgid {group} tcp flags & rst == 0 reject with tcp reset;
        }}
    }}"""
    live.network.run("nft", "-f", "-", feed=rules + "\n")


class Firewall:
    """Muster's block commands, set to write to a file."""

    def __init__(self, directory):
        self._calls = directory / "firewall.txt"
        command = directory / "firewall"
        command.write_text(f'echo "$@" >> {self._calls}\n')
        self.script = f"""
            @load {SCRIPTS}/respond
            redef Muster::block_command = "sh {command} add";
            redef Muster::unblock_command = "sh {command} delete";
            event zeek_init() {{ Option::set("Muster::block_dry_run", F); }}
        """

    @property
    def calls(self):
        return lines_in(self._calls)

    @property
    def blocked(self):
        """Every prefix that was ever blocked."""
        calls = (line.split() for line in self.calls)
        return {words[1] for words in calls if words[0] == "add"}
