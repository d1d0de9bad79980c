"""A live cluster knows nothing of replays, and one that strays in does it no harm."""

from support import SCRIPTS
from support.live import Firewall, lines_in, start_with, wait_until_equal
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.traffic.synth import Trace


def request_from(source):
    trace = Trace()
    trace.fetch(0, source, SERVER, [b"/.env"])
    return trace


def test_a_worker_that_once_read_a_file_stops_neither_blocks_nor_expiry(lab, tmp_path):
    firewall = Firewall(tmp_path)
    script = firewall.script + "redef Muster::incident_idle_timeout = 2sec;"
    live = lab("broker", workers=1, proxies=1, script=script, absent=["worker-1"])
    old = with_heartbeat(request_from(remote(0)), range(10)).write(tmp_path / "old.pcap")
    start_with(live, "worker-1", "-r", old)
    live.wait_for_alarms(1)
    live.kill("worker-1")
    live.start("worker-1")
    live.wait_for_capture()
    live.send(request_from(REMOTE))
    live.wait_for_alarms(2)

    def outcome():
        idle = {row["src"] for row in live.logs.closed if row["reason"] == "idle"}
        return {"blocked": firewall.blocked, "closed": idle}

    wait_until_equal(outcome, {"blocked": {f"{REMOTE}/32"}, "closed": {remote(0), REMOTE}})


def test_no_live_node_loads_replay_code(lab):
    """Each node keeps its own list: Broker drops the loaded_scripts.log rows of most."""
    script = f"""
        @load {SCRIPTS}/respond
        global loaded = open("loaded.txt");
        event zeek_script_loaded(path: string, level: count) {{ print loaded, path; }}
        event zeek_done()
            {{
            for ( name, id in global_ids() )
                if ( starts_with(name, "Muster::") && /replay/i in name + id$type_name )
                    print loaded, "name " + name;
            }}
    """
    live = lab("broker", workers=1, proxies=1, script=script)
    live.cluster.stop()
    for name in live.cluster.nodes:
        lines = lines_in(live.cluster.directory / name / "loaded.txt")
        assert f"{SCRIPTS}/__load__.zeek" in lines
        assert [line for line in lines if line.startswith((f"{SCRIPTS}/replay/", "name "))] == []
