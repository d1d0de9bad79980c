"""zeek-muster incidents"""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ..errors import InputError
from ..incidents import queries
from ..incidents.database import Database, Progress, Row, open_database
from ..incidents.files import find_logs
from ..incidents.report import Report, incident_report, list_report, printable
from ..output import check_new_file, write_file
from .display import aligned, progress_line, warn
from .flags.incidents import PAGE_ROWS, TABLE_ROWS


def print_report(report: Report) -> None:
    print(report.summary, *report.notes, sep="\n")
    for section in report.sections:
        print("", section.title, *aligned([section.header, *section.rows]), sep="\n")


def _print_json(database: Database, is_one: bool, limit: int | None) -> None:
    """Row by row, since a list may have millions."""
    head: Row = {"format": 1, "warnings": database.warnings}
    lists: dict[str, Iterator[Row]]
    if is_one:
        head["incident"] = next(queries.incidents(database, 1))
        lists = {
            "timeline": queries.timeline(database, limit),
            "served": queries.requests(database, limit, served=True),
            "requests": queries.requests(database, limit, served=False),
            "answered": queries.answered(database, limit),
            "blocks": queries.blocks(database, limit),
            "alarms": queries.alarms(database, limit, requests_too=True),
        }
    else:
        head["totals"] = queries.totals(database)
        head.update(logs=queries.contents(database), ledger=queries.ledger(database))
        lists = {"incidents": queries.incidents(database, limit)}
    write = sys.stdout.write
    write(json.dumps(head).removesuffix("}"))
    for name, rows in lists.items():
        write(f', "{name}": [')
        for number, row in enumerate(rows):
            row.pop("total_rows", None)
            write((",\n" if number else "\n") + json.dumps(row))
        write("]")
    write("}\n")


@contextmanager
def reading(database: Database) -> Iterator[Progress]:
    """Shows the progress, and then what could not be read."""
    try:
        with progress_line() as progress:
            yield progress
    finally:
        warn(*map(printable, database.warnings))


def check_period_and_page(options: Namespace) -> None:
    if options.since and options.until and options.since >= options.until:
        raise InputError("--since is not before --until; swap them")
    if options.html:
        check_new_file(options.html, options.force)


def main(options: Namespace) -> int:
    selection = queries.Selection(
        *(options.source, options.kind, options.since, options.until, options.id),
        *(options.priority, options.side, options.succeeded, options.block),
    )
    is_one = options.id is not None
    if is_one and selection != queries.Selection([], [], id=options.id, priorities=[]):
        raise InputError("--id names one incident; leave out the other filters")
    check_period_and_page(options)

    def limit(default: int | None) -> int | None:
        return default if options.limit is None else options.limit or None

    may_fold = not options.source and not options.priority and options.limit != 0
    report = incident_report if is_one else partial(list_report, may_fold=may_fold)
    with open_database(find_logs(options.logs)) as database:
        with reading(database) as progress:
            queries.select(database, selection, progress)
        if options.html:
            # matplotlib takes a second to import.
            from ..incidents import page

            plots = (page.incident_plots if is_one else page.list_plots)(database)
            text = page.render(report(database, limit(PAGE_ROWS)), plots, database.warnings)
            write_file(options.html, text.encode(), options.force)
        if options.json:
            _print_json(database, is_one, limit(None))
        elif not options.html:
            print_report(report(database, limit(TABLE_ROWS)))
    return 0
