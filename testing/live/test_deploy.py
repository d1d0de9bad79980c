"""The package as an operator gets it: zkg install, zeekctl deploy."""

import pytest

from support import TRACES, wait_for
from support.live import write_sendmail
from support.traffic import port_scans, requests_for, sensitive_requests


def test_zkg_installs_and_zeekctl_deploys(site, backend):
    if backend == "broker":
        assert "Running unit tests" in site.install().stdout
    else:
        site.install("--skiptests")
    assert site.run("zeek-muster", "--version").stdout.startswith("zeek-muster")
    site.run("zeek", "-a", "muster")
    site.configure(backend)
    site.deploy()
    site.wait_for_workers(2)
    site.send(TRACES / "paper.pcap")
    site.send(TRACES / "port-scan.pcap")
    wait_for(lambda: len(site.logs.alarms) >= 3)
    site.run("zeekctl", "stop")

    logs = site.archived_logs("muster_alarm", "notice", "muster_incident")
    assert sorted(a["uri"] for a in logs.alarms) == [
        *("-", "/../../../../etc/motd", "/../../../etc/passwd")
    ]
    assert set(logs.notes) == {"Port_Scan", "Sensitive_URL"}
    assert sorted(row["probes"] for row in logs.incidents) == ["0", "300"]


@pytest.mark.soak
def test_a_stop_right_after_a_burst_loses_nothing(site, backend):
    site.install("--skiptests")
    site.configure(backend)
    site.deploy()
    site.wait_for_workers(2)
    site.send(port_scans(1, range(1, 31)))
    site.send(sensitive_requests(10_000, clients=20), rate=50_000)
    site.run("zeekctl", "stop")

    logs = site.archived_logs("muster_alarm", "muster_incident", "muster_ledger")
    assert len(logs.ids) == len(set(logs.ids)) == 10_001
    assert sorted(int(row["alarms"]) for row in logs.incidents) == [1] + [500] * 20


@pytest.mark.soak
def test_what_matters_most_is_mailed_with_no_setting(site, backend, tmp_path):
    sendmail, mailbox = tmp_path / "sendmail", tmp_path / "mailbox"
    write_sendmail(sendmail, mailbox)
    site.install("--skiptests")
    site.configure(backend, script="redef Muster::max_backlog = 10; redef Muster::max_folds = 0;")
    site.append("etc/zeekctl.cfg", f"SendMail = {sendmail}\nMailTo = soc@example.com\n")
    site.deploy()
    site.wait_for_workers(2)
    site.send(requests_for([b"/.env?token=SECRET"], status=200))
    wait_for(lambda: mailbox.exists() and "answered 200" in mailbox.read_text())
    mail = mailbox.read_text()
    assert "To: soc@example.com" in mail and "Muster::Sensitive_URL_Served" in mail
    assert "SECRET" not in mail
    site.send(sensitive_requests(100))
    wait_for(lambda: "Muster::Alarms_Lost" in mailbox.read_text())
