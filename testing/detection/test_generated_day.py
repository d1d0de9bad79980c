"""A small generated day, with its outage and a flood. `make bench` judges the full one."""

from support.costs import NO_TRAFFIC_LOGS
from support.logs import standalone
from zeek_muster.traffic.day import LOCAL_NET, write_day


def test_only_scanners_are_reported(zeek, tmp_path):
    pcap = tmp_path / "day.pcap"
    with pcap.open("wb") as stream:
        day = write_day(stream, scale=0.02, forged_syns=10_000)
    script = f"{NO_TRAFFIC_LOGS} redef Site::local_nets += {{ {LOCAL_NET} }};"
    score = day.score(standalone(zeek, tmp_path, pcap, script).alarms)
    assert {host: day.innocent.get(host, "forged") for host in score.accused} == {}
    assert score.campaigns == 0
    assert len(score.found) >= 95
