"""zeek-muster try on logs of connections, against Zeek on the packets that they came from."""

import gzip
import json
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from datetime import datetime, timezone

import pytest

from support import SHARED, assert_one_line, muster, shared_files
from support.logs import Logs, standalone
from support.scans import HOSTS, run_out, segment, visit
from support.traffic import REMOTE, SERVER
from zeek_muster.capture import build
from zeek_muster.capture.packet import write_pcap
from zeek_muster.traffic.synth import EPOCH, Trace, packed
from zeek_muster.tuning.flow_timeline import FlowTimeline
from zeek_muster.tuning.log_file import LogFile

ALSO_JSON = """event zeek_init() { Log::add_filter(Conn::LOG,
    Log::Filter($name="json", $path="json", $config=table(["use_json"] = "T"))); }"""


def tried(*arguments, **options):
    done = muster("try", "--json", "--no-site", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def conn_log_of(zeek, pcap, directory):
    directory.mkdir()
    subprocess.run([zeek.binary, "-r", pcap], cwd=directory, check=True, capture_output=True)
    return directory / "conn.log"


SIZES = "orig_pkts", "resp_pkts", "orig_bytes", "resp_bytes"


def assert_logged_alike(zeek, pcap, directory, sizes=SIZES):
    """Zeek logs the packets that are made of a conn.log as it logged the real ones."""
    first = conn_log_of(zeek, pcap, directory / "real")
    with closing(sqlite3.connect("")) as database, (directory / "made.pcap").open("wb") as stream:
        flows = FlowTimeline(database)
        for _, flow in LogFile(first).entries(lambda _: None):
            flows.add(flow)
        write_pcap(stream, flows.packets())
    second = conn_log_of(zeek, directory / "made.pcap", directory / "made")
    columns = "ts id.orig_h id.orig_p id.resp_h id.resp_p proto conn_state history".split()
    columns += sizes

    def logged(row):
        """An X in the history is an analyzer's remark on a payload, which no log holds."""
        return tuple({**row, "history": row["history"].replace("X", "")}[name] for name in columns)

    real, made = (Counter(map(logged, Logs(log.parent).rows("conn"))) for log in (first, second))
    assert real and made == real


def test_each_kind_of_connection_is_logged_alike(zeek, tmp_path):
    trace = Trace()
    for number, (client, server) in enumerate([(REMOTE, SERVER), ("2001:db8:1::7", "2001:db8::8")]):
        at, ends = number * 10, (packed(client), packed(server))
        for port, outcome in enumerate(("silent", "refused", "half-open", "connected"), 1):
            trace.probe(at, client, server, port, outcome)
        for retry in range(3):
            segment(trace, at + retry, client, server, (40000, 5), build.SYN)
        trace.connection(at, client, server, 6).open().client(build.RST)
        trace.connection(at, client, server, 7).open().request(b"hello").wait(200).close()
        for port, flags in enumerate((0, build.ACK, build.FIN | build.ACK, build.SYN | build.FIN)):
            segment(trace, at, client, server, (40000, 10 + port), flags)
            segment(trace, at, client, server, (40000, 20 + port), flags, refused=True)
        segment(trace, at, client, server, (443, 40001), build.SYN | build.ACK, refused=True)
        trace.datagram(at, client, server, (40000, 1), b"")
        trace.datagram(at, client, server, (40000, 2), b"question")
        trace.datagram(at + 3, server, client, (2, 40000), b"answer")
        trace.datagram(at, client, server, (123, 40002), bytes(48))
        trace.ping(at, client, server, answered=bool(number))
        icmp, unreachable = (58, 1) if number else (1, 3)
        trace.add(at, *ends, icmp, build.icmp_message(*ends, icmp, unreachable, bytes(60)))
        trace.add(at, *ends, 253, bytes(20))
    assert_logged_alike(zeek, trace.write(tmp_path / "trace.pcap"), tmp_path)


@pytest.mark.parametrize("name", shared_files("scans/nmap-[psu]*.pcap"))
def test_nmaps_scans_are_logged_alike(zeek, shared, tmp_path, name):
    # nmap's datagrams differ in size within one flow, of which conn.log has only the sum.
    sizes = ["resp_pkts"] if "udp" in name else SIZES
    assert_logged_alike(zeek, SHARED / name, tmp_path, sizes)


def findings(alarms):
    return Counter((alarm["src"], alarm["note"], alarm["rule"]) for alarm in alarms)


def test_a_conn_log_gives_the_alarms_of_its_packets(zeek, tmp_path):
    trace = Trace()
    for number in range(40):
        trace.probe(number, REMOTE, SERVER, 1 + number, "refused")
        trace.probe(number, "198.51.100.8", HOSTS[number], 22, "half-open")
        trace.datagram(number, "198.51.100.9", HOSTS[number], (40000, 161))
        trace.ping(number, "198.51.100.10", HOSTS[number])
        # These two are answered.
        visit(trace, number, "198.51.100.11", HOSTS[number])
        trace.datagram(number, "198.51.100.12", HOSTS[number], (40000, 623))
        trace.datagram(number + 0.1, HOSTS[number], "198.51.100.12", (623, 40000))
    logs = standalone(zeek, tmp_path, run_out(trace, 40), ALSO_JSON)
    assert len(logs.alarms) == 4
    (directory,) = logs.directories
    (tmp_path / "conn.log.gz").write_bytes(gzip.compress((directory / "conn.log").read_bytes()))

    result = tried(tmp_path / "conn.log.gz", "--local", "192.0.2.0/24")
    assert findings(result["alarms"]) == findings(logs.alarms)
    assert (result["requests"], result["connections"]) == (0, len(logs.rows("conn")))
    assert result["notices"] == Counter(row["note"] for row in logs.notices())
    assert {(alarm["side"], alarm["probes"]) for alarm in result["alarms"]} == {("remote", 40)}
    assert sum(total["sources"] for total in result["scans"]) == 4 and result["rules"] == []

    # Backwards, and with only the log to say what is local.
    backwards = reversed((directory / "json.log").read_text().splitlines(keepends=True))
    assert tried("-", input="".join(backwards))["alarms"] == result["alarms"]


def blocked(source, ports, out=""):
    return "".join(
        f"{datetime.fromtimestamp(EPOCH + port, timezone.utc).isoformat()} gw kernel: IN=eth0"
        f" OUT={out} SRC={source} DST={SERVER} LEN=40 PROTO=TCP SPT=40000 DPT={port} SYN URGP=0\n"
        for port in ports
    )


def test_a_firewalls_log_beside_an_access_log_with_new_exemptions(zeek, tmp_path):
    packets = blocked(REMOTE, range(1, 31)) + blocked("198.51.100.8", range(101, 131))
    (tmp_path / "kern.log").write_text(packets + blocked("198.51.100.9", range(201, 204)))
    request = f'{REMOTE} - - [10/Oct/2025:12:00:00 +0000] "GET /.env HTTP/1.1" 404 5\n'
    (tmp_path / "access.log").write_text(request)
    (tmp_path / "exempt").write_text("198.51.100.8\n")
    arguments = "--no-site", "kern.log", "access.log", "--new-exemptions", "exempt"
    done = muster("try", *arguments, cwd=tmp_path)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[:5] == [
        "The new files add 0 alarms.",
        "",
        "The new files remove 1 alarm.",
        "scan rule side alarms sources example",
        "Port_Scan pairs remote 1 1 198.51.100.8",
    ], done.stderr
    assert "3 alarms from 2 sources in 1 request and 63 connections" in lines


def test_the_local_networks_must_be_known(zeek, tmp_path):
    (tmp_path / "kern.log").write_text(blocked(REMOTE, range(1, 31), out="eth1"))
    assert_one_line(muster("try", "--no-site", tmp_path / "kern.log"), 2, "kern.log", "--local")

    # A site may try Muster before it loads it.
    (tmp_path / "zeekctl.cfg").write_text(
        f"SitePolicyPath = {tmp_path}\nPrivateAddressSpaceIsLocal = 0\n"
    )
    (tmp_path / "local.zeek").touch()
    (tmp_path / "networks.cfg").write_text("192.0.2.0/24\n")
    done = muster("try", "--site", tmp_path, "--all", tmp_path / "kern.log")
    assert done.stdout.splitlines()[1].split()[1:] == (
        f"{REMOTE} remote Port_Scan pairs 30 1 30".split()
    ), done.stderr
