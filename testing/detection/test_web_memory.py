"""A million clients with one 404 each."""

import os
import subprocess

import pytest

from support import MUSTER, SCRIPTS, TRACES
from support.logs import Logs
from support.traffic import SERVER, remote
from support.web import ask
from zeek_muster.capture.build import RST
from zeek_muster.traffic.synth import Trace

# Only to save disk and time: they hold no state.
NO_LOGS = "event zeek_init() { Log::disable_stream(Conn::LOG); Log::disable_stream(HTTP::LOG); }"


def peak_mib(zeek, directory, seed, *scripts):
    directory.mkdir()
    options = ["--factor", "1000", "--concatenate", "--networks", TRACES / "networks.cfg"]
    command = [zeek.binary, "-r", "-", *scripts, TRACES / "site.zeek", "-e", NO_LOGS]
    with (
        subprocess.Popen(
            [*MUSTER, "amplify", seed, *options, "-o", "-"], stdout=subprocess.PIPE
        ) as copies,
        subprocess.Popen(command, cwd=directory, stdin=copies.stdout) as process,
    ):
        _, status, usage = os.wait4(process.pid, 0)
    assert status == copies.returncode == 0
    return usage.ru_maxrss // 1024


@pytest.mark.soak
def test_they_add_at_most_100_mib(zeek, tmp_path):
    trace = Trace()
    for number in range(1000):
        connection = trace.connection(number / 1000, remote(number), SERVER, 80).open()
        ask(connection, f"/gone/{number}").client(RST)
    seed = trace.write(tmp_path / "seed.pcap")
    added = peak_mib(zeek, tmp_path / "muster", seed, SCRIPTS) - peak_mib(
        zeek, tmp_path / "bare", seed
    )
    print(f"Muster adds {added} MiB")
    assert Logs(tmp_path / "muster").alarms == []
    assert added <= 100
