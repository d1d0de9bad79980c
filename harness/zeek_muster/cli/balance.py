"""zeek-muster balance"""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from ..capture.reader import read_frames
from ..errors import InputError
from ..output import new_directory, write_json
from ..traffic.balance import balance, usual_macs
from .display import aligned, remark_lines

RESULT_FILE = "balance.json"


def _print_result(result: dict[str, Any]) -> None:
    workers = result["workers"]
    total = sum(worker["packets"] for worker in workers)
    rows = [
        (
            f"worker-{number}",
            each["packets"],
            each["bytes"],
            f"{each['packets'] / total:6.1%}",
            each.get("mac", each["file"]),
        )
        for number, each in enumerate(workers, 1)
    ]
    table = aligned([("worker", "packets", "bytes", " share", "to"), *rows])
    print(*table, "", *remark_lines(result["remarks"]), sep="\n")
    print(
        f"by {result['hash']}, the furthest worker is {result['deviation']:.0%} from an even share"
    )


def main(options: Namespace) -> int:
    count = options.workers
    macs = [] if options.macs is None else options.macs or usual_macs(count)
    if (macs and len(set(macs)) != count) or len(macs) > count:
        raise InputError(f"--macs: {count} workers need {count} different addresses; list those")
    names = ["balanced.pcap"] if macs else [f"worker-{n + 1}.pcap" for n in range(count)]
    remarks: Counter[str] = Counter()
    with new_directory(options.out, options.force, RESULT_FILE) as out, ExitStack() as stack:
        streams = [
            stack.enter_context((out / name).open("wb", buffering=1 << 17)) for name in names
        ]
        shares = balance(read_frames(options.trace), options.hash, streams, macs, remarks)
        places = [{"file": names[0], "mac": mac.hex(":")} for mac in macs]
        places = places or [{"file": name} for name in names]
        mean = sum(share.packets for share in shares) / count
        result = {
            "format": 1,
            "hash": options.hash,
            "workers": [{**place, **asdict(share)} for place, share in zip(places, shares)],
            "deviation": max(abs(share.packets / mean - 1) for share in shares),
            "remarks": dict(remarks),
        }
        write_json(out / RESULT_FILE, result)
    if options.json:
        print(json.dumps(result))
    else:
        _print_result(result)
    return 0
