import json

import pytest

from support.incident_logs import write_logs
from zeek_muster.cli import incidents as command
from zeek_muster.cli.parser import build_parser


@pytest.fixture(scope="session")
def real_logs(zeek, tmp_path_factory):
    return dict(zip(("tsv", "json"), write_logs(zeek, tmp_path_factory.mktemp("incidents"))))


@pytest.fixture
def incidents(capsys):
    """Runs the command in this process, which is several times as quick."""

    def run(*arguments):
        assert command.main(build_parser().parse_args(["incidents", *map(str, arguments)])) == 0
        return capsys.readouterr()

    return run


@pytest.fixture
def answer(incidents):
    return lambda *arguments: json.loads(incidents(*arguments, "--json").out)
