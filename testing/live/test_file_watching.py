"""A running Zeek follows its rule file through whatever happens to it."""

import os
import re
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import SCRIPTS, TRACES, wait_for
from support.lab import CAPTURE
from support.live import wait_until_equal
from support.logs import Logs
from support.traffic import SERVER, remote
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child
from zeek_muster.traffic.synth import Trace

RULE = "ours\tpath\tprefix\t/first\n"

# Large enough to stand out among a process's other reads.
PADDING = ("#" * 999 + "\n") * 1000

# Muster looks at its files every 2 s.
THREE_LOOKS = 6.5

# Root could read any file.
DROPPED = "-dac_override,-dac_read_search"
OBEYING_MODES = (
    "setpriv",
    f"--bounding-set={DROPPED}",
    f"--inh-caps={DROPPED}",
    "--pdeathsig=keep",
)


class Sensor:
    """A standalone Zeek on a cable of its own."""

    def __init__(self, stack, zeek, directory):
        self._stack, self._zeek, self._directory = stack, zeek, directory
        self._network = stack.enter_context(Namespace(directory))
        self._network.add_cable("feed", "tap")
        self._sources = 0
        self.rules = directory / "rules"
        self.logs = Logs(directory)

    def start(self):
        script = self._directory / "test.zeek"
        script.write_text(CAPTURE + f'redef Muster::url_rule_files += {{ "{self.rules}" }};')
        command = [self._zeek.binary, "-i", "af_packet::tap", SCRIPTS, TRACES / "site.zeek", script]
        output = self._directory / "output.txt"
        child = Child([*self._network.prefix, *OBEYING_MODES, *command], output)
        self._process = Path(f"/proc/{self._stack.enter_context(child).pid}")
        wait_for(lambda: "listening on" in output.read_text())

    def alarms_on(self, target):
        """The built-in rule's alarm shows that the request before it has been examined."""
        self._sources += 1
        source, trace = remote(self._sources), Trace()
        trace.fetch(0, source, SERVER, [target.encode(), b"/.env"])
        self._network.run("tcpreplay", "-qi", "feed", trace.write(self._directory / "sent.pcap"))

        def uris():
            return [alarm["uri"] for alarm in self.logs.alarms if alarm["src"] == source]

        wait_for(lambda: "/.env" in uris())
        return target in uris()

    def bytes_read(self):
        return int(re.search(r"rchar: (\d+)", (self._process / "io").read_text())[1])

    def reports(self):
        return [r["message"] for r in self.logs.rows("reporter") if str(self.rules) in r["message"]]


@pytest.fixture
def sensor(zeek, namespaces, need, tmp_path):
    need("tcpreplay")
    with ExitStack() as stack:
        yield Sensor(stack, zeek, tmp_path)


def test_an_unreadable_file_is_reported_once_and_read_when_fixed(sensor):
    sensor.rules.write_text(RULE)
    sensor.rules.chmod(0)
    sensor.start()
    wait_for(sensor.reports)
    assert not sensor.alarms_on("/first")
    # Zeek's reader may add lines of its own to the first report.
    first = sensor.logs.rows("reporter")
    time.sleep(THREE_LOOKS)
    assert sensor.logs.rows("reporter") == first
    assert sum(report.startswith(f"{sensor.rules}: ") for report in sensor.reports()) == 1
    sensor.rules.chmod(0o644)
    wait_for(lambda: sensor.alarms_on("/first"))


def test_a_directory_in_its_place_is_reported_and_the_rules_stay(sensor):
    sensor.rules.write_text(RULE)
    sensor.start()
    wait_for(lambda: sensor.alarms_on("/first"))
    sensor.rules.unlink()
    sensor.rules.mkdir()
    time.sleep(THREE_LOOKS)
    wait_until_equal(lambda: (sensor.alarms_on("/first"), bool(sensor.reports())), (True, True), 20)


def test_an_unchanged_file_is_left_unread(sensor):
    sensor.rules.write_text(RULE + PADDING)
    sensor.start()
    wait_for(lambda: sensor.alarms_on("/first"))

    def readings():
        before = sensor.bytes_read()
        time.sleep(THREE_LOOKS)
        return (sensor.bytes_read() - before) // len(PADDING)

    # A new file may be read a few times, in case it is still being written.
    wait_until_equal(readings, 0, 20)


def test_an_edit_of_the_same_size_in_the_second_of_a_reading_is_seen(sensor):
    sensor.rules.write_text(RULE + PADDING)
    sensor.start()
    wait_for(lambda: sensor.alarms_on("/first"))
    before = sensor.bytes_read()
    for _ in range(500):
        sensor.rules.touch()
        time.sleep(0.01)
        if sensor.bytes_read() - before >= len(PADDING):
            break
    stamp = sensor.rules.stat()
    with sensor.rules.open("r+") as stream:
        stream.write(RULE.replace("first", "later"))
    # In case the second has just ended.
    os.utime(sensor.rules, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    wait_for(lambda: sensor.alarms_on("/later"), 30)
    assert not sensor.alarms_on("/first")
