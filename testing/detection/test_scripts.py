import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import SCRIPTS, TRACES
from support.logs import standalone
from zeek_muster.cluster.layout import layout_script, standard_nodes


def is_about_a_capture(warning):
    """Zeek says this of whatever a lambda or a `when` captures, in its own scripts too."""
    found = re.search(r"in (\S+), line.*without definition \(.*::(\w+)\)", warning)
    capture = found and rf"(function|when) ?\[[^]]*\b{found[2]}\b|when[^;]*local {found[2]} "
    return bool(capture and re.search(capture, Path(found[1]).read_text()))


@pytest.mark.parametrize(
    ("node", "loggers"),
    [("", 1), ("logger-1", 1), ("manager", 1), ("manager", 0), ("proxy-1", 1), ("worker-1", 1)],
)
def test_every_role_loads_without_a_warning(zeek, tmp_path, node, loggers):
    (tmp_path / "cluster-layout.zeek").write_text(layout_script(standard_nodes(1, 1, loggers)))
    environment = {**os.environ, "CLUSTER_NODE": node, "ZEEKPATH": f".:{zeek.search_path}"}
    environment.pop("ZEEK_ZAM", None)
    command = [zeek.binary, "-b", "-a", "-u", SCRIPTS, SCRIPTS / "respond"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ours = [line for line in done.stderr.splitlines() if str(SCRIPTS) in line]
    assert [line for line in ours if not is_about_a_capture(line)] == []


def test_zam_compiles_it(zeek, tmp_path, monkeypatch):
    monkeypatch.setenv("ZEEK_ZAM", "1")
    assert len(standalone(zeek, tmp_path, TRACES / "paper.pcap").alarms) == 2


def test_no_script_needs_md5():
    """A host in FIPS mode may refuse it."""
    scripts = list(SCRIPTS.rglob("*.zeek"))
    assert scripts
    assert [s.name for s in scripts if re.search(r"\bmd5_h\w+\(", s.read_text())] == []


def test_no_handler_runs_for_each_piece_of_a_body():
    assert [
        s.name for s in SCRIPTS.rglob("*.zeek") if "event http_entity_data" in s.read_text()
    ] == []


def test_the_seeds_are_what_their_generator_makes(tmp_path):
    subprocess.run([sys.executable, TRACES / "generate.py", tmp_path], check=True)
    made, kept = ({p.name: p.read_bytes() for p in d.glob("*.pcap")} for d in (tmp_path, TRACES))
    assert made == kept and len(made) == 5
