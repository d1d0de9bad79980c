"""The alert rules and the dashboard's queries, in a real Prometheus that scrapes a live cluster."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support import PROJECT, sizes, wait_for
from support.live import start_with, wait_until_equal
from support.traffic import SERVER, remote, sensitive_requests
from zeek_muster.cluster.process import Child
from zeek_muster.traffic.synth import Trace

MONITORING = PROJECT / "monitoring"
NODES = ("logger-1", "manager", "worker-1", "worker-2")


def test_promtool_accepts_the_files_and_passes_their_tests(need):
    need("promtool")
    for arguments in (
        ("check", "config", MONITORING / "prometheus/prometheus.yml"),
        ("test", "rules", Path(__file__).with_name("alerts_test.yml")),
    ):
        done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tested_and_documented():
    names = re.findall(r"alert: (\w+)", (MONITORING / "prometheus/alerts.yml").read_text())
    assert names
    for path in (Path(__file__).with_name("alerts_test.yml"), PROJECT / "docs/monitoring.md"):
        assert [name for name in names if name not in path.read_text()] == []


class Prometheus:
    def __init__(self, network):
        self._network = network

    def get(self, path, **parameters):
        # Asking ten times a second would cost more than the cluster does.
        time.sleep(0.2)
        url = f"http://127.0.0.1:9090/api/v1/{path}?{urlencode(parameters)}"
        patient = ("--retry", "60", "--retry-delay", "1", "--retry-connrefused")
        answer = json.loads(self._network.run("curl", "-sf", *patient, "--noproxy", "*", url))
        return answer["data"]

    def values(self, query):
        return [float(each["value"][1]) for each in self.get("query", query=query)["result"]]

    def firing(self):
        alerts = (each for each in self.get("alerts")["alerts"] if each["state"] == "firing")
        return {(each["labels"]["alertname"], each["labels"].get("node")) for each in alerts}


@contextmanager
def prometheus_for(live, minute):
    """With the files that users get, in which a minute has become `minute` seconds."""

    def shortened(match):
        return f"{int(match[1]) * {'s': 1 / 60, 'm': 1, 'h': 60}[match[2]] * minute * 1000:.0f}ms"

    home = live.directory / "prometheus"
    home.mkdir()
    for path in (MONITORING / "prometheus").iterdir():
        (home / path.name).write_text(re.sub(r"\b(\d+)([smh])\b", shortened, path.read_text()))
    flags = ("--config.file=prometheus.yml", "--storage.tsdb.path=data")
    command = [*live.network.prefix, "prometheus", *flags, "--web.listen-address=127.0.0.1:9090"]
    with Child(command, home / "output.txt"):
        yield Prometheus(live.network)


def start_with_metrics(lab, backend):
    """As with zeekctl, the manager has the first port, and local.zeek loads misc/stats."""
    script = "@load misc/stats\nredef Muster::max_incidents = 30;"
    live = lab(backend, workers=2, proxies=0, script=script, absent=NODES)
    layout = live.cluster.directory / "cluster-layout.zeek"
    text = layout.read_text()
    for port, name in enumerate(sorted(NODES, key=lambda name: name != "manager"), 9991):
        text = text.replace(f'["{name}"] = [', f'["{name}"] = [$metrics_port={port}/tcp, ')
    layout.write_text(text)
    live.cluster.start()
    live.cluster.wait_until_connected()
    return live


def assert_dashboard_has_data(prometheus):
    dashboard = json.loads((MONITORING / "grafana/dashboard.json").read_text())
    node = dashboard["templating"]["list"][1]
    metric, label = re.fullmatch(r"label_values\((.*), (\w+)\)", node["query"]).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": metric}) == list(NODES)

    def values(panel):
        (target,) = panel["targets"]
        query = re.sub(r"\$__rate_interval|\$__range", "1h", target["expr"])
        query = query.replace("$node", node["allValue"])
        series = prometheus.get("query", query=query)["result"]
        for name in re.findall("{{(.*?)}}", target.get("legendFormat", "")):
            assert all(name in each["metric"] for each in series), panel["title"]
        return [float(each["value"][1]) for each in series]

    panels = {panel["title"]: panel for panel in dashboard["panels"]}
    for title, panel in panels.items():
        wait_until_equal(lambda t=title, p=panel: (t, bool(values(p))), (title, True), 120)
    wait_until_equal(lambda: values(panels["Nodes down"]), [0], 120)
    assert values(panels["Alarms lost"]) == [0]
    assert 0 < values(panels["Open incidents"])[0] <= 30


def browsing(first):
    trace = Trace()
    for number in range(first, first + 300):
        trace.fetch(number * 0.01, remote(number), SERVER, [b"/index.html"], 200)
    return trace


@pytest.mark.parametrize("minute", sizes(4, 60))
def test_each_fault_fires_its_alert_and_no_other(lab, need, minute):
    need("prometheus", "curl")
    live = start_with_metrics(lab, "broker")
    patience = 60 + 5 * minute

    with prometheus_for(live, minute) as prometheus:

        def expect(*alerts):
            wait_until_equal(prometheus.firing, set(alerts), patience)

        wait_until_equal(lambda: prometheus.values("zeek_muster_alarms_pending"), [0] * 4, patience)
        live.send(sensitive_requests(100, clients=100, per_connection=1))
        delivered = 'sum(zeek_muster_alarms_total{state="delivered"})'
        wait_until_equal(lambda: prometheus.values(delivered), [100], patience)
        assert_dashboard_has_data(prometheus)
        expect()

        live.freeze("logger-1")
        live.send(sensitive_requests(100, clients=100, per_connection=1))
        expect(
            ("MusterNodeDown", "logger-1"),
            *(("MusterAlarmsStuck", worker) for worker in NODES[2:]),
        )
        live.thaw("logger-1")
        wait_until_equal(lambda: prometheus.values(delivered), [200], patience)
        live.settle()
        expect()

        live.kill("worker-2")
        expect(("MusterNodeDown", "worker-2"))

        # In a fanout group of its own, it gets every packet, as worker-1 does.
        start_with(live, "worker-2", "-i", "af_packet::tap", "AF_Packet::fanout_id=99")
        live.cluster.wait_until_connected()
        expect()
        live.send(browsing(1000))
        wait_for(prometheus.firing, patience)
        expect(("MusterDuplicateTraffic", "manager"))
