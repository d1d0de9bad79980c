"""Each experiment, at a size that shows only that it works."""

import json
import sys

import pytest

from support import muster, wait_for
from zeek_muster.cluster.process import Child
from zeek_muster.stress.projection import Sample, work_by_thread


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("state --scale 0.002", 8),
        slow("table2 --files-only --scale 0.01", 7),
        slow("feeds --scale 0.05", 12),
        slow("rules --scale 0.1", 8),
    ],
)
def test_it_measures_and_reports(zeek, namespaces, tmp_path, options, rows):
    done = muster("experiment", *options.split(), "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(json.loads((tmp_path / "out/result.json").read_text())["rows"]) == rows
    assert "<svg" in (tmp_path / "out/report.html").read_text()


@pytest.mark.soak
def test_speed_ups_are_over_a_cluster_of_one_worker(zeek, tmp_path):
    options = ["--files-only", "--scale", "0.01", "--out", tmp_path / "out"]
    done = muster("experiment", "table1", *options)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads((tmp_path / "out/result.json").read_text())["rows"]
    assert [row["workers"] for row in rows] == [1, 2, 4, 8]
    assert [row["found"] for row in rows] == [10] * 4
    assert [row["speed_up_over_one_worker"] for row in rows] == pytest.approx(
        [1, *(row["projected_pps"] / row["one_worker_pps"] for row in rows[1:])]
    )
    assert "<svg" in (tmp_path / "out/report.html").read_text()


def test_cpu_time_is_told_apart_by_thread(tmp_path):
    program = """if True:
        import threading, time
        def spin():
            while time.thread_time() < 0.5: pass
            print("spun", flush=True)
            time.sleep(60)
        threading.Thread(target=spin).start()
    """
    with Child([sys.executable, "-c", program], tmp_path / "output.txt") as child:
        wait_for(lambda: "spun" in child.output.read_text())
        seconds = child.thread_seconds()
    seconds.pop(str(child.pid))
    assert list(seconds.values()) == [pytest.approx(0.5, abs=0.1)]


def test_work_leaves_out_the_idle_loop_but_no_poll():
    """The thread idles at 10 ms a second throughout, and one poll at rest takes 50 ms."""
    start = Sample(0, {"manager": {"main": 1.0}})
    cpu = {100: 5.0, 101: 5.06, 102: 5.07, 103: 5.08}
    at_rest = [Sample(at, {"manager": {"main": each, "late": 0.5}}) for at, each in cpu.items()]
    assert work_by_thread("manager", start, at_rest) == pytest.approx([3.0, 0.5])
