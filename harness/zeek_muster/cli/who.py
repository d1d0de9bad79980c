"""zeek-muster who"""

from __future__ import annotations

import json
from argparse import Namespace

from ..config.rule_files import named_files
from ..incidents.database import open_database
from ..incidents.files import find_logs
from ..incidents.networks import network_of
from ..incidents.report import printable
from ..incidents.source import gather, source_report
from .display import warn
from .incidents import print_report, reading


def main(options: Namespace) -> int:
    subject = options.address
    address = str(subject[0] if subject.num_addresses == 1 else subject)
    warnings: list[str] = []
    network = network_of(str(subject[0]), options.geoip, warnings)
    warn(*map(printable, warnings))
    with open_database(find_logs(options.logs)) as database, reading(database) as progress:
        result = {"address": address, "network": network}
        result.update(gather(database, subject, [*named_files(options.exemptions)], progress))
    if options.json:
        print(json.dumps({"format": 1, "warnings": warnings + database.warnings, **result}))
    else:
        print_report(source_report(result, options.limit or None))
    return 0
