"""What happens while the manager is down, or the wall clock is wrong."""

import json
from pathlib import Path

import muster_commands
import pytest

from support import wait_for
from support.traffic import remote, requests_for

STATE = 'redef Muster::state_dir = "muster-state"; redef Muster::status_file = "status.json";'


def test_a_worker_that_starts_without_a_manager_obeys_muster_exempt(lab):
    live = lab("broker", workers=1, proxies=1, script=STATE)
    home = live.cluster.directory / "manager"
    muster_commands.run(muster_commands.parse("exempt", [remote(0)]), home)
    live.stop("manager")
    live.stop("worker-1")
    live.start("worker-1")
    live.wait_for_capture()
    live.send(requests_for([b"/.env"] * 2))
    wait_for(lambda: live.logs.rows("http"))
    live.start("manager")
    live.wait_for_alarms(1)
    assert [row["src"] for row in live.finish().alarms] == [remote(1)]


def test_alarms_that_die_with_a_worker_while_the_manager_is_down_are_reported(lab):
    live = lab("broker", workers=1, proxies=1, script=STATE)
    live.stop("manager")
    live.send(requests_for([b"/.env"] * 7))
    held = live.cluster.directory / "worker-1" / "muster-state" / "unheard-worker-1"
    wait_for(lambda: held.exists() and held.stat().st_size == 7, 20)
    live.kill("worker-1")
    live.start("worker-1")
    live.start("manager")
    (notice,) = wait_for(lambda: live.logs.notices("Alarms_Lost"))
    assert notice["n"] == "7"


def test_alarms_go_on_when_the_wall_clock_steps_back(lab, tmp_path, monkeypatch):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("needs libfaketime")
    (tmp_path / "offset").write_text("+0")
    live = lab("broker", workers=1, proxies=1, script=STATE)
    live.stop("manager")
    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(library))
        patch.setenv("FAKETIME_TIMESTAMP_FILE", str(tmp_path / "offset"))
        patch.setenv("FAKETIME_CACHE_DURATION", "1")
        patch.setenv("DONT_FAKE_MONOTONIC", "1")
        live.start("manager")
    live.cluster.wait_until_connected()
    (tmp_path / "offset").write_text("-3600")
    status = live.cluster.directory / "manager" / "status.json"
    began = written(status)
    wait_for(lambda: written(status) < began - 3000, 20)
    live.send(requests_for([b"/.env"] * 3))
    live.wait_for_alarms(3, 30)


def written(status):
    return json.loads(status.read_text())["written"]
