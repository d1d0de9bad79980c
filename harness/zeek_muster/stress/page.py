"""A self-contained HTML page of tables and plots."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from ..words import shown

# Told apart by colour-blind readers too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "oXsD^v"

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin-top: 2.2rem }
.verdict { padding: .8rem 1rem; border-left: 5px solid #d55e00; background: #fdf3ec }
.verdict.passed { border-color: #009e73; background: #ecf8f3 }
.scroll { overflow-x: auto } svg { max-width: 100%; height: auto }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums;
        overflow-wrap: normal }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #dde2e8; text-align: left }
th { vertical-align: bottom; border-color: #1c2430 } .number { text-align: right }
"""


def svg_of(figure: Figure) -> str:
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "font.family": "sans-serif"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return "<svg" + text.getvalue().partition("<svg")[2]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]

    def html(self) -> str:
        is_text = [any(isinstance(cell, str) for cell in column) for column in zip(*self.rows)]

        def row(tag: str, cells: Sequence[str | float | None]) -> str:
            starts = (f"<{tag}>" if text else f'<{tag} class="number">' for text in is_text)
            parts = (f"{start}{escape(shown(cell))}</{tag}>" for start, cell in zip(starts, cells))
            return f"<tr>{''.join(parts)}</tr>\n"

        body = row("th", self.header) + "".join(row("td", cells) for cells in self.rows)
        return f'<div class="scroll"><table>\n{body}</table></div>'


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Sequence[tuple[float, float]]]
    joined: bool = True
    log_x: bool = False

    def html(self) -> str:
        figure = Figure(figsize=(8, 3.8), layout="constrained", facecolor="white")
        axes = figure.subplots()
        for index, (name, points) in enumerate(self.series.items()):
            style = _MARKERS[index % 6] + "-" * self.joined
            if points:
                xs, ys = zip(*sorted(points))
                axes.plot(xs, ys, style, label=name, color=_COLOURS[index % 6], clip_on=False)
        axes.set(xlabel=self.x_label, ylabel=self.y_label, xscale="log" if self.log_x else "linear")
        axes.set_ylim(0, max(axes.get_ylim()[1] * 1.05, 1))
        if not self.log_x:
            axes.locator_params(axis="x", integer=True)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1.01, 1))
        return svg_of(figure)


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    passed: bool
    notes: Sequence[str]
    parts: Sequence[Table | Plot]

    def html(self) -> str:
        filled = [
            p for p in self.parts if (p.rows if isinstance(p, Table) else any(p.series.values()))
        ]
        lines = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{escape(self.title)}</title><style>{_STYLE}</style>",
            f"<h1>{escape(self.title)}</h1>",
            f'<p class="verdict{" passed" * self.passed}">{escape(self.verdict)}</p>',
            *(f"<p>{escape(note)}</p>" for note in self.notes),
            *(f"<h2>{escape(part.title)}</h2>\n{part.html()}" for part in filled),
        ]
        return "\n".join(lines) + "\n</html>\n"
