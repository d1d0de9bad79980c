"""The text of Zeek 9's zeek.conf for a plan: one file, or one for each host."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..errors import InputError
from .plan import Feed, Plan, Wish
from .workers import (
    AF_PACKET,
    CLUSTER_VARIABLE,
    DEFAULT_CLUSTER_ID,
    DEFAULT_FANOUT_ID,
    ERSPAN,
    PF_RING,
    SHARE_VARIABLE,
    ZC,
)

_STATE_LINES = (
    "# Muster keeps incidents and blocks in this folder of each node's own directory.",
    "args = local Muster::state_dir=muster-state",
)


def hash_variable(hash_type: str) -> str:
    """What PF_RING's libpcap calls one of zeekctl's hash types."""
    layer = "INNER_FLOW" if hash_type.startswith("inner-") else "FLOW"
    kind = hash_type.removeprefix("inner-").upper().replace("-", "_")
    return f"PCAP_PF_RING_USE_CLUSTER_PER_{layer}" + ("" if kind == "6_TUPLE" else f"_{kind}")


def _interface_lines(feed: Feed, wish: Wish) -> Iterator[str]:
    source, *env = {
        PF_RING: (
            feed.interface,
            f"{CLUSTER_VARIABLE}={DEFAULT_CLUSTER_ID + feed.index}",
            f"{hash_variable(wish.hash_type)}=1",
        ),
        ZC: (f"zc:{feed.interface}@${{worker_index0}}", "PCAP_PF_RING_ZC_RSS=1"),
        AF_PACKET: (f"af_packet::{feed.interface}",),
        ERSPAN: (feed.interface, f"{SHARE_VARIABLE}=${{worker_index}}/{wish.workers}"),
    }[wish.capture]
    env += [f"LD_LIBRARY_PATH={wish.libpcap}"] if wish.libpcap else []
    env += [wish.senders_setting] if wish.capture == ERSPAN or wish.senders else []
    yield from ("", f"[interface feed{feed.index + 1}]", f"interface = {source}")
    yield f"workers = {wish.workers}"
    if feed.pins:
        yield f"workers_cpu_list = {','.join(map(str, feed.pins))}"
    if wish.capture == AF_PACKET:
        yield f"worker_args = AF_Packet::fanout_id={DEFAULT_FANOUT_ID + feed.index}"
    if env:
        yield from ("worker_env =", *(f"  {setting}" for setting in env))


def zeek_conf_files(plan: Plan) -> dict[str, str]:
    wish = plan.wish
    hosts = list(dict.fromkeys([wish.manager, *wish.hosts]))
    files = {}
    for host in hosts if len(hosts) > 1 else ():
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", host):
            raise InputError(
                f"{host}: zeek.conf names a host by its short, lower-case hostname; use that"
            )
    for host in hosts:
        lines = ["# Zeek 9 under systemd. Set Site::local_nets in local.zeek.", "[zeek]"]
        lines += _STATE_LINES
        if host == wish.manager:
            lines += ["manager = 1", f"loggers = {wish.loggers}", f"proxies = {wish.proxies}"]
        if len(hosts) > 1:
            lines.append("cluster_backend_args = misc/zeromq-multi-host-auto-setup")
        for feed in plan.feeds:
            lines += _interface_lines(feed, wish) if feed.host == host else ()
        name = f"cluster/{host}.zeek.conf" if len(hosts) > 1 else "zeek.conf"
        files[name] = "\n".join(lines) + "\n"
    return files
