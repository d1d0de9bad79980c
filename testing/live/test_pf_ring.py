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
from support.logins import ftp
from support.ssh_hosts import MANAGER_ADDRESS, add_ssh_hosts
from support.traffic import REMOTE, remote
from zeek_muster.stress.sealed import Setup
from zeek_muster.traffic.synth import Trace

LIBPCAP, MODULE = os.environ.get("PF_RING_LIBPCAP"), os.environ.get("PF_RING_MODULE")
FACTOR = 40
SCANNER, PROBER, GUESSER = REMOTE, remote(1), remote(2)
SERVERS = [f"192.0.2.{number}" for number in range(1, 25)]

pytestmark = pytest.mark.skipif(not Path("/proc/net/pf_ring").exists(), reason="needs PF_RING")


def assert_refused(site, cause, other_cause):
    done = site.deploy(check=False)
    assert done.returncode and "installing" not in done.stdout, done.stdout
    assert cause in done.stdout and other_cause not in done.stdout, done.stdout


def thin_attacks(servers):
    """Each worker sees too little of any of them."""
    trace = Trace()
    for number, server in enumerate(servers):
        name = server.replace(".", "-")
        trace.probe(number * 0.01, SCANNER, server, 22, "refused")
        if number % 3:
            trace.fetch(number * 0.01, PROBER, server, [f"/old-{name}.php".encode()], 404)
        if number % 2:
            ftp(trace, number * 0.01, GUESSER, f"user-{name}", "wrong", server=server)
    return trace


def amplified(directory):
    pcap = directory / "amplified.pcap"
    assert not muster("amplify", TRACES / "paper.pcap", "--factor", FACTOR, "-o", pcap).returncode
    return pcap


def configure(site, nodes):
    site.install("--skiptests")
    site.configure("broker", nodes)
    site.append("etc/zeekctl.cfg", "PFRINGClusterType = 2-tuple\n")


def template(workers):
    text = (PROJECT / "node.cfg").read_text().replace("=eth0", "=tap")
    return re.sub("pin_cpus=.*\n", "", text).replace("lb_procs=4", f"lb_procs={workers}")


def use_its_libpcap(site):
    if LIBPCAP:
        site.append("etc/zeekctl.cfg", f"Env_Vars = LD_LIBRARY_PATH={LIBPCAP}\n")


def assert_counted(site, workers, copies):
    """All workers had a share, each copy gave its two alarms, and each thin attack one notice."""
    thin = {"Address_Scan": SCANNER, "Web_Probing": PROBER, "Password_Guessing": GUESSER}
    wait_for(lambda: sum(note in site.logs.notes for note in thin) == len(thin))
    print(site.run("zeekctl", "muster.status").stdout)
    shares = [row["share"] for name, row in site.status().items() if name.startswith("worker")]
    assert len(shares) == workers
    assert all(40 < workers * float(share.rstrip("%")) < 160 for share in shares)
    site.run("zeekctl", "stop")
    logs = site.archived_logs("muster_alarm", "notice")
    assert len(logs.ids) == len(set(logs.ids)) == 2 * copies + len(thin)
    assert sum(row["note"] == "Muster::Sensitive_URL" for row in logs.alarms) == 2 * copies
    assert len({notice["src"] for notice in logs.notices("Sensitive_URL")}) == copies
    assert [note for note in logs.notes if note != "Sensitive_URL"] == sorted(thin)
    assert {note: logs.notices(note)[0]["src"] for note in thin} == thin


def test_a_deploy_without_pf_ring_is_refused(site):
    if not LIBPCAP and not MODULE:
        pytest.skip("needs PF_RING_LIBPCAP or PF_RING_MODULE")
    configure(site, template(3))
    if LIBPCAP:
        assert_refused(site, "not PF_RING's libpcap", "module is not loaded")
    use_its_libpcap(site)
    if MODULE:
        subprocess.run(["rmmod", "pf_ring"], check=True)
        try:
            assert_refused(site, "module is not loaded", "not PF_RING's libpcap")
        finally:
            subprocess.run(["insmod", MODULE, "min_num_slots=65536"], check=True)


def test_the_template_counts_every_alarm_and_thin_attack(site, tmp_path):
    configure(site, template(3))
    use_its_libpcap(site)
    assert "PASS" in site.run("zeek-muster", "check").stdout
    site.deploy()
    site.wait_for_workers(3)
    site.send(amplified(tmp_path), rate=500)
    site.send(thin_attacks(SERVERS), rate=100)
    assert_counted(site, 3, FACTOR)


def test_two_hosts_of_two_workers_count_every_alarm_and_thin_attack(site, need, tmp_path):
    need("sshd", "ssh", "rsync")
    others, worker = template(2).replace("localhost", MANAGER_ADDRESS).split("[worker-1]")
    configure(site, others)
    use_its_libpcap(site)
    for number, address in enumerate(add_ssh_hosts(site, 2), 1):
        site.append("etc/node.cfg", f"[worker-{number}]{worker.replace(MANAGER_ADDRESS, address)}")
        # Namespaces share the module's clusters, as real hosts would not.
        site.append("etc/node.cfg", f"env_vars=PCAP_PF_RING_CLUSTER_ID={30 + number}\n")
    halves = tmp_path / "halves"
    assert not muster("balance", amplified(tmp_path), "--workers", 2, "-o", halves).returncode
    site.deploy()
    site.wait_for_workers(4)
    for host, servers in enumerate((SERVERS[:12], SERVERS[12:])):
        site.send(halves / f"worker-{host + 1}.pcap", rate=500, interface=f"feed{host}")

        site.send(thin_attacks(servers), rate=100, interface=f"feed{host}")
    assert_counted(site, 4, FACTOR)


def test_a_search_knows_the_size_of_a_ring():
    library = next(Path(LIBPCAP).glob("libpcap.so*")) if LIBPCAP else find_library("pcap")
    ring = ctypes.CDLL(str(library))
    ring.pcap_open_live.restype = ctypes.c_void_p
    handle = ring.pcap_open_live(b"lo", 9216, 0, 10, ctypes.create_string_buffer(256))
    (facts,) = [path.read_text() for path in Path("/proc/net/pf_ring").glob(f"{os.getpid()}-*")]
    ring.pcap_close(ctypes.c_void_p(handle))
    size = int(re.search(r"Tot Memory +: (\d+)", facts)[1])
    assert Setup(None, (), "pf_ring", 16).ring_bytes == pytest.approx(size, rel=0.05)
