"""The top-level template on real PF_RING. Runs wherever its module is loaded.

PF_RING_LIBPCAP names a folder with PF_RING's libpcap, if Zeek is linked to the ordinary one.
PF_RING_MODULE names pf_ring.ko, and allows the test to unload the module for a moment.
"""

import ctypes
import os
import re
import subprocess
from ctypes.util import find_library
from pathlib import Path

import pytest

from support import PROJECT, TRACES, muster, wait_for
from zeek_muster.stress.sealed import Setup

LIBPCAP, MODULE = os.environ.get("PF_RING_LIBPCAP"), os.environ.get("PF_RING_MODULE")
FACTOR = 40

pytestmark = pytest.mark.skipif(not Path("/proc/net/pf_ring").exists(), reason="needs PF_RING")


def assert_refused(site, cause, other_cause):
    done = site.deploy(check=False)
    assert done.returncode and "installing" not in done.stdout, done.stdout
    assert cause in done.stdout and other_cause not in done.stdout, done.stdout


def test_a_search_knows_the_size_of_a_ring():
    library = next(Path(LIBPCAP).glob("libpcap.so*")) if LIBPCAP else find_library("pcap")
    ring = ctypes.CDLL(str(library))
    ring.pcap_open_live.restype = ctypes.c_void_p
    handle = ring.pcap_open_live(b"lo", 9216, 0, 10, ctypes.create_string_buffer(256))
    (facts,) = [path.read_text() for path in Path("/proc/net/pf_ring").glob(f"{os.getpid()}-*")]
    ring.pcap_close(ctypes.c_void_p(handle))
    size = int(re.search(r"Tot Memory +: (\d+)", facts)[1])
    assert Setup(None, (), "pf_ring", 16).ring_bytes == pytest.approx(size, rel=0.05)


def test_the_template_deploys_four_workers_that_share(site, tmp_path):
    template = (PROJECT / "node.cfg").read_text().replace("=eth0", "=tap")
    if os.cpu_count() < 8:
        template = re.sub("pin_cpus=.*\n", "", template)
    site.install("--skiptests")
    site.configure("broker", template)
    site.append("etc/zeekctl.cfg", "PFRINGClusterType = 2-tuple\n")
    if LIBPCAP:
        assert_refused(site, "not PF_RING's libpcap", "module is not loaded")
        site.append("etc/zeekctl.cfg", f"Env_Vars = LD_LIBRARY_PATH={LIBPCAP}\n")
    if MODULE:
        subprocess.run(["rmmod", "pf_ring"], check=True)
        try:
            assert_refused(site, "module is not loaded", "not PF_RING's libpcap")
        finally:
            subprocess.run(["insmod", MODULE, "min_num_slots=65536"], check=True)

    assert "PASS" in site.run("zeek-muster", "check").stdout
    pcap = tmp_path / "amplified.pcap"
    assert not muster("amplify", TRACES / "paper.pcap", "--factor", FACTOR, "-o", pcap).returncode
    site.deploy()
    site.wait_for_workers(4)
    site.send(pcap, rate=500)

    def workers():
        return [row for name, row in site.status().items() if name.startswith("worker")]

    wait_for(
        lambda: sum(int(row["delivered"].replace("-", "0")) for row in workers()) >= 2 * FACTOR
    )
    print(site.run("zeekctl", "muster.status").stdout)
    assert all(10 < float(row["share"].rstrip("%")) < 40 for row in workers())
    site.run("zeekctl", "stop")
    logs = site.archived_logs("muster_alarm", "notice")
    assert len(logs.ids) == len(set(logs.ids)) == 2 * FACTOR
    assert logs.notes == ["Sensitive_URL"] * FACTOR
