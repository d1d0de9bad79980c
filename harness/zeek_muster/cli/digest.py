"""zeek-muster digest"""

from __future__ import annotations

import json
from argparse import Namespace

from ..incidents.database import open_database
from ..incidents.digest import digest_report, gather
from ..incidents.files import find_logs
from ..output import write_file
from .incidents import check_period_and_page, print_report, reading


def main(options: Namespace) -> int:
    check_period_and_page(options)
    with open_database(find_logs(options.logs)) as database, reading(database) as progress:
        result = gather(database, options.since, options.until, progress)
        report = digest_report(result, options.limit or None)
        if options.html:
            # matplotlib takes a second to import.
            from ..incidents import page

            text = page.render(
                report, page.list_plots(database), database.warnings, plots_last=True
            )
            write_file(options.html, text.encode(), options.force)
    if options.json:
        print(json.dumps({"format": 1, "warnings": database.warnings, **result}))
    elif not options.html:
        print_report(report)
    return 0
