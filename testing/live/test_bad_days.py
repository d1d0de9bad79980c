"""Nodes that start late, stop together, differ or have no room, and writers of other kinds."""

import json
import sys

import pytest

from support import sizes, wait_for
from support.live import Firewall, lines_in, start_with, wait_until_equal
from support.traffic import remote, requests_for, sensitive_requests
from zeek_muster.cluster.process import Child

WATCHED = """
@if ( Cluster::node == "manager" )
redef Muster::status_file = "status.json";
hook Notice::policy(n: Notice::Info) { print n$note, n$msg; flush_all(); }
@endif
"""


def status(live):
    return json.loads((live.cluster.directory / "manager" / "status.json").read_text())


def ledger(live):
    worker = status(live)["nodes"].get("worker-1", {}).get("ledger", {})
    return worker.get("delivered"), worker.get("pending")


def said(live, note):
    lines = lines_in(live.cluster.directory / "manager" / "output.txt")
    return [line for line in lines if line.startswith(f"Muster::{note}")]


def with_own_settings(lab, name, settings, backend="broker"):
    live = lab(backend, workers=1, proxies=1, script=WATCHED, absent=[name])
    start_with(live, name, *live.cluster.nodes[name].arguments, "-e", settings)
    live.cluster.wait_until_connected()
    return live


def changing_filter(changes):
    return f"""event zeek_init() &priority=-999
        {{ local f = Log::get_filter(Muster::ALARM_LOG, "default"); {changes}
        Log::add_filter(Muster::ALARM_LOG, f); }}"""


# As json-streaming-logs does, the first changes Zeek's own record of the default filter.
WRITERS = {
    "second filter": changing_filter('f$name = "copy"; f$path = "copy";'),
    "not read back": changing_filter("f$writer = Log::WRITER_NONE;"),
    "no incident log": "event zeek_init() { Log::disable_stream(Muster::INCIDENT_LOG); }",
}


@pytest.mark.parametrize("writer", WRITERS)
def test_alarms_are_delivered_whatever_the_writer(lab, writer):
    """At 125 a second these would take longer than the wait."""
    live = with_own_settings(lab, "logger-1", WRITERS[writer])
    live.send(sensitive_requests(10_000), 10_000)
    wait_until_equal(lambda: ledger(live), (10_000, 0))
    live.kill("logger-1")
    assert len(live.logs.ids) == (0 if writer == "not read back" else 10_000)


def test_a_logger_that_has_died_is_reported(lab):
    """That is what a full disk does to it."""
    live = lab("zeromq", workers=1, proxies=1, script=WATCHED)
    live.kill("logger-1")
    live.send(sensitive_requests(20))
    (fault,) = wait_for(lambda: said(live, "Alarms_Not_Logged"))
    assert "logger-1" in fault and "disk" in fault
    wait_for(lambda: status(live)["faults"])
    live.start("logger-1")
    wait_until_equal(lambda: (ledger(live), status(live)["faults"]), ((20, 0), []))


EXTRA_FIELD = "redef record Muster::Alarm += { aaa: string &log &optional; };"
OWN_NOTE = """redef enum Notice::Type += { Own };
    hook Muster::alarm_policy(alarm: Muster::Alarm) { alarm$note = Own; }"""


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("logger-1", EXTRA_FIELD),
        pytest.param("worker-1", EXTRA_FIELD, marks=pytest.mark.soak),
        pytest.param("worker-1", OWN_NOTE, marks=pytest.mark.soak),
    ],
    ids=["logger", "worker", "note"],
)
def test_rows_that_a_node_cannot_read_stay_pending(lab, name, settings):
    live = with_own_settings(lab, name, settings)
    live.send(sensitive_requests(20))
    (fault,) = wait_for(lambda: said(live, "Alarms_Not_Logged"))
    assert name in fault and "same scripts" in fault
    wait_until_equal(lambda: ledger(live), (0, 20))
    assert live.logs.alarms == []


@pytest.mark.parametrize("store", ["", "muster-state"])
@pytest.mark.parametrize("first", sizes("logger-1", "manager"))
def test_the_last_rows_are_logged_once_in_any_order_of_stopping(lab, store, first):
    live = lab("broker", workers=1, proxies=1, script=f'redef Muster::state_dir = "{store}";')
    for total in (20, 40):
        live.send(requests_for([b"/.env"] * 20))
        live.wait_for_alarms(total)
    live.settle()
    for name in dict.fromkeys((first, "logger-1", "manager")):
        live.cluster.stop_node(name)
    home = live.cluster.directory / "logger-1"
    earlier = [row for row in live.logs.rows("muster_incident") if row["alarms"] == "2"]
    (home / "muster_incident.log").unlink()
    for name in ("logger-1", "manager"):
        live.start(name)
    live.cluster.wait_until_connected()
    later = live.finish().rows("muster_incident")
    assert sorted(row["src"] for row in earlier + later) == sorted(remote(n) for n in range(20))


@pytest.mark.parametrize("backend", sizes("zeromq", "broker"))
def test_exemptions_hold_from_the_first_packet_and_outlive_their_file(lab, backend, tmp_path):
    firewall, exemptions = Firewall(tmp_path), tmp_path / "exemptions"
    exemptions.write_text(f"{remote(0)} - - env-file -\n")
    script = f"""{firewall.script}
        redef Muster::exemption_files += {{ "{exemptions}" }};
        redef Muster::state_dir = "muster-state";
    """
    live = lab(backend, workers=1, proxies=1, script=script, absent=["manager"])
    live.wait_for_capture()
    live.send(requests_for([b"/.env"] * 2))
    wait_for(lambda: len(live.logs.rows("http")) == 2)
    live.start("manager")
    live.wait_for_alarms(1)
    live.stop("manager")
    exemptions.unlink()
    live.start("manager")
    live.cluster.wait_until_connected()
    wait_for(lambda: any("does not exist" in text for text in live.logs.complaints))
    live.settle()
    live.send(requests_for([b"/.env"] * 2))
    live.wait_for_alarms(2)
    live.settle()
    assert [alarm["src"] for alarm in live.logs.alarms] == [remote(1)] * 2
    assert firewall.blocked == {f"{remote(1)}/32"}


RESOLVER = """
import socket
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
    server.bind(("127.0.0.1", 53))
    print("ready", flush=True)
    for _ in range(1000):
        print(server.recv(512), flush=True)
"""


def test_a_mail_looks_no_attacker_up(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("ZEEK_DNS_RESOLVER", "127.0.0.1")
    mails, queries = tmp_path / "mails", tmp_path / "queries"
    settings = f"""
        @load policy/frameworks/notice/extend-email/hostnames
        redef Notice::mail_dest = "soc@example.com";
        redef Notice::sendmail = "cat >>{mails}; true";
        redef enum Notice::Type += {{ Other }};
        redef Notice::alarmed_types += {{ Other }};
        event Muster::incident_logged(info: Muster::IncidentInfo)
            {{ if ( info$served > 0 ) NOTICE([$note=Other, $src=203.0.113.9, $msg="other"]); }}
    """
    live = with_own_settings(
        lab, "manager", settings + "redef Muster::incident_update_interval = 1sec;"
    )
    with Child([*live.network.prefix, sys.executable, "-c", RESOLVER], queries):
        wait_for(lambda: lines_in(queries))
        live.send(requests_for([b"/.env"], 200))
        wait_for(
            lambda: "113" in queries.read_text() and "answered 200" in "".join(lines_in(mails))
        )
        assert "198" not in queries.read_text()
