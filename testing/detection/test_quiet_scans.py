"""muster/quiet-scans leaves out of conn.log only what an incident counts."""

from collections import Counter

import pytest

from support import SCRIPTS, sizes
from support.scans import read, run_out, visit
from support.traffic import REMOTE, SERVER, remote
from zeek_muster.traffic.synth import Trace


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_only_a_reported_scanners_failed_probes_are_left_out(zeek, tmp_path, workers):
    (tmp_path / "exemptions").write_text("- - 7 - -\n")
    script = f"""
        @load {SCRIPTS}/quiet-scans
        redef Muster::exemption_files += {{ "{tmp_path}/exemptions" }};
        hook Muster::scan_policy(src: addr, dst: addr, p: port) {{ if ( p == 8/tcp ) break; }}
    """
    trace = Trace()
    for n in range(3000):
        trace.probe(n * 0.4, REMOTE, SERVER, 1000 + n, "refused" if n % 2 else "silent")
    for n in range(10):
        at = 600 + n
        trace.probe(at, REMOTE, SERVER, 7)
        trace.probe(at, REMOTE, SERVER, 8)
        trace.probe(at, REMOTE, SERVER, 22, "half-open")
        visit(trace, at, REMOTE, SERVER, 443)
        trace.probe(at, remote(1), SERVER, 9)
    logs = read(zeek, tmp_path, run_out(trace, 1200), workers, script)
    ports = Counter(int(row["id.resp_p"]) for row in logs.rows("conn") if row["proto"] == "tcp")
    assert [ports[port] for port in (7, 8, 9, 22, 443)] == [10] * 5
    assert all(ports[1000 + n] == 1 for n in range(25))
    assert sum(port >= 1000 for port in ports) < (1000 if workers else 100)
    assert [(row["src"], row["probes"]) for row in logs.closed] == [(REMOTE, "3010")]
