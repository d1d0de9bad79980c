"""zeekctl deploy over ssh, to worker hosts that have no copy of the package."""

from support import wait_for
from support.ssh_hosts import MANAGER_ADDRESS, add_ssh_hosts
from support.traffic import REMOTE, SERVER, remote, requests_for
from zeek_muster.traffic.synth import Trace


def test_two_worker_hosts(site, need, tmp_path):
    need("sshd", "ssh", "rsync")
    rules = tmp_path / "rules"
    rules.touch()
    site.install("--skiptests")
    site.configure("broker", script=f'redef Muster::url_rule_files += {{ "{rules}" }};\n')
    hosts = [word for address in add_ssh_hosts(site, 2) for word in ("--host", address)]

    def write_config(capture):
        site.run(
            *("zeek-muster", "config", "--workers", 2, "--interface", "tap", "--cores", 0),
            *("--manager", MANAGER_ADDRESS, *hosts, "--capture", capture),
            *("--out", site.prefix / "etc", "--force"),
        )

    write_config("pf_ring")
    refused = site.deploy(check=False)
    assert refused.returncode and "installing" not in refused.stdout
    assert "[worker-2] Zeek uses /" in refused.stdout

    write_config("af_packet")
    assert "not examined" not in site.deploy().stdout
    site.wait_for_workers(4)
    for host in (0, 1):
        trace = Trace()
        for number in range(80):
            trace.fetch(0, remote(0), f"192.0.2.{1 + 80 * host + number}", [b"/.env"] * 5)
        for port in range(15):
            trace.probe(port * 0.01, REMOTE, SERVER, 1000 + 15 * host + port, "refused")
        site.send(trace, interface=f"feed{host}")
    wait_for(lambda: len(site.logs.alarms) >= 801)

    rules.write_text("admin\tpath\tprefix\t/admin\n")
    wait_for(lambda: [r["rules"] for n, r in site.status().items() if "worker" in n] == ["2"] * 4)
    for host in (0, 1):
        site.send(requests_for([b"/admin"]), interface=f"feed{host}")
    wait_for(lambda: len(site.logs.alarms) >= 803)
    workers = [row for name, row in site.status().items() if "worker" in name]
    assert all(10 < float(row["share"].rstrip("%")) < 40 for row in workers)
    site.run("zeekctl", "stop")

    logs = site.archived_logs("muster_alarm", "notice")
    assert len(logs.ids) == len(set(logs.ids)) == 803
    assert [notice["src"] for notice in logs.notices("Scan")] == [REMOTE]
    assert logs.notes == ["Port_Scan", "Sensitive_URL"]
    by_new_rule = [alarm["node"][:8] for alarm in logs.alarms if alarm["rule"] == "admin"]
    assert sorted(by_new_rule) == ["worker-1", "worker-2"]
