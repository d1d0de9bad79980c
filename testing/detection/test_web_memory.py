"""A million clients with one 404 each."""

import subprocess

import pytest

from support import MUSTER, SCRIPTS, TRACES
from support.costs import peak_mib
from support.logs import Logs
from support.traffic import SERVER, remote
from support.web import ask
from zeek_muster.capture.build import RST
from zeek_muster.traffic.synth import Trace


def peak_on_copies(zeek, directory, seed, *scripts):
    options = ["--factor", "1000", "--concatenate", "--networks", TRACES / "networks.cfg"]
    amplify = [*MUSTER, "amplify", seed, *options, "-o", "-"]
    with subprocess.Popen(amplify, stdout=subprocess.PIPE) as copies:
        peak = peak_mib(zeek, directory, "-", *scripts, TRACES / "site.zeek", stdin=copies.stdout)
    assert copies.returncode == 0
    return peak


@pytest.mark.soak
def test_they_add_at_most_100_mib(zeek, tmp_path):
    trace = Trace()
    for number in range(1000):
        connection = trace.connection(number / 1000, remote(number), SERVER, 80).open()
        ask(connection, f"/gone/{number}").client(RST)
    seed = trace.write(tmp_path / "seed.pcap")
    bare = peak_on_copies(zeek, tmp_path / "bare", seed)
    added = peak_on_copies(zeek, tmp_path / "muster", seed, SCRIPTS) - bare
    print(f"{added:.0f} MiB over Zeek's {bare:.0f}")
    assert Logs(tmp_path / "muster").alarms == []
    assert added <= 100
