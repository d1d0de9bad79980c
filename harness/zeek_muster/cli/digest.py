"""zeek-muster digest"""

from __future__ import annotations

import json
from argparse import Namespace

from ..errors import InputError
from ..incidents.digest import digest_report, gather
from ..output import check_new_file, new_file
from .incidents import print_report, reading


def main(options: Namespace) -> int:
    if options.since and options.until and options.since >= options.until:
        raise InputError("--since is not before --until; swap them")
    if options.html:
        check_new_file(options.html, options.force)
    with reading(options.logs) as (database, progress):
        result = gather(database, options.since, options.until, progress)
        report = digest_report(result, options.limit or None)
        if options.html:
            # matplotlib takes a second to import.
            from ..incidents import page

            text = page.render(
                report, page.list_plots(database), database.warnings, plots_last=True
            )
            with new_file(options.html, options.force) as stream:
                stream.write(text.encode())
    if options.json:
        print(json.dumps({"format": 1, "warnings": database.warnings, **result}))
    elif not options.html:
        print_report(report)
    return 0
