"""Real web servers and proxies on the test host, with a live cluster on its cable."""

from support import wait_for
from support.lab import Lab
from zeek_muster.cluster.namespace import Namespace
from zeek_muster.cluster.process import Child

_NGINX = """daemon off; master_process off; pid {name}.pid; error_log stderr; events {{}}
http {{ access_log off; keepalive_requests 100000; {body} }}"""

_HAPROXY = """defaults
    mode http
    timeout connect 60s
    timeout client 60s
    timeout server 60s
    http-reuse always
{body}
"""


class WebHosts:
    """Clients and proxies are outside, in 198.18.0.0/15 and 203.0.113.0/24. The servers own
    192.0.2.0/24, and the workers see what crosses the cable between the two."""

    def __init__(self, stack, zeek, directory, backend, **options):
        self._stack, self._directory = stack, directory
        self.outside = stack.enter_context(Namespace(directory))
        self.live = Lab(
            stack,
            zeek,
            directory,
            backend,
            interface="af_packet::eth0",
            before_start=self._wire,
            **options,
        )
        self.inside = self.live.network

    def _wire(self, inside):
        self.outside.add_cable("eth0", "eth0", inside)
        sides = (
            (self.outside, "198.51.100.7", "192.0.2.1", ("198.18.0.0/15", "203.0.113.0/24")),
            (inside, "192.0.2.1", "198.51.100.7", ("192.0.2.0/24",)),
        )
        for side, own, peer, networks in sides:
            side.ip(
                f"addr add {own} peer {peer} dev eth0",
                f"route add default via {peer}",
                *(f"route add local {network} dev lo" for network in networks),
            )
            side.run("ethtool", "-K", "eth0", "tx", "off")

    def _start(self, side, name, text, command, address):
        config = self._directory / f"{name}.conf"
        config.write_text(text)
        child = Child([*side.prefix, *command, config], self._directory / f"{name}.txt")
        self._stack.enter_context(child)
        wait_for(lambda: address in side.run("ss", "-ltn") or not child.running)
        assert child.running, child.output.read_text()

    def nginx(self, side, name, body, address):
        command = ["nginx", "-p", self._directory, "-e", "stderr", "-c"]
        self._start(side, name, _NGINX.format(name=name, body=body), command, address)

    def haproxy(self, side, name, body, address):
        self._start(side, name, _HAPROXY.format(body=body), ["haproxy", "-db", "-f"], address)
