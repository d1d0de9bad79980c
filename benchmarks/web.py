"""Muster's CPU time with 10,000 rules, and behind proxies. No URL occurs twice."""

from __future__ import annotations

import random
from collections.abc import Iterator
from pathlib import Path

from zeek_muster.stress.experiments.rulesets import WORDS, load_rules
from zeek_muster.traffic.synth import Trace, http_reply, http_request

from .attacks import Attacks, add_exempt_attacks, sensitive_target
from .measure import Figure
from .network import local_host, mixed_version, remote_host
from .ratios import Case, Comparison
from .revisions import baseline_commit

_CONNECTIONS, _REQUESTS, _SMALL_RUNS = 5000, 10, 2
_RULES = 10_000


def _ordinary_target(dice: random.Random, number: int) -> str:
    """Every third has an encoded query."""
    path = f"/{'/'.join(dice.sample(WORDS, 3))}-{number}.html"
    return path if number % 3 else f"{path}?q={dice.choice(WORDS)}%20{number}&page=2"


def _small_requests(path: Path) -> tuple[Attacks, Attacks]:
    """One request in 1,000 matches a built-in rule, and another one a rule of the file."""
    dice, trace, built_in, from_file = random.Random(1), Trace(), Attacks(), Attacks()
    add_exempt_attacks(trace)
    for number in range(_CONNECTIONS):
        version = mixed_version(number // 5)
        client, server = remote_host(number // 5, version), local_host(number % 20, version)
        targets = [_ordinary_target(dice, number * _REQUESTS + n) for n in range(_REQUESTS)]
        hundreds, rest = divmod(number, 100)
        if rest == 0:
            targets[1] = sensitive_target(hundreds)
            built_in.add_requests(client, [targets[1]])
        elif rest == 50:
            # The stride reaches every kind of rule, all through the file.
            rule = hundreds * 197 % _RULES
            targets[1] = f"/{WORDS[rule % len(WORDS)]}/app{rule}.cgi"
            from_file.add_requests(client, [targets[1]])
        status = 404 if rest in (0, 50) else 200
        trace.fetch(number * 0.005, client, server, map(str.encode, targets), status)
    trace.write(path)
    return built_in, from_file


def _forwarded_requests(path: Path) -> Attacks:
    """As many, and as small, but four proxies send them, each for another client than the last."""
    dice, trace, attacks = random.Random(1), Trace(), Attacks()
    add_exempt_attacks(trace)
    for number in range(_CONNECTIONS):
        proxy, server = f"203.0.113.{number % 4}", local_host(number % 20, 4)
        connection = trace.connection(number * 0.005, proxy, server, 80).open()
        for index in range(number * _REQUESTS, (number + 1) * _REQUESTS):
            client = remote_host(index % 997, mixed_version(index % 997))
            target, status = _ordinary_target(dice, index), 404 if index % 50 == 0 else 200
            if index % 1000 == 0:
                target = sensitive_target(index // 1000)
                attacks.add_requests(client, [target])
            header = f"X-Forwarded-For: {client}\r\n\r\n".encode()
            connection.request(http_request(target.encode())[:-2] + header)
            connection.reply(http_reply(status))
        connection.close()
    trace.write(path)
    return attacks


def run(scratch: Path) -> Iterator[Figure]:
    comparison, pcap = Comparison(scratch), scratch / "web.pcap"

    built_in, from_file = _small_requests(pcap)
    what, rules = f"{_CONNECTIONS * _REQUESTS:,} small requests", load_rules(scratch, _RULES)
    yield from comparison.figures(
        pcap,
        _SMALL_RUNS,
        Case(what, built_in, goal=1.10),
        Case(f"{what}, {_RULES:,} rules, loading included", built_in + from_file, (str(rules),)),
    )

    # An older release would blame the proxies.
    if baseline_commit() is None:
        trust = scratch / "trust.zeek"
        trust.write_text("redef Muster::trusted_proxies += { 203.0.113.0/30 };\n")
        forwarded = Case(f"{what} through proxies", _forwarded_requests(pcap), (str(trust),))
        yield from comparison.figures(pcap, _SMALL_RUNS, forwarded)
