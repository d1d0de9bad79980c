"""zeek-muster explain"""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from ipaddress import ip_address

from ..cluster.zeek import find_zeek
from ..config.findings import as_json
from ..tuning.detector import Outcome
from ..tuning.explain import STAND_IN_SERVERS, Explanation, explain, request_for, stand_in_client
from ..weblogs.request import Request
from .display import aligned, print_lines
from .tuning import scratch_timeline, setup_from

FORMAT = 1


def _result(explanation: Explanation, outcome: Outcome) -> str:
    if outcome.alarms:
        return f"an alarm, under the rule {outcome.alarms[0].rule}"
    if not explanation.rule:
        return "no alarm, because no rule applies"
    if outcome.exempted:
        return "no alarm, because of the exemption"
    return "no alarm, because a setting or a policy hook drops it"


def _rows(
    request: Request, explanation: Explanation, outcome: Outcome
) -> Iterator[tuple[str, str]]:
    reply = f"answered {request.status}" if request.status else "not answered"
    hosts = "".join(f" to {host}" for host in request.headers.values())
    yield "request", f"{request.method} from {ip_address(request.client)}{hosts}, {reply}"
    yield from (("path", path) for path in explanation.paths)
    yield from (("query", query) for query in explanation.queries if query)
    yield from (("file named", value) for value in explanation.values)
    if explanation.rule:
        yield "rule", f"{explanation.rule} ({explanation.severity})"
    yield from (("passed over", rule) for rule in explanation.passed_over)
    yield from (("exemption", place) for place in outcome.exempted)
    yield "result", _result(explanation, outcome)


def main(options: Namespace) -> int:
    client = options.client or stand_in_client(options.server)
    request = request_for(options.url, options.method, options.status, client, options.host)
    options.server = [*options.server, *STAND_IN_SERVERS]
    zeek = find_zeek()
    setup = setup_from(options, zeek)
    with scratch_timeline(options) as (scratch, timeline):
        explanation, outcome = explain(zeek, setup, request, timeline, scratch)
    if options.json:
        result = {
            "format": FORMAT,
            **asdict(explanation),
            "exemptions": list(outcome.exempted),
            "alarm": outcome.alarms[0].rule if outcome.alarms else None,
            "findings": list(map(as_json, outcome.findings)),
        }
        print(json.dumps(result))
    else:
        print_lines(*aligned(list(_rows(request, explanation, outcome))), *outcome.findings)
    return int(any(not finding.advice for finding in outcome.findings))
