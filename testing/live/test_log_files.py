"""An alarm counts as delivered only when its row is in the log file."""

import json
import time

import pytest

from support import sizes, wait_for
from support.live import lines_in, start_with, wait_until_equal
from support.logs import Logs
from support.traffic import sensitive_requests
from zeek_muster.zeek_logs import read_log

SCRIPT = """
@if ( Cluster::node == "manager" )
redef Muster::status_file = "status.json";
hook Notice::policy(n: Notice::Info) { print n$note, n$msg; flush_all(); }
@endif
"""

pytestmark = pytest.mark.parametrize("backend", sizes("broker", "zeromq"))


def start(lab, backend, settings):
    """These settings must come after the harness's, which would undo them."""
    live = lab(backend, workers=1, proxies=1, script=SCRIPT, absent=["logger-1"])
    start_with(live, "logger-1", "-e", settings)
    live.cluster.wait_until_connected()
    return live


def ledger(live):
    status = json.loads((live.cluster.directory / "manager" / "status.json").read_text())
    worker = status["nodes"].get("worker-1", {}).get("ledger", {})
    return worker.get("delivered"), worker.get("pending")


def faults(live):
    lines = lines_in(live.cluster.directory / "manager" / "output.txt")
    return [line for line in lines if line.startswith("Muster::Alarms_Not_Logged")]


def test_a_killed_logger_that_compresses_loses_no_row(lab, backend):
    live = start(lab, backend, "redef LogAscii::gzip_level = 5;")
    live.send(sensitive_requests(200))
    wait_until_equal(lambda: ledger(live), (200, 0))
    live.kill("logger-1")
    assert len(live.logs.ids) == 200 and len(live.logs.rows("muster_incident")) == 1


def test_a_missing_directory_keeps_alarms_pending(lab, backend, tmp_path):
    directory = tmp_path / "logs"
    live = start(lab, backend, f'redef Log::default_logdir = "{directory}";')
    live.send(sensitive_requests(200))
    (fault,) = wait_for(lambda: faults(live))
    assert f"cannot open {directory}/" in fault
    time.sleep(3)
    assert ledger(live) == (0, 200)
    directory.mkdir()
    wait_until_equal(lambda: ledger(live), (200, 0))
    logs = Logs(directory)
    assert len(logs.ids) == len(set(logs.ids)) == 200
    wait_until_equal(lambda: logs.notes, ["Alarms_Not_Logged", "Sensitive_URL"])
    assert len(faults(live)) == 1


def rotating(directory):
    """Each second, and muster_alarm.log alone."""
    return f"""
        redef Log::rotation_format_func = function(ri: Log::RotationFmtInfo): Log::RotationPath
            {{ return Log::RotationPath(
                $file_basename=fmt("{directory}%s.%f", ri$path, ri$open)); }};
        event zeek_init() &priority=-999
            {{
            local filter = Log::get_filter(Muster::ALARM_LOG, "default");
            filter$interv = 1sec;
            Log::add_filter(Muster::ALARM_LOG, filter);
            }}
    """


def ids_in_all_files(live):
    paths = (live.cluster.directory / "logger-1").glob("muster_alarm*.log")
    return [row["id"] for path in paths for row in read_log(path)]


def test_rotation_repeats_and_loses_nothing(lab, backend):
    live = start(lab, backend, rotating(""))
    trace = sensitive_requests(4000)
    live.send(trace, len(trace) // 6)
    wait_until_equal(lambda: ledger(live), (4000, 0))
    ids = ids_in_all_files(live)
    assert len(ids) == len(set(ids)) == 4000 and faults(live) == []
    assert len(list((live.cluster.directory / "logger-1").glob("muster_alarm.*.log"))) > 3


def test_a_failed_rotation_is_reported_and_truncates_nothing(lab, backend):
    live = start(lab, backend, rotating("missing/"))
    live.send(sensitive_requests(100))
    (fault,) = wait_for(lambda: faults(live))
    assert "failed to rename" in fault
    live.send(sensitive_requests(100))
    wait_until_equal(lambda: sum(filter(None, ledger(live))), 200)
    time.sleep(3)
    # The rotation may have come amid the first hundred.
    (delivered, pending), written = ledger(live), ids_in_all_files(live)
    assert delivered <= len(written) <= 100 and written and pending == 200 - delivered
    live.cluster.stop_node("logger-1")
    live.start("logger-1")
    wait_until_equal(lambda: ledger(live), (200, 0))
    ids = ids_in_all_files(live)
    # Only the write that was under way at the rotation is repeated.
    assert len(set(ids)) == 200 and len(ids) == 200 + len(written) - delivered
