"""A report as one HTML page, with plots over time."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from html import escape, unescape
from itertools import cycle
from shlex import quote

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from ..stress.page import Table, svg_of
from . import queries
from .database import Database, Row
from .report import Report, Section, facts, printable

_RED, _ORANGE, _BLUE, _GREY = "#d55e00", "#f2c14e", "#0072b2", "#8a94a0"
_PRIORITIES = {2: ("urgent", _RED), 1: ("review", _ORANGE), 0: ("background", _GREY)}

# The browser runs and fetches nothing, even if some text were to get through unescaped.
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; margin: 2rem auto;
       max-width: 84rem; padding: 0 1rem; overflow-wrap: anywhere }
p { margin: .3rem 0 } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem } .summary { font-weight: 600 }
h3 { font-size: .95rem; margin: .8rem 0 0 } a { color: #0072b2 }
.warning { padding: .4rem .8rem; background: #fdf3ec; border-left: 4px solid #d55e00 }
.scroll { overflow-x: auto } svg { width: 100%; max-width: 62rem; height: auto }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: left; vertical-align: top; white-space: nowrap;
         border-bottom: 1px solid #dde2e8 }
td:last-child:not(.number) { white-space: pre-wrap; min-width: 14rem } .number { text-align: right }
@media (max-width: 40rem) {
  tr:has(th) { display: none } td { border: 0; padding: 0 .8rem 0 0; white-space: normal }
  tr { display: flex; flex-wrap: wrap; padding: .4rem 0; border-bottom: 1px solid #dde2e8 }
  td:last-child:not(.number) { min-width: 0 }
  td::before { content: attr(data-column) " "; color: #667085 }
}
</style>"""


def _bars(
    what: str, buckets: tuple[int, list[Row]], series: Mapping[int, tuple[str, str]]
) -> Iterator[str]:
    """Nothing if there are no rows. No text from the logs goes into a plot."""
    seconds, rows = buckets
    if not rows:
        return
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes = figure.subplots()
    heights: Counter[datetime] = Counter()
    days = seconds / 86400
    for key, (name, colour) in series.items():
        if counts := {row["ts"]: row["n"] for row in rows if row["series"] == key}:
            starts, below = date2num(list(counts)), [heights[ts] for ts in counts]  # type: ignore[no-untyped-call]
            axes.bar(
                starts,
                [*counts.values()],
                days * 0.9,
                below,
                align="edge",
                label=name,
                color=colour,
            )
            heights.update(counts)
    margin = timedelta(seconds=5 * seconds)
    axes.set(xlim=(min(heights) - margin, max(heights) + margin), xlabel="UTC")
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right upper")
    units = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
    number, unit = next((seconds // size, name) for size, name in units if seconds >= size)
    period = f"{number} {unit}s" if number > 1 else unit
    yield f"<h2>{what} per {period}</h2>{svg_of(figure)}"


def list_plots(database: Database) -> list[str]:
    return [*_bars("New incidents", queries.activity(database), _PRIORITIES)]


def incident_plots(database: Database) -> list[str]:
    outcomes = {1: ("served", _RED), 0: ("not served", _BLUE)}
    return [
        *_bars("Probes", queries.probe_activity(database), {0: ("probes", _BLUE)}),
        *_bars("Alarms", queries.alarm_activity(database), outcomes),
    ]


def _anchor(text: str) -> str:
    return "at-" + text.encode().hex()


def _table(each: Section, targets: Collection[str]) -> str:
    def linked(cell: re.Match[str]) -> str:
        text = unescape(cell[1])
        return f'<td><a href="#{_anchor(text)}">{cell[1]}</a></td>' if text in targets else cell[0]

    table = Table(each.title, each.header, each.rows).html()
    table = re.sub("<td>([^<]*)</td>", linked, table)
    # On a phone the rows wrap, and each cell is then labelled with its column.
    names = cycle(each.header)
    table = re.sub("<td", lambda _: f'<td data-column="{escape(next(names))}"', table)

    return f"<h2>{escape(each.title)}</h2>{table}"


def _details(incidents: Sequence[Row]) -> Iterator[str]:
    """By source, with the commands that show more."""
    by_source: dict[str, list[Row]] = {}
    for row in incidents:
        by_source.setdefault(printable(row["src"]), []).append(row)
    for source, rows in by_source.items():
        yield f'<h2 id="{_anchor(source)}">{escape(source)}</h2>'
        yield f"<p><code>zeek-muster who {escape(quote(source))} LOGS</code></p>"
        for row in rows:
            name, note = printable(row["id"]), printable(row["note"])
            yield f'<h3 id="{_anchor(name)}">{escape(name)}: {escape(note)}</h3>'
            yield f"<p>{escape(printable(' '.join(facts(row))))}</p>"


def render(
    report: Report, plots: Sequence[str], warnings: Sequence[str], plots_last: bool = False
) -> str:
    targets = {printable(row[name]) for row in report.details for name in ("id", "src")}
    tables = [_table(each, targets) for each in report.sections]
    lines = [
        _HEAD,
        f"<title>{escape(report.title)}</title><h1>{escape(report.title)}</h1>",
        f'<p class="summary">{escape(report.summary)}</p>',
        *(f"<p>{escape(note)}</p>" for note in report.notes),
        *(f'<p class="warning">{escape(printable(warning))}</p>' for warning in warnings),
        *([*tables, *plots] if plots_last else [*plots, *tables]),
        *_details(report.details),
        "</html>\n",
    ]
    return "\n".join(lines)
