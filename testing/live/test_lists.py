"""Files that are edited while the cluster runs."""

import json
from collections import Counter

import pytest

from support import sizes, wait_for
from support.traffic import SERVER, port_scans, remote
from zeek_muster.traffic.synth import Trace


def start_with_files(lab, backend, rules, exemptions, **layout):
    script = f"""
        redef Muster::url_rule_files += {{ "{rules}" }};
        redef Muster::exemption_files += {{ "{exemptions}" }};
        @ifdef ( Muster::status_file )
        redef Muster::status_file = "status.json";
        @endif
    """
    return lab(backend, script=script, **layout)


def wait_for_version(live, version):
    status = live.cluster.directory / "manager" / "status.json"

    def versions():
        nodes = json.loads(status.read_text())["nodes"] if status.exists() else {}
        return [nodes.get(f"worker-{n}", {}).get("lists_version") for n in (1, 2)]

    wait_for(lambda: versions() == [version] * 2)


@pytest.mark.soak
def test_an_edit_takes_effect_on_every_worker(lab, backend, tmp_path):
    rules, exemptions = tmp_path / "rules", tmp_path / "exemptions"
    rules.touch()
    exemptions.touch()
    live = start_with_files(lab, backend, rules, exemptions)
    wait_for_version(live, 1)
    rules.write_text("admin\tpath\tprefix\t/admin\n")
    wait_for_version(live, 2)
    exemptions.write_text(f"{remote(0)}\t-\t-\t-\t-\tOur scanner\n")
    wait_for_version(live, 3)

    trace = port_scans(2, range(1, 31))
    for number in range(40):
        trace.fetch(0, remote(number % 2), SERVER, [b"/admin"])
    live.send(trace)
    live.wait_for_alarms(21)
    logs = live.finish()
    assert [alarm["src"] for alarm in logs.alarms] == [remote(1)] * 21
    assert {row["node"] for row in logs.rows("muster_exemption")} == {"worker-1", "worker-2"}


@pytest.mark.soak
def test_a_new_exemption_holds_for_scanners_that_are_being_counted(lab, tmp_path):
    rules, exemptions = tmp_path / "rules", tmp_path / "exemptions"
    rules.touch()
    exemptions.touch()
    live = start_with_files(lab, "broker", rules, exemptions)
    wait_for_version(live, 1)
    live.send(port_scans(2, range(1, 101)))
    live.wait_for_alarms(2)
    exemptions.write_text(f"{remote(0)}\t-\t-\t-\t-\n-\t-\t150\t-\t-\n")
    wait_for_version(live, 2)
    live.send(port_scans(2, range(101, 201)))
    probes = {row["src"]: row["probes"] for row in live.finish().closed}
    assert probes == {remote(0): "100", remote(1): "199"}


@pytest.mark.parametrize("steps", sizes(6, 45))
def test_edits_and_restarts_under_traffic(lab, backend, tmp_path, steps):
    """In turn: a new rule, a new exemption, and both while the manager is stopped."""
    rules, exemptions = tmp_path / "rules", tmp_path / "exemptions"
    rules.write_text("admin\tpath\tprefix\t/admin\n")
    exemptions.write_text("203.0.113.0/24\n2001:db8::/32\n")
    live = start_with_files(lab, backend, rules, exemptions, proxies=1)
    version, expected = 1, Counter()
    wait_for_version(live, version)

    def requests(clients, target, number):
        trace = Trace()
        for index, client in enumerate(clients * number):
            trace.fetch(index, client, SERVER, [target])
        return trace

    def append(path, line):
        with path.open("a") as stream:
            stream.write(line + "\n")

    for step in range(steps):
        exempt, prober = f"203.0.113.{step + 1}", f"198.51.100.{step + 1}"
        traffic = requests([exempt, prober], b"/admin", 100)
        sender = live.start_sending(traffic, len(traffic) // 4)
        expected[prober, "admin"] = 100

        new_rule, new_exemption = step % 3 != 1, step % 3 != 0
        restart = new_rule and new_exemption
        if restart:
            live.stop("manager")
        if new_rule:
            append(rules, f"step-{step}\tpath\tequals\t/step/{step}")
        if new_exemption:
            append(exemptions, remote(2 * step))
        if restart:
            live.start("manager")
        version = 1 if restart else version + 1
        wait_for_version(live, version)
        assert sender.wait(60) == 0

        clients = [remote(2 * step), remote(2 * step + 1)]
        live.send(requests(clients, b"/step/%d" % step if new_rule else b"/admin", 10))
        for client in clients[new_exemption:]:
            expected[client, f"step-{step}" if new_rule else "admin"] = 10

    live.wait_for_alarms(expected.total())
    alarms = {alarm["id"]: alarm for alarm in live.finish().alarms}
    assert Counter((alarm["src"], alarm["rule"]) for alarm in alarms.values()) == expected
