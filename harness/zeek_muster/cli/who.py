"""zeek-muster who"""

from __future__ import annotations

import json
from argparse import Namespace

from ..incidents.networks import network_of
from ..incidents.source import gather, source_report
from .incidents import print_report, reading


def main(options: Namespace) -> int:
    address = str(options.address)
    network = network_of(address, options.geoip)
    with reading(options.logs) as (database, progress):
        result = {"address": address, "network": network}
        result.update(gather(database, options.address, progress))
    if options.json:
        print(json.dumps({"format": 1, "warnings": database.warnings, **result}))
    else:
        print_report(source_report(result, options.limit or None))
    return 0
