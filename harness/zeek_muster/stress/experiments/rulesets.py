"""Made-up URL rules, for measuring how cost grows with their number."""

from __future__ import annotations

import random
from pathlib import Path

from ...traffic.synth import Trace

WORDS = (
    *("news", "shop", "about", "media", "docs", "admin", "files", "blog", "event", "staff"),
    *("search", "images", "course", "library", "archive", "support", "project", "account"),
)


def load_rules(directory: Path, number: int) -> Path:
    """Writes a rule file, a tenth of it regular expressions; returns a script that loads it."""
    lines = ["#fields\tname\tpart\thow\tvalue"]
    for index in range(number):
        path = f"/{WORDS[index % len(WORDS)]}/app{index}"
        how = ("equals", "prefix", "suffix", "contains")[index % 4] if index % 10 else "regex"
        value = path + (r"\.(cgi|pl)$" if how == "regex" else ".cgi")
        lines.append(f"rule-{index}\tpath\t{how}\t{value}")
    rules = (directory / f"rules-{number}.tsv").resolve()
    rules.write_text("\n".join(lines) + "\n")
    script = rules.with_suffix(".zeek")
    script.write_text(f'redef Muster::url_rule_files += {{ "{rules}" }};\n')
    return script


def small_requests(attacked: bool = False) -> Trace:
    """Ten requests to a connection, a third of them with an encoded query."""
    dice, trace = random.Random(1), Trace()
    for number in range(500):
        paths = ["/" + "/".join(dice.sample(WORDS, 3)) + ".html" for _ in range(10)]
        paths[::3] = [f"{each}?q={dice.choice(WORDS)}%20{number}&page=2" for each in paths[::3]]
        if attacked and number == 0:
            paths[2] = "/.env"
        trace.fetch(number * 0.05, "198.51.100.7", "192.0.2.80", map(str.encode, paths), 200)
    return trace
