"""Whom the response script would block. Reading a file is always a dry run."""

from support import SCRIPTS
from support.costs import with_statements
from support.logs import clustered, standalone, would_block
from support.traffic import SERVER, port_scans, remote, requests_for, with_heartbeat
from zeek_muster.traffic.synth import Trace, http_request

RESPOND = f'@load {SCRIPTS}/respond\nredef Muster::block_command = "touch ran #";\n'
RESPOND += 'redef Muster::unblock_command = "true";\n'


def decisions(logs):
    assert not (logs.directories[0] / "ran").exists()
    rows = [row for row in logs.rows("muster_block") if row["action"] != "end"]
    return [(row["prefix"], row["reason"]) for row in rows]


def test_protected_and_forgeable_sources_are_not_blocked(zeek, tmp_path):
    trace = port_scans(1, range(1, 40))
    trace.connection(0, remote(1), SERVER, 80).open().request(http_request(b"/.env")).close()
    for at, client in enumerate(("192.0.2.5", remote(2), remote(2), remote(3)), 1):
        trace.fetch(at, client, SERVER, [b"/.env"])
    trace.fetch(5, "2001:db8:1::7", "2001:db8::80", [b"/.env"])
    trace.fetch(6, "2001:db8:9::7", "2001:db8::80", [b"/.env"])
    script = f"redef Muster::never_block += {{ {remote(2)}/32, [2001:db8:9::53]/128 }};"
    assert decisions(standalone(zeek, tmp_path, trace, RESPOND + script)) == [
        ("192.0.2.5/32", "local"),
        (f"{remote(2)}/32", "never-block"),
        (f"{remote(3)}/32", "block"),
        ("2001:db8:1::/64", "block"),
        (f"{remote(1)}/32", "unconfirmed"),
        ("2001:db8:9::/64", "never-block"),
    ]


def test_scans_block_on_request_and_within_the_rate_limit(zeek, tmp_path):
    script = "redef Muster::block_notes += { Muster::Port_Scan };"
    logs = standalone(zeek, tmp_path, port_scans(15, range(1, 40)), RESPOND + script)
    assert [reason for _, reason in decisions(logs)] == ["block"] * 10 + ["rate-limit"] * 5


def test_an_exemption_protects_from_blocks(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, remote(1), SERVER, [b"/.env"])
    trace.fetch(1, "2001:db8:9::7", "2001:db8::80", [b"/.env"])
    (tmp_path / "exempt").write_text(f"{remote(1)} - - blocks -\n2001:db8:9::53 - - - -")
    script = f'redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};'
    logs = standalone(zeek, tmp_path, trace, RESPOND + script)
    assert decisions(logs) == [(f"{remote(1)}/32", "exempt"), ("2001:db8:9::/64", "exempt")]


def test_nothing_is_blocked_unless_the_script_is_loaded(zeek, tmp_path):
    trace = Trace()
    trace.fetch(0, remote(1), SERVER, [b"/.env"])
    logs = standalone(zeek, tmp_path, trace)
    assert logs.alarms and not logs.rows("muster_block") and not logs.rows("netcontrol")


def test_blocks_grow_to_a_cap_and_are_forgotten(zeek, tmp_path):
    script = """
        redef Muster::block_duration = 1min;
        redef Muster::max_block_duration = 5min;
        redef Muster::block_history_timeout = 1hr;
    """
    trace = with_heartbeat(Trace(), range(0, 8000, 10))
    for at in (1, 601, 1201, 1801, 2401, 7001):
        trace.fetch(at, remote(1), SERVER, [b"/.env"])
    rows = standalone(zeek, tmp_path, trace, RESPOND + script).rows("muster_block")
    lengths = [round(float(r["until"]) - float(r["ts"])) for r in rows if r["reason"] == "block"]
    assert lengths == [60, 120, 240, 300, 300, 60]


def test_reviewing_a_block_costs_the_same_with_many_exemptions(zeek, tmp_path, monkeypatch):
    def statements(lines, seconds):
        (tmp_path / "exempt").write_text("".join(f"{remote(1000 + n)}\n" for n in range(lines)))
        script = f"""
            redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};
            redef Muster::max_blocks_per_minute = 100;
        """
        trace = with_heartbeat(requests_for([b"/.env"] * 50), range(seconds))
        logs, total = with_statements(zeek, tmp_path, monkeypatch, trace, RESPOND + script)
        assert len(decisions(logs)) == 50
        return total

    few, many = (statements(n, 120) - statements(n, 20) for n in (5, 1000))
    assert 0 < many < 1.5 * few


def test_a_test_run_lets_no_plugin_or_writer_of_the_site_act(zeek, tmp_path):
    script = f"""
        event NetControl::init()
            {{ NetControl::activate(NetControl::create_debug(T), 0); }}
        event connection_established(c: connection)
            {{ NetControl::drop_address(c$id$orig_h, 1hr); }}
        event zeek_init()
            {{
            Log::add_filter(Conn::LOG, Log::Filter($name="site", $path="{tmp_path}/site"));
            Log::add_filter(HTTP::LOG, Log::Filter($name="database", $path="{tmp_path}/site-db",
                $writer=Log::WRITER_SQLITE, $config=table(["tablename"] = "http")));
            }}
    """
    logs = clustered(tmp_path, requests_for([b"/.env"]), script, workers=1)
    assert len(logs.alarms) == len(logs.rows("http")) == 1
    assert list(tmp_path.glob("site*")) == []
    assert [row for row in logs.rows("netcontrol") if row["cmd"] == "ADD"] == []


def test_an_exempt_prober_gets_no_incident_and_no_block(zeek, tmp_path):
    (tmp_path / "exempt").write_text(f"{remote(0)} - - Muster::Web_Probing -\n")
    script = f"""
        redef Muster::exemption_files += {{ "{tmp_path}/exempt" }};
        redef Muster::block_notes += {{ Muster::Web_Probing }};
    """
    trace = with_heartbeat(Trace(), range(60))
    for number in range(40):
        trace.fetch(number, remote(0), SERVER, [b"/word%d" % number])
    logs = standalone(zeek, tmp_path, trace, RESPOND + script)
    assert logs.incidents == decisions(logs) == []


def test_only_an_alarm_with_a_listed_note_blocks(zeek, tmp_path):
    script = """
        redef enum Notice::Type += { Mild, Grave };
        redef Muster::block_notes += { Grave };
        event zeek_init() { Muster::register_detector("own", set(Mild, Grave)); }
        event network_time_init()
            {
            Muster::raise(Muster::Alarm($note=Mild, $src=198.51.100.1));
            Muster::raise(Muster::Alarm($note=Grave, $src=198.51.100.1));
            Muster::observe(Muster::Activity($note=Grave, $src=198.51.100.2, $probes=5));
            }
    """
    logs = standalone(zeek, tmp_path, with_heartbeat(Trace(), range(5)), RESPOND + script)
    assert decisions(logs) == [("198.51.100.1/32", "block")]


def test_the_loopback_address_of_ipv6_protects_no_ipv4_host(zeek, tmp_path):
    """Zeek lists it as local by default."""
    (tmp_path / "exemptions").write_text("::1\n")
    script = f"""{RESPOND}
        redef Site::local_nets += {{ [::1]/128 }};
        redef Muster::never_block += {{ [::1]/128 }};
        redef Muster::exemption_files += {{ "{tmp_path}/exemptions" }};
    """
    logs = standalone(zeek, tmp_path, requests_for([b"/.env"]), script)
    assert would_block(logs) == [f"{remote(0)}/32"]
