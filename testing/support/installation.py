"""Zeek's installation under an overlay, so that zkg and zeekctl can change it freely."""

import gzip
import os
import signal
import subprocess
from pathlib import Path

from support import SLOWNESS, commit_project, wait_for
from support.logs import Logs
from zeek_muster.cluster.namespace import Namespace

NODES = """
[logger]
type=logger
host=localhost

[manager]
type=manager
host=localhost

[proxy-1]
type=proxy
host=localhost

[worker-1]
type=worker
host=localhost
interface=tap
lb_method=af_packet
lb_procs=2
af_packet_buffer_size=67108864
"""


RUN_ZEEK = "share/zeekctl/scripts/run-zeek"
STOPPING_COMMANDS = {"stop", "restart", "deploy"}


def end_processes_in(namespace):
    """zeekctl's daemons are no children of the test; its own namespace identifies them."""
    own = Path(f"/proc/{namespace.pid}/ns/net").readlink()
    for link in Path("/proc").glob("[0-9]*/ns/net"):
        try:
            if link.readlink() == own:
                os.kill(int(link.parts[2]), signal.SIGKILL)
        except OSError:
            continue


class Installation:
    def __init__(self, zeek, directory):
        self.prefix = zeek.binary.resolve().parents[1]
        self.directory = directory
        self._exits = directory / "exits.txt"
        self._exits.touch()
        self._exits_asked_for = 0
        self._crashes = set()
        self.host = self.add_host("manager")
        self.host.add_cable("feed", "tap")
        self._hosts = [self.host]

    def add_host(self, name):
        home = self.directory / name
        for part in ("upper", "work"):
            (home / part).mkdir(parents=True)
        host = Namespace(home, private_mounts=True)
        layers = f"lowerdir={self.prefix},upperdir={home}/upper,workdir={home}/work"
        host.run("mount", "-t", "overlay", "overlay", "-o", layers, self.prefix)
        self._record_exits(host)
        if name != "manager":
            self._hosts.append(host)
        return host

    def _record_exits(self, host):
        """zeekctl drops a node's exit status, and `deploy` starts a dead node again."""
        script = Path(f"/proc/{host.pid}/root{self.prefix}") / RUN_ZEEK
        before, wait, after = script.read_text().rpartition("\nwait $child\n")
        assert wait, f"{RUN_ZEEK} has changed"
        script.write_text(f"{before}{wait}echo ${{PWD##*/}} $? >>'{self._exits}'\n{after}")

    def check_deaths(self):
        """A node may end only when zeekctl stops it, and then with status 0."""
        for number, line in enumerate(self._exits.read_text().splitlines()):
            name, status = line.split()
            if number in self._crashes:
                continue
            asked = number < self._exits_asked_for
            assert asked and status == "0", f"{name} died (exit status {status})"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in self._hosts:
            end_processes_in(host)
            host.wait()

    def path(self, name):
        """A file of the installation, as seen from outside."""
        return Path(f"/proc/{self.host.pid}/root{self.prefix}") / name

    def append(self, name, text):
        with self.path(name).open("a") as stream:
            stream.write(text)

    def run(self, *command, check=True):
        environment = {"PATH": f"{self.prefix}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/"}
        environment.update({k: v for k, v in os.environ.items() if k == "ZEEK_ZAM"})
        self.check_deaths()
        done = subprocess.run(
            [*self.host.prefix, *map(str, command)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300 * SLOWNESS,
        )
        if command[0] == "zeekctl" and STOPPING_COMMANDS.intersection(command):
            self._exits_asked_for = len(self._exits.read_text().splitlines())
        self.check_deaths()
        assert "no plugin found" not in done.stdout, done.stdout
        assert not check or done.returncode == 0, done.stdout
        return done

    def keep_zkg_offline(self):
        """With no package source, zkg asks the network for nothing."""
        config = self.path("etc/zkg/config")
        lines = config.read_text().splitlines(keepends=True)
        config.write_text("".join(line for line in lines if "https://" not in line))

    def install(self, *options, folder="zeek-muster"):
        self.keep_zkg_offline()
        self.repository = commit_project(self.directory / folder)
        self.append("share/zeek/site/local.zeek", "@load packages\n")
        return self.run("zkg", "install", "--force", *options, self.repository)

    def configure(self, backend, nodes=NODES, script=""):
        self.path("etc/node.cfg").write_text(nodes)
        self.path("etc/networks.cfg").write_text("192.0.2.0/24\n")
        name, websocket = {"broker": ("Broker", 0), "zeromq": ("ZeroMQ", 1)}[backend]
        self.append(
            "etc/zeekctl.cfg",
            "SendMail =\nPrivateAddressSpaceIsLocal = 0\nMailConnectionSummary = 0\n"
            f"CommandTimeout = {60 * SLOWNESS:.0f}\nStopTimeout = {60 * SLOWNESS:.0f}\n"
            f"ClusterBackend = {name}\nUseWebSocket = {websocket}\n",
        )
        self.append("share/zeek/site/local.zeek", script)

    def deploy(self, check=True):
        return self.run("zeekctl", "deploy", check=check)

    def crash(self, name):
        exits = len(self._exits.read_text().splitlines())
        self._crashes.add(exits)
        os.kill(int(self.path(f"spool/{name}/.pid").read_text()), signal.SIGKILL)
        wait_for(lambda: len(self._exits.read_text().splitlines()) > exits)

    def status(self):
        """The rows of `zeekctl muster.status` by node, or none while it fails."""
        done = self.run("zeekctl", "muster.status", check=False)
        lines = [line.split() for line in done.stdout.splitlines()]
        header = next((words for words in lines if words[:2] == ["node", "state"]), [])
        rows = (row for row in lines if row[1:2] in (["up"], ["silent"]))
        return {row[0]: dict(zip(header, row)) for row in rows}

    def wait_for_workers(self, number):
        def heard():
            rows = self.status().items()
            rules = next((row["rules"] for name, row in rows if name == "manager"), None)
            return sum(name.startswith("worker") and row["rules"] == rules for name, row in rows)

        wait_for(lambda: heard() == number)

    def send(self, trace, rate=20000, interface="feed"):
        pcap = trace if isinstance(trace, Path) else trace.write(self.directory / "sent.pcap")
        self.run("tcpreplay", "-q", "--timer=nano", f"--pps={rate}", "-i", interface, pcap)

    @property
    def logs(self):
        return Logs(self.path("spool/logger"))

    def archived_logs(self, *names):
        """After a stop, zeekctl compresses the logs in the background."""
        unpacked = self.directory / "archive"
        unpacked.mkdir(exist_ok=True)

        def unpack(name):
            try:
                parts = [gzip.decompress(p.read_bytes()) for p in self.archive(name)]
            except EOFError:
                return False
            (unpacked / f"{name}.log").write_bytes(b"".join(parts))
            return parts and all(b"#close" in part for part in parts)

        for name in names:
            wait_for(lambda name=name: unpack(name))
        return Logs(unpacked)

    def archive(self, name):
        return sorted(self.path("logs").glob(f"2*/{name}.*.gz"))
