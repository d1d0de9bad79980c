"""The ingest pipeline and the index template, against the logs of a real run."""

import json
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support import PROJECT, SCRIPTS, wait_for
from support.incident_logs import HOSTILE_SOURCE, SCANNER, write_logs
from support.traffic import REMOTE
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child

PIPELINE, TEMPLATE = (PROJECT / f"monitoring/ecs/{name}.json" for name in ("pipeline", "template"))
FIELDS = json.loads(TEMPLATE.read_text())["template"]["mappings"]["properties"]

# The Zeek types that each field type can hold.
HOLDS = {
    "date": "time",
    "ip": "addr",
    "ip_range": "subnet",
    "long": "count port",
    **dict.fromkeys(("keyword", "wildcard", "text"), "string Notice::Type vector"),
}


def test_every_logged_column_goes_to_a_field_of_its_type():
    steps = json.loads(PIPELINE.read_text())["processors"]
    moves = {s["rename"]["field"]: s["rename"]["target_field"] for s in steps if "rename" in s}
    text = "".join(path.read_text() for path in SCRIPTS.rglob("main.zeek"))
    columns = set(re.findall(r"(\w+): ([\w:]+)[^;\n]*&log", text))
    assert {("uri", "string"), ("prefix", "subnet"), ("raised", "count")} <= columns
    for name, kind in columns:
        field = moves.get(f"muster.{name}", f"muster.{name}")
        assert kind in HOLDS[FIELDS[field]["type"]].split(), name


@pytest.fixture
def opensearch(namespaces, need, tmp_path):
    """Asks a fresh server, which runs as nobody since it refuses to run as root."""
    need("opensearch", "curl")
    installed = Path(shutil.which("opensearch")).resolve().parents[1]
    # A conda package cannot hold this empty folder, and the server may not make it.
    (installed / "plugins").mkdir(exist_ok=True)
    with Namespace(tmp_path) as network, TemporaryDirectory() as scratch:
        home = Path(scratch)
        shutil.copytree(installed / "config", home / "config")
        options = home / "config/jvm.options"
        options.write_text(options.read_text().replace("logs/", f"{home}/"))
        for path in (home, *home.rglob("*")):
            shutil.chown(path, 65534)
        settings = {
            "discovery.type": "single-node",
            "path.data": home / "data",
            "path.logs": home / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        command = [*network.prefix, "setpriv", "--reuid=65534", "--pdeathsig=keep", "opensearch"]
        command += [f"-E{name}={value}" for name, value in settings.items()]

        def ask(method, path, body=""):
            flags = ("-s", "--noproxy", "*", "-H", "Content-Type: application/json", "-X", method)
            url = f"http://127.0.0.1:9200/{path}"
            answer = json.loads(network.run("curl", *flags, "--data-binary", "@-", url, feed=body))
            assert "error" not in answer and not answer.get("errors"), answer
            return answer

        env = {"OPENSEARCH_PATH_CONF": str(home / "config")}
        with Child(command, home / "output.txt", env) as server:
            wait_for(lambda: "] started" in server.output.read_text() or not server.running, 300)
            assert server.running, server.output.read_text()
            yield ask


@pytest.mark.soak
def test_opensearch_indexes_every_row_once_and_finds_it_by_ecs_names(opensearch, zeek, tmp_path):
    def index(name, lines):
        documents = (json.dumps({"message": line}) for line in lines)
        opensearch(
            "POST", f"{name}/_bulk?refresh", "".join(f'{{"index":{{}}}}\n{d}\n' for d in documents)
        )

    def search(query, name="muster-test"):
        body = json.dumps({"size": 100, "query": {"query_string": {"query": query}}})
        return [
            hit["_source"] for hit in opensearch("POST", f"{name}/_search", body)["hits"]["hits"]
        ]

    opensearch("PUT", "_ingest/pipeline/muster", PIPELINE.read_text())
    opensearch("PUT", "_index_template/muster", TEMPLATE.read_text())
    _, logs = write_logs(zeek, tmp_path)
    rows = {path.stem: path.read_text().splitlines() for path in logs.glob("muster_*.log")}
    assert set(rows) == {"muster_alarm", "muster_incident", "muster_ledger", "muster_block"}
    for lines in (*rows.values(), rows["muster_alarm"], rows["muster_incident"]):
        index("muster-test", lines)

    assert search("event.kind:pipeline_error") == []
    for log, lines in rows.items():
        assert len(search(f"event.dataset:zeek.{log}")) == len(lines)
    mapped = opensearch("GET", "muster-test/_mapping/field/*")["muster-test"]["mappings"]
    assert {name for name in mapped if not name.startswith("_")} == set(FIELDS)

    (served,) = search("http.response.status_code:[200 TO 299] AND destination.ip:192.0.2.0\\/24")
    assert served["@timestamp"] == "2023-11-14T22:13:25.001Z"
    assert served["source"] == {"ip": REMOTE}
    assert served["url"] == {"domain": "www.example.com", "original": "/.git/config"}
    assert served["rule"] == {"category": "Muster::Sensitive_URL", "name": "git-directory"}
    assert (served["event"]["kind"], served["event"]["severity"]) == ("alert", 3)
    assert served["related"]["ip"] == [REMOTE, "192.0.2.81"]
    related = search(f'muster.incident:"{served["muster"]["incident"]}"')
    assert {each["event"]["kind"] for each in related} == {"alert", "state", "event"}
    assert search(f'muster.prefix:"{REMOTE}"')
    assert search(f"source.ip:{SCANNER} AND muster.probes:>=40 AND event.end:>=2023-11-14T22\\:16")
    hostile = search(f"source.ip:{HOSTILE_SOURCE} AND event.kind:alert")
    logged = [row for row in map(json.loads, rows["muster_alarm"]) if row["src"] == HOSTILE_SOURCE]
    assert sorted(d["url"]["original"] for d in hostile) == sorted(row["uri"] for row in logged)

    row = json.loads(rows["muster_alarm"][0])
    row.update(host="a.example:8080", proxy="192.0.2.1", community_id="1:x", technique="T1595.002")
    times = ("2023-11-14T22:13:20.000000Z", 1700000000000, 1700000000)
    others = [json.dumps({**row, "id": str(ts), "ts": ts}) for ts in times]
    index("muster-other", [*others, "1700000000\tTSV", '{"ts": 1}'])
    query = """@timestamp:"2023-11-14T22:13:20Z" AND url.domain:a.example AND related.ip:192.0.2.1
        AND network.community_id:"1:x" AND threat.technique.id:T1595
        AND threat.technique.subtechnique.id:T1595.002"""
    assert len(search(query, "muster-other")) == len(times)
    assert len(search("event.kind:pipeline_error", "muster-other")) == 2
