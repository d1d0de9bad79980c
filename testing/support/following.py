"""A standalone Zeek that follows access logs, with blocks as a dry run."""

import json
import signal
import time

from support import SCRIPTS, TRACES, wait_for
from support.logs import Logs
from zeek_muster.cluster.process import Child

_SCRIPT = """@load {scripts}/respond
redef exit_only_after_terminate = T;
redef Muster::block_dry_run = T;
redef Muster::max_blocks_per_minute = 100000;
redef Muster::status_file = "status.json";
redef Muster::access_logs += {{ "{pattern}" }};
event zeek_init() {{ Log::set_buf(Notice::LOG, F); }}
"""


def stamp(seconds_ago=0):
    return time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(time.time() - seconds_ago))


def line(client, target="/.env", status=404, size=5, agent="curl", user="-", method="GET"):
    request = f"{method} {target} HTTP/1.1"
    return f'{client} - {user} [{stamp()}] "{request}" {status} {size} "-" "{agent}"\n'


class Following:
    """The logs are `*.log` in `folder`."""

    def __init__(self, stack, zeek, parent, script="", pattern="*.log", env=None, scripts=SCRIPTS):
        self.folder, self.home = parent / "logs", parent / f"zeek-{time.monotonic_ns()}"
        self.folder.mkdir(exist_ok=True)
        self.home.mkdir()
        settings = _SCRIPT.format(scripts=scripts, pattern=self.folder / pattern)
        (self.home / "test.zeek").write_text(settings + script)
        command = [zeek.binary, scripts, TRACES / "site.zeek", "test.zeek"]
        self.zeek = stack.enter_context(Child(command, self.home / "output.txt", env))
        self.logs = Logs(self.home)
        wait_for(lambda: self.status.get("access_logs"), 30)

    @property
    def status(self):
        assert self.zeek.running, self.zeek.output.read_text()
        path = self.home / "status.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def write(self, name, text):
        with (self.folder / name).open("a", encoding="latin-1", newline="") as stream:
            stream.write(text)

    def wait_for_lines(self, number):
        wait_for(lambda: self.status["access_logs"][0]["lines"] >= number, 60)

    def finish(self, lines=None):
        """By default, once it has read all that the logs hold."""
        files = [path for path in self.folder.iterdir() if path.is_file()]
        self.wait_for_lines(lines or sum(path.read_bytes().count(b"\n") for path in files))
        self.zeek.send(signal.SIGTERM)
        assert self.zeek.wait(60) == 0, self.zeek.output.read_text()
        assert not self.logs.complaints
        return self.logs
