"""A live cluster in a sealed namespace, and the things that can go wrong with it."""

import json
import signal
import time
from dataclasses import replace
from ipaddress import ip_network
from pathlib import Path

from support import SLOWNESS, guarded_by, wait_for
from support.logs import Logs
from zeek_muster.cluster.layout import LOGGER, WORKER, standard_nodes
from zeek_muster.cluster.local import LocalCluster
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child
from zeek_muster.config.networks import Site
from zeek_muster.stress.sealed import CAPTURE_SETTINGS

CAPTURE = CAPTURE_SETTINGS.format(ring=64)

FIRST_GROUP = 60000


class GuardedCluster(LocalCluster):
    """A node may end only when it is asked to, and then with status 0."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.asked_to_stop = set()

    def check_deaths(self):
        for name, child in self.children.items():
            allowed = (None, 0) if child in self.asked_to_stop else (None,)
            assert child.wait(0) in allowed, f"{name} died ({child.last_words()})"

    def start_node(self, name):
        self.check_deaths()
        super().start_node(name)

    def stop_node(self, name):
        self.check_deaths()
        child = self.children[name]
        self.asked_to_stop.add(child)
        child.send(signal.SIGTERM)
        assert child.wait(120 * SLOWNESS) is not None, f"{name} did not stop"
        self.check_deaths()

    def stop(self):
        self.check_deaths()
        self.asked_to_stop.update(self.children.values())
        super().stop()
        self.check_deaths()


class Lab:
    def __init__(
        self,
        stack,
        zeek,
        directory,
        backend,
        workers=2,
        proxies=2,
        loggers=1,
        script="",
        absent=(),
        interface="af_packet::tap",
        before_start=lambda network: None,
    ):
        self._stack, self.directory = stack, directory
        self.network = stack.enter_context(Namespace(directory))
        self.network.add_cable("feed", "tap")
        self.prepared = before_start(self.network)
        nodes = [
            replace(
                node,
                # A group of its own lets the firewall tell this node's connections apart.
                prefix=(
                    *self.network.prefix,
                    *("setpriv", f"--regid={FIRST_GROUP + index}", "--keep-groups"),
                    "--pdeathsig=keep",
                ),
                arguments=("-i", interface) if node.role == WORKER else (),
            )
            for index, node in enumerate(standard_nodes(workers, proxies, loggers))
        ]
        (directory / "test.zeek").write_text(CAPTURE + script)
        site, scripts = Site((ip_network("192.0.2.0/24"),)), (str(directory / "test.zeek"),)
        self.cluster = GuardedCluster(zeek, directory / "cluster", nodes, backend, site, scripts)
        stack.enter_context(self.cluster)
        stack.enter_context(guarded_by(self.cluster.check_deaths))
        self._homes = [self.cluster.directory / n.name for n in nodes if n.role == LOGGER]
        self._homes = self._homes or [self.cluster.directory / "manager"]
        self._sent = 0
        for node in nodes:
            if node.name not in absent:
                self.cluster.start_node(node.name)
        if not absent:
            self.cluster.wait_until_connected()

    @property
    def logs(self):
        return Logs(*self._homes)

    def start_sending(self, trace, rate=20000):
        self._sent += 1
        pcap = (
            trace.write(self.directory / f"{self._sent}.pcap") if hasattr(trace, "add") else trace
        )
        command = ["tcpreplay", "-q", "--timer=nano", f"--pps={rate}", "-i", "feed", pcap]
        output = self.directory / "tcpreplay.txt"
        return self._stack.enter_context(Child([*self.network.prefix, *command], output))

    def send(self, trace, rate=20000):
        assert self.start_sending(trace, rate).wait(600) == 0

    def send_and_settle(self, trace, rate=20000):
        """For a cluster whose nodes are all up."""
        read = next(self.cluster.rounds()).total("packets") + len(trace)
        self.send(trace, rate)
        wait_for(lambda: self.cluster.latest_round().total("packets") >= read)
        self.settle()

    def wait_for_rows(self, log, number):
        wait_for(lambda: len(self.logs.rows(log)) >= number)

    def wait_for_capture(self):
        """For a cluster that cannot connect yet: until each worker has mapped its ring."""
        for name, child in self.cluster.children.items():
            if name.startswith(WORKER):
                wait_for(lambda pid=child.pid: "socket:" in Path(f"/proc/{pid}/maps").read_text())
        time.sleep(0.5)

    def ledgers(self, status):
        return [node["ledger"] for node in json.loads(status.read_text())["nodes"].values()]

    def wait_for_alarms(self, number, seconds=90):
        wait_for(lambda: len(set(self.logs.ids)) >= number, seconds)

    def settle(self):
        """Waits until nothing is under way, and returns the nodes' states."""
        earlier = None
        for _, latest in zip(range(400), self.cluster.rounds()):
            if earlier and latest.confirms(earlier):
                return latest
            earlier = latest
        raise AssertionError(f"never settled: {earlier}")

    def finish(self):
        self.settle()
        self.cluster.stop()
        assert not self.logs.complaints, self.logs.complaints[:5]
        return self.logs

    def freeze(self, name):
        self.cluster.children[name].send(signal.SIGSTOP)

    def thaw(self, name):
        self.cluster.children[name].send(signal.SIGCONT)

    def stop(self, name):
        """In good order, as zeekctl would."""
        self.cluster.stop_node(name)
        self.kill(name)

    def kill(self, *names):
        self.cluster.check_deaths()
        children = [self.cluster.children.pop(name) for name in names]
        for child in children:
            child.send(signal.SIGKILL)
        for name, child in zip(names, children):
            child.wait()
            home = self.cluster.directory / name
            if home in self._homes:
                # As zeekctl does, since the next run would overwrite the logs.
                self._homes.insert(0, home.rename(home.with_name(f"{name}.{len(self._homes)}")))
                home.mkdir()
                # zeekctl keeps the state outside the node's directory.
                for state in self._homes[0].glob("muster-state"):
                    state.rename(home / state.name)

    def start(self, name):
        self.cluster.start_node(name)

    def partition(self, name):
        group = FIRST_GROUP + list(self.cluster.nodes).index(name)
        rules = f"""table inet cut_{group} {{
            chain out {{
                type filter hook output priority 0; meta skgid {group} ct mark set {group};
            }}
            chain in {{ type filter hook input priority 0; ct mark {group} drop; }}
        }}"""
        self.network.run("nft", "-f", "-", feed=rules + "\n")

    def heal(self, name):
        group = FIRST_GROUP + list(self.cluster.nodes).index(name)
        self.network.run("nft", "delete", "table", "inet", f"cut_{group}")
