"""A live ERSPAN feed, shared out as `zeek-muster config --capture erspan` sets it up."""

import subprocess
from collections import Counter

import pytest

from support import SCRIPTS, muster, wait_for
from support.live import Firewall
from support.logs import Logs
from support.traffic import SERVER, remote
from zeek_muster.traffic.mirror import mirror
from zeek_muster.traffic.synth import Trace, http_reply, http_request


def feed(clients, kinds):
    """Every fourth client is on IPv6, and every eighth request is fragmented."""
    mirrored = Trace()
    for index, kind in enumerate(kinds):
        trace = Trace()
        for n in range(index, clients, len(kinds)):
            ends = (f"2001:db8:{n:x}::1", "2001:db8::80") if n % 4 == 0 else (remote(2 * n), SERVER)
            request = http_request(b"/%s/.env" % (b"a" * (1400 if n % 8 == 1 else 1)))
            connection = trace.connection(n * 0.01, *ends, 80).open()
            connection.request(request).reply(http_reply(404)).close()
        packets = mirror(trace.packets(), "rspan", 5, None, Counter()) if index else trace.packets()
        mirrored.extend(mirror(packets, kind, 1, 1500, Counter()))
    return mirrored


@pytest.mark.soak
def test_four_workers_share_one_tunnel(site, tmp_path):
    site.install("--skiptests")
    firewall = Firewall(tmp_path)
    script = firewall.script.replace(str(SCRIPTS), "muster")
    site.configure("broker", script=script + "redef Muster::max_blocks_per_minute = 1000;")
    options = ["--workers", 4, "--capture", "erspan", "--interface", "tap", "--proxies", 1]
    assert not muster(
        "config", *options, "--cores", 0, "-o", site.path("etc"), "--force"
    ).returncode
    site.deploy()
    site.wait_for_workers(4)
    site.send(feed(800, ["erspan2"]), rate=5000)
    wait_for(lambda: len(site.logs.alarms) >= 800)
    wait_for(lambda: len(firewall.blocked) == 800)
    site.run("zeekctl", "stop")
    logs = site.archived_logs("muster_alarm", "notice")
    assert len(logs.alarms) == len({alarm["src"] for alarm in logs.alarms}) == 800
    shares = Counter(alarm["node"] for alarm in logs.alarms)
    assert len(shares) == 4 and all(150 <= share <= 250 for share in shares.values())
    assert set(logs.notes) == {"Sensitive_URL"}


def test_the_shares_hold_each_connection_of_each_kind_once(zeek, tmp_path, monkeypatch):
    trace = feed(120, ["erspan1", "erspan3", "gre"])
    trace.fetch(0, remote(1), SERVER, [b"/.env"])
    pcap, sources = trace.write(tmp_path / "feed.pcap"), []
    monkeypatch.setenv("MUSTER_TRUSTED_TUNNELS", "203.0.113.253/32+192.0.2.0/24")
    for share in (1, 2, 3):
        (tmp_path / str(share)).mkdir()
        monkeypatch.setenv("MUSTER_ERSPAN_SHARE", f"{share}/3")
        subprocess.run([zeek.binary, "-r", pcap, SCRIPTS], cwd=tmp_path / str(share), check=True)
        own = [alarm["src"] for alarm in Logs(tmp_path / str(share)).alarms]
        assert len(own) > 25
        sources += own
    assert len(sources) == len(set(sources)) == 121
