"""Zeek's own detectors, unchanged, get incidents, exemptions and blocks."""

import struct

import pytest

from support import sizes, wait_for
from support.live import Firewall, wait_until_equal
from support.traffic import REMOTE, SERVER
from zeek_muster.traffic.synth import Trace, http_reply, http_request

EXEMPT = "198.51.100.8"
BAD_HOST = "bad.example"

INTEL = f"""
@load frameworks/intel/seen/http-headers
@load frameworks/intel/do_notice
event zeek_init()
    {{
    Intel::insert(Intel::Item($indicator="{BAD_HOST}", $indicator_type=Intel::DOMAIN,
        $meta=Intel::MetaData($source="test", $do_notice=T)));
    }}
"""


@pytest.fixture
def adopting(lab, tmp_path):
    def start(backend, detector, note, workers):
        firewall, exemptions = Firewall(tmp_path), tmp_path / "exemptions"
        exemptions.write_text(f"{EXEMPT}\t-\t-\t-\t-\tOur own tester\n")
        script = f"""
            {detector}
            {firewall.script}
            redef Muster::adopted_notices += {{ {note} }};
            redef Muster::block_notes += {{ {note} }};
            redef Muster::exemption_files += {{ "{exemptions}" }};
            redef Muster::ledger_interval = 1sec;
        """
        live = lab(backend, workers=workers, proxies=1, script=script)
        live.settle()
        return live, firewall

    return start


def exempted(logs):
    return sum(int(row["hits"]) for row in logs.rows("muster_exemption"))


def assert_one_incident_and_block(live, firewall, note):
    wait_until_equal(lambda: firewall.blocked, {f"{REMOTE}/32"})
    logs = live.finish()
    assert firewall.blocked == {f"{REMOTE}/32"}
    (incident,), (notice,) = logs.closed, logs.rows("notice")
    assert {(row["note"], row["src"]) for row in (incident, notice, *logs.alarms)} == {
        (note, REMOTE)
    }
    assert int(incident["alarms"]) == len(logs.ids) == len(set(logs.ids))
    blocks = [row for row in logs.rows("muster_block") if row["action"] == "block"]
    assert [row["incident"] for row in blocks] == [incident["id"]]
    return logs, notice


def test_a_thousand_intel_hits_give_one_notice(adopting, backend):
    live, firewall = adopting(backend, INTEL, "Intel::Notice", workers=4)
    trace = Trace()
    for number, source in enumerate([EXEMPT] * 20 + [REMOTE] * 1000):
        connection = trace.connection(number * 0.01, source, SERVER, 80).open()
        connection.request(http_request(b"/", BAD_HOST)).reply(http_reply(200)).close()
    live.send(trace, 3000)
    wait_until_equal(lambda: len(live.logs.rows("intel")), 1020)
    assert len({row["seen.node"] for row in live.logs.rows("intel")}) == 4
    wait_until_equal(lambda: len(live.logs.ids), 1000)
    logs, notice = assert_one_incident_and_block(live, firewall, "Intel::Notice")
    texts = {(row["msg"], row["sub"]) for row in (notice, *logs.alarms)}
    assert texts == {(f"Intel hit on {BAD_HOST} at HTTP::IN_HOST_HEADER", BAD_HOST)}
    assert {alarm["uid"] for alarm in logs.alarms} == {
        row["uid"] for row in logs.rows("intel") if row["id.orig_h"] == REMOTE
    }
    assert (len(logs.ids), exempted(logs)) == (1000, 20)


def ssh_packet(payload):
    padding = 4 + -(len(payload) + 9) % 8
    return struct.pack("!IB", 1 + len(payload) + padding, padding) + payload + bytes(padding)


def failed_login(trace, at, source):
    """Zeek infers the failure from the sizes of the encrypted packets."""
    offers = [b"curve25519-sha256", b"ssh-ed25519", *[b"aes128-ctr"] * 2, *[b"hmac-sha2-256"] * 2]
    names = b"".join(struct.pack("!I", len(n)) + n for n in [*offers, b"none", b"none", b"", b""])
    key_exchange, new_keys = ssh_packet(b"\x14" + bytes(16) + names + bytes(5)), ssh_packet(b"\x15")
    connection = trace.connection(at, source, SERVER, 22).open()
    for message in (b"SSH-2.0-Test\r\n", key_exchange, new_keys, bytes(44), bytes(60), bytes(60)):
        connection.request(message).reply(message)
    connection.close()


@pytest.mark.parametrize("backend", sizes("broker", "zeromq"))
def test_ssh_password_guessing_becomes_an_incident(adopting, backend):
    detector, note = "@load protocols/ssh/detect-bruteforcing", "SSH::Password_Guessing"
    # SumStats would look once, too early, and then not for a minute.
    detector += "\nredef SumStats::cluster_request_global_view_percent = 1.0;"
    detector += "\nredef Muster::detect_logins = F;"
    live, firewall = adopting(backend, detector, note, workers=2)
    trace = Trace()
    for number in range(80):
        for source in (EXEMPT, REMOTE):
            failed_login(trace, number * 0.01, source)
    live.send(trace, 1500)
    wait_until_equal(lambda: [row["auth_success"] for row in live.logs.rows("ssh")], ["F"] * 160)
    wait_for(lambda: live.logs.alarms and exempted(live.logs))
    logs, notice = assert_one_incident_and_block(live, firewall, note)
    for row in (notice, *logs.alarms):
        assert row["msg"].startswith(f"{REMOTE} appears to be guessing SSH passwords")
        assert SERVER in row["sub"]
