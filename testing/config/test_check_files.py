"""zeek-muster check --files-only, and --fix."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import PROJECT, assert_one_line, muster, shared_files
from zeek_muster.config.check import Files, mend, review

TEMPLATE = (PROJECT / "node.cfg").read_text()
SECOND = "[worker-2]\ntype=worker\nhost=localhost\ninterface=eth0\n"
AF_PACKET = TEMPLATE.replace("=pf_ring", "=af_packet")


def written(directory, nodes=TEMPLATE, networks="192.0.2.0/24\n", settings=""):
    files = Files(*(directory / f"{name}.cfg" for name in ("node", "networks", "zeekctl")))
    for path, text in zip(vars(files).values(), (nodes, networks, settings)):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return files


def errors(files):
    return [each for each in review(files, files.read(), True).findings if not each.advice]


def edited(old, new):
    assert old in TEMPLATE
    return {"nodes": TEMPLATE.replace(old, new)}


MENDABLE = {
    "node.cfg:34: error: [worker-1] zeekctl ignores the key 'lb_proc'": edited("procs", "proc"),
    "node.cfg:32: error: a comment after a value": edited("eth0", "eth0  # the tap"),
    "node.cfg:1: error: zeekctl cannot read a byte order mark": {"nodes": "\ufeff" + TEMPLATE},
    "node.cfg:1: error: zeekctl cannot read a byte": {"nodes": TEMPLATE.encode("utf-16")},
    "type is 'Manager'; write type=manager": edited("=manager", "=Manager"),
    "node.cfg:33: error: an indented line": edited("lb_method", "  lb_method"),
    "node.cfg:32: error: [worker-1] quotes become": edited("eth0", '"eth0"'),
    "as in 4,5,6,7": edited("4,5,6,7", "4-7"),
    "already set on line 32": edited("interface=eth0\n", "interface=eth0\n" * 2),
    "adds af_packet:: itself": {"nodes": AF_PACKET.replace("eth0", "af_packet::eth0")},
    "zeekctl.cfg:1: error: PFRINGClusterType is '2tuple'": {"settings": "PFRINGClusterType=2tuple"},
    "write PFRINGClusterType": {"settings": "PFRINGClusterTyp = 2-tuple"},
    "refuses quotes": {"settings": 'MailTo = "soc@example.com"\r\n'},
    "write 2001:db8::/32": {"networks": "[2001:db8::]/32 campus\n"},
    "'afpacket::eth0'; write interface=af_packet::eth0": edited("=eth0", "=afpacket::eth0"),
    "'af_packet:eth0'; write interface=af_packet::eth0": edited("=eth0", "=af_packet:eth0"),
    "write interface=pf_ring::eth0": edited("=eth0", "=PFRING::eth0"),
    "write interface=zc:eth0": edited("=eth0", "=zc::eth0"),
    "itself; write interface=eth0": {"nodes": AF_PACKET.replace("=eth0", "=afpacket:eth0")},
    "write lb_interfaces=a,pcap::b,c,d": edited(
        "=pf_ring", "=interfaces\nlb_interfaces=a,pcap:b,c,d"
    ),
    "write af_packet::": {"settings": "lb_custom.InterfacePrefix = af-packet::"},
    "write af_packet_buffer_size=134217728": {"nodes": AF_PACKET + "af_packet_buffer_size=128MB"},
    "write 192.0.2.7/32": {"networks": "192.0.2.7\n"},
}
DUPLICATING = {
    "PF_RING cluster holds 64": edited("4\npin_cpus=4,5,6,7", "65"),
    "zeekctl.cfg:1: error: [worker-1] PF_RING ignores cluster id 255": {
        "settings": "PFRINGClusterID = 255"
    },
    "PFRINGClusterID = 0 turns": {"settings": "PFRINGClusterID = 0"},
    "PFRINGClusterType = round-robin turns": {"settings": "PFRINGClusterType = round-robin"},
    "[worker-2] shares eth0 with [worker-1]": {"nodes": TEMPLATE + SECOND},
    "zeekctl.cfg:2: error: PFRINGClusterID = 0": {
        **edited("=eth0", "=pf_ring::eth0"),
        "settings": "\nPFRINGClusterID = 0",
    },
    "node.cfg:36: error: [worker-1] PCAP_NO_PF_RING": {
        "nodes": TEMPLATE + "env_vars=PCAP_NO_PF_RING=0"
    },
    "zeekctl.cfg:1: error: [worker-1] PCAP_NO_PF_RING": {"settings": "Env_Vars=PCAP_NO_PF_RING="},
    "nothing balances eth0": edited("=pf_ring", "=custom"),
    "turn fanout on": {"nodes": AF_PACKET + "af_packet_enable_fanout=F\n"},
    "ignores cluster id 255": {
        "nodes": TEMPLATE + SECOND.replace("eth0", "eth1") + "lb_method=pf_ring\nlb_procs=2\n",
        "settings": "PFRINGClusterID = 254",
    },
}
OTHERS = {
    "4 workers share 2 pins": edited("4,5,6,7", "4,5"),
    "is in bytes, and 128": {"nodes": AF_PACKET + "af_packet_buffer_size=128"},
    "PcapSnaplen is -1": {"settings": "PcapSnaplen = -1"},
    "CPU 5 is also a pin": edited("4,5,6,7", "4,5,5,7"),
    "has no interface": edited("interface=eth0\n", ""),
    "fanout id 23 is also on eth0": {
        "nodes": AF_PACKET + SECOND.replace("eth0", "eth1") + "lb_method=af_packet\nlb_procs=2\n"
    },
    "shares the queues of zc:eth0": {
        "nodes": (TEMPLATE + SECOND + "lb_method=pf_ring\nlb_procs=2\n").replace(
            "=eth0", "=zc:eth0"
        )
    },
    "127.0.1.1": edited("localhost\ninterface", "127.0.1.1\ninterface"),
    "cannot reach a manager on localhost": edited("localhost\ninterface", "192.0.2.9\ninterface"),
    "networks.cfg:2: error: '192.0.2.0/33' is not a prefix": {"networks": "\n192.0.2.0/33\n"},
    "was not expanded": {"networks": "${HOME_NET}\n"},
    "node.cfg:30: error: this line is not UTF-8": {
        "nodes": TEMPLATE.replace("type=worker", "# Büro\ntype=worker").encode("latin-1")
    },
    "is not shared out": edited(
        "lb_method=pf_ring\nlb_procs=4", "env_vars=MUSTER_ERSPAN_SHARE=1/2"
    ),
}
FAULTS = {**MENDABLE, **DUPLICATING, **OTHERS}


@pytest.mark.parametrize("words", FAULTS)
def test_each_fault_is_named(tmp_path, words):
    found = [each for each in errors(written(tmp_path, **FAULTS[words])) if words in str(each)]
    assert [each.duplicates for each in found] == [words in DUPLICATING]


@pytest.mark.parametrize("words", MENDABLE)
def test_fix_mends_and_keeps_a_backup(tmp_path, words):
    files = written(tmp_path, **MENDABLE[words])
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    _, (backup,) = mend(files)
    assert backup.read_bytes() == before[backup.stem]
    assert errors(files) == []
    assert mend(files) == ([], [])


def test_fix_keeps_comments_line_ends_and_mode(tmp_path):
    files = written(tmp_path, TEMPLATE.replace("eth0", "eth0 # tap").replace("\n", "\r\n"))
    files.nodes.chmod(0o640)
    assert muster("check", "--files-only", "--fix", tmp_path).returncode == 0
    mended = TEMPLATE.replace("interface=eth0", "# tap\ninterface=eth0").replace("\n", "\r\n")
    assert files.nodes.read_bytes() == mended.encode()
    assert files.nodes.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("interface", ["eth0:1", "dpdk:0", "netmap::eth0", "pcap::eth0"])
def test_rare_interfaces_pass(tmp_path, interface):
    assert errors(written(tmp_path, **edited("=eth0", f"={interface}"))) == []


@pytest.mark.parametrize(
    ("nodes", "is_twice"),
    [
        (AF_PACKET.replace("=eth0", "=lo"), True),
        ("[zeek]\ntype=standalone\nhost=localhost\ninterface=af_packet::lo", True),
        ("[zeek]\ntype=standalone\nhost=localhost\ninterface=lo", False),
    ],
)
def test_af_packet_on_loopback_gets_advice(tmp_path, nodes, is_twice):
    files = written(tmp_path, nodes)
    findings = review(files, files.read(), True).findings
    assert [(f.advice, "on lo twice" in f.message) for f in findings] == [(True, True)] * is_twice


def test_advice_alone_passes_and_an_error_fails(tmp_path):
    written(tmp_path, networks="# nothing yet\n")
    done = muster("check", "--files-only", tmp_path)
    assert done.returncode == 0 and done.stdout.startswith("networks.cfg:1: advice:")
    written(tmp_path, TEMPLATE + SECOND)
    done = muster("check", "--files-only", "--json", tmp_path)
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["line"], finding["duplicates"]) == (1, 39, True)


def test_what_cannot_be_checked_is_one_line(tmp_path):
    assert_one_line(muster("check", tmp_path), 2, "node.cfg")
    written(tmp_path, "#\n" * 30_000)
    assert_one_line(muster("check", tmp_path), 2, "20,000 lines")


@pytest.mark.parametrize("name", shared_files("configs/*/*"))
def test_public_files(shared, tmp_path, name):
    files = written(tmp_path)
    shutil.copy(shared / name, files.nodes if "/node/" in name else files.networks)
    # zeekctl's own test file has values that Zeek cannot parse, such as a bare CHECKSUM_OFF.
    faulty = ("duplicate-key", "inline-comments", "zeekctl-af_packet")
    assert bool(errors(files)) == any(words in name for words in faulty)


KEYS = [
    "type",
    "host",
    "interface",
    "lb_method",
    "lb_procs",
    "lb_interfaces",
    "pin_cpus",
    "env_vars",
    "Type",
    "zone_id",
    "x",
]
VALUES = [
    *[
        "worker",
        "manager",
        "proxy",
        "standalone",
        "logger",
        "Worker",
        "localhost",
        "127.0.0.1",
        "::1",
        "eth0",
        "pf_ring",
    ],
    *[
        "interfaces",
        "af_packet",
        "custom",
        "0",
        "1",
        "2",
        "-1",
        "1,2",
        "a,b",
        "1_0",
        "A=1",
        "A",
        "%",
        "%%",
        "%(host)s",
        "%(x)s",
        "a..b",
    ],
    *("", "worker # x", "2 ;x", "\u0663", "192.0.2.9", "name.invalid", "\x0c", "\x85"),
]
LINES = st.one_of(
    st.builds(
        "{}{}{}{}".format,
        st.sampled_from(["", "", "", " ", "\t"]),
        st.sampled_from(KEYS),
        st.sampled_from(["=", " = ", ":", " "]),
        st.sampled_from(VALUES),
    ),
    st.sampled_from(
        ["[DEFAULT]", "[worker-1-2]", "[Manager]", "[manager]", " [x]", "[]", "[y", ""]
    ),
    st.text(max_size=6),
)


@settings(max_examples=1500)
@given(st.lists(st.tuples(st.integers(8, 40), st.integers(0, 1), LINES), min_size=1, max_size=3))
def test_nothing_passes_that_zeekctl_refuses(zeekctl_verdict, tmp_path_factory, edits):
    lines = TEMPLATE.splitlines()
    for at, removed, line in edits:
        lines[at : at + removed] = [line]
    files = written(tmp_path_factory.getbasetemp(), "\n".join(lines))
    assert errors(files) or not zeekctl_verdict(files.nodes).startswith("refused")


@settings(max_examples=300)
@given(*[st.binary(max_size=60) | st.lists(LINES, max_size=8).map("\n".join)] * 3)
def test_no_input_gives_a_traceback(tmp_path_factory, nodes, networks, options):
    files = written(tmp_path_factory.mktemp("any"), nodes, networks, options)
    assert all(str(each).isprintable() for each in errors(files))
    mend(files)
    assert not any(each.mended is not None for each in errors(files))


@pytest.mark.parametrize("names", ["af_packet::eth0,af_packet::eth1", "af_packet::eth0 eth1"])
def test_an_interface_is_one_packet_source(tmp_path, names):
    nodes = f"[zeek]\ntype=standalone\nhost=localhost\ninterface={names}\n"
    (finding,) = errors(written(tmp_path, nodes))
    assert "is not one interface" in finding.message
