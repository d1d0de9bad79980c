"""Every supported kind of scan, made by a real scanner, gives one notice."""

import json
from subprocess import check_output

import pytest

from support import shared_files, sizes
from support.logs import clustered, standalone
from support.real_hosts import CLIENT6, SERVER6
from support.traffic import REMOTE, SERVER

NMAP = "nmap -n --max-retries 0 --max-rtt-timeout 100ms --initial-rtt-timeout 100ms --min-rate 500"
PORTS = "-Pn -p 100-139"

# The options, the notice, and whether the host drops the probes.
KINDS = {
    "connect": (f"-sT {PORTS} {SERVER}", "Port_Scan", False),
    "null": (f"-sN {PORTS} {SERVER}", "Port_Scan", False),
    "null-filtered": (f"-sN {PORTS} {SERVER}", "Port_Scan", True),
    "fin-filtered": (f"-sF {PORTS} {SERVER}", "Port_Scan", True),
    "udp-filtered": (f"-sU {PORTS} {SERVER}", "Port_Scan", True),
    "fragments": (f"-sS -f {PORTS} {SERVER}", "Port_Scan", False),
    "fin-fragments": (f"-sF -f {PORTS} {SERVER}", "Port_Scan", False),
    "syn-from-53": (f"-sS -g 53 {PORTS} {SERVER}", "Port_Scan", False),
    "fin-from-80": (f"-sF -g 80 {PORTS} {SERVER}", "Port_Scan", False),
    "null-from-80": (f"-sN -g 80 {PORTS} {SERVER}", "Port_Scan", False),
    "ack": (f"-sA {PORTS} {SERVER}", "Port_Scan", False),
    "ack-filtered": (f"-sA {PORTS} {SERVER}", "Port_Scan", True),
    "ack-from-80": (f"-sA -g 80 {PORTS} {SERVER}", "Port_Scan", False),
    "window": (f"-sW {PORTS} {SERVER}", "Port_Scan", False),
    "maimon": (f"-sM {PORTS} {SERVER}", "Port_Scan", False),
    "sctp-init": (f"-sY {PORTS} {SERVER}", "Port_Scan", False),
    "sctp-cookie": (f"-sZ {PORTS} {SERVER}", "Port_Scan", False),
    "protocols": (f"-sO -Pn {SERVER}", "Port_Scan", False),
    "udp-from-53": (f"-sU -g 53 {PORTS} {SERVER}", "Port_Scan", False),
    "udp-from-123": (f"-sU -g 123 --data-length 8 -Pn -p 1100-1399 {SERVER}", "Port_Scan", False),
    "data": (f"-sS --data-length 8 -Pn -p 1100-1399 {SERVER}", "Port_Scan", False),
    "syn-fin": (f"--scanflags SYNFIN {PORTS} {SERVER}", "Port_Scan", False),
    "only-open": ("-sT -Pn -p 80 192.0.2.10-49", "Address_Scan", False),
    "ack-ping": ("-sn -PA80 192.0.2.0/24", "Address_Scan", False),
    "timestamp-ping": ("-sn -PP 192.0.2.10-49", "Address_Scan", False),
    "ack6": (f"-6 -sA {PORTS} {SERVER6}", "Port_Scan", False),
    "sctp6": (f"-6 -sY {PORTS} {SERVER6}", "Port_Scan", False),
    "mixed": ("-sS -Pn -p 1-8 192.0.2.10-17", "Mixed_Scan", False),
    "syn6": (f"-6 -sS {PORTS} {SERVER6}", "Port_Scan", False),
    "connect6": (f"-6 -sT {PORTS} {SERVER6}", "Port_Scan", False),
    "xmas6": (f"-6 -sX {PORTS} {SERVER6}", "Port_Scan", False),
    "null6": (f"-6 -sN {PORTS} {SERVER6}", "Port_Scan", False),
    "udp6": (f"-6 -sU {PORTS} {SERVER6}", "Port_Scan", False),
}
DROP = "table inet t { chain c { type filter hook input priority 0; th dport 100-139 drop; }; }\n"

# Four workers take several seconds a file, so `make test` runs a few and `make soak` all.
ON_FOUR_WORKERS_ALWAYS = {"null-filtered", "fragments", "udp6", "scans/nmap-ping-sweep.pcap"}


# In `make test`, synthetic traces stand in for these.
ONLY_IN_SOAK = {
    *("ack-filtered", "ack-from-80", "window", "sctp-cookie", "udp-from-123", "syn-fin"),
    *("only-open", "ack-ping", "timestamp-ping", "ack6", "sctp6", "maimon", "data"),
    *("protocols", "udp-from-53", "masscan", "zmap"),
}


def on_both(names):
    return [
        pytest.param(name, workers, marks=pytest.mark.soak if slow else ())
        for name in names
        for workers, slow in ((0, name in ONLY_IN_SOAK), (4, name not in ON_FOUR_WORKERS_ALWAYS))
    ]


def read(zeek, tmp_path, pcap, workers):
    return clustered(tmp_path, pcap) if workers else standalone(zeek, tmp_path, pcap)


@pytest.mark.parametrize(("kind", "workers"), on_both(KINDS))
def test_nmap(zeek, hosts, need, tmp_path, kind, workers):
    need("nft")
    options, note, filtered = KINDS[kind]
    if filtered:
        hosts.server.run("nft", "-f", "-", feed=DROP)
    logs = read(zeek, tmp_path, hosts.capture(f"{NMAP} {options}"), workers)
    assert logs.notes == [note]
    assert [alarm["src"] for alarm in logs.alarms] == [CLIENT6 if "6" in kind else REMOTE]


@pytest.mark.parametrize("workers", sizes(0, 4))
def test_a_scanner_is_reported_amid_its_decoys(zeek, hosts, tmp_path, workers):
    decoys = ["198.51.100.21", "203.0.113.22", "198.18.0.9", "198.18.7.9"]
    pcap = hosts.capture(f"{NMAP} -sS -D {','.join(decoys)} {PORTS} {SERVER}")
    logs = read(zeek, tmp_path, pcap, workers)
    assert sorted(notice["src"] for notice in logs.notices()) == sorted([REMOTE, *decoys])


@pytest.mark.parametrize(("tool", "workers"), on_both(["masscan", "zmap"]))
def test_stateless_scanner(zeek, hosts, need, tmp_path, tool, workers):
    need(tool)
    router = json.loads(check_output([*hosts.server.prefix, "ip", "-j", "link", "show", "eth0"]))
    mac = router[0]["address"]
    options = {
        "masscan": f"-p 22 --adapter eth0 --adapter-ip {REMOTE} --router-mac {mac} --wait 0",
        "zmap": f"-p 22 -i eth0 -S {REMOTE} -G {mac} -b /dev/null -C /dev/null -c 1 -T 1 -q",
    }
    # masscan ends only when a packet wakes it after its last probe.
    (tmp_path / "scan").write_text(f"""
        timeout -s KILL 60 {tool} {options[tool]} --rate 500 192.0.2.64/26 &
        while kill -0 $!; do echo >/dev/udp/192.0.2.1/33434; sleep 0.2; done
        wait $!
    """)
    logs = read(zeek, tmp_path, hosts.capture(f"bash {tmp_path}/scan"), workers)
    assert [(alarm["src"], alarm["note"]) for alarm in logs.alarms] == [
        (REMOTE, "Muster::Address_Scan")
    ]


@pytest.mark.parametrize(("name", "workers"), on_both(shared_files("scans/*")))
def test_public_scan(zeek, shared, tmp_path, name, workers):
    logs = read(zeek, tmp_path, shared / name, workers)
    assert logs.notes == ["Address_Scan" if "sweep" in name else "Port_Scan"]
    assert len(logs.alarms) == 1
