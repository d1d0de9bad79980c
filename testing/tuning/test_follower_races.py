"""A log is rotated while the follower is in the middle of it."""

import shutil
import time

from support.following import line
from zeek_muster.weblogs.files import Logs
from zeek_muster.weblogs.follower import Follower


def test_a_log_that_is_truncated_while_its_format_is_decided(tmp_path, monkeypatch):
    path = tmp_path / "access.log"

    def rotate(_):
        shutil.copy(path, tmp_path / "access.log.1")
        path.write_text("")

    follower = Follower(Logs(str(path), {}, time.time()))
    path.write_text("".join(line("198.18.0.1", f"/{n}/.env") for n in range(200)))
    monkeypatch.setattr(time, "sleep", rotate)
    rows = [row for _ in range(2) for row, repeats in follower.rows() if repeats]
    assert (tmp_path / "access.log.1").exists()
    assert [row.split("\t")[4] for row in rows] == [f"/{n}/.env" for n in range(200)]
