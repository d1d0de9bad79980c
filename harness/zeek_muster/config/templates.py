"""The text of ZeekControl's files for a plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .networks import Network
from .plan import Feed, Plan, Wish
from .workers import (
    AF_PACKET,
    DEFAULT_CLUSTER_ID,
    DEFAULT_FANOUT_ID,
    ERSPAN,
    PF_RING,
    SHARE_VARIABLE,
    ZC,
)

_HEADINGS = {
    PF_RING: """\
# A Zeek cluster on PF_RING. Change the hosts, the interface and the counts,
# and then run zeek-muster check.
#
# Zeek must use PF_RING's libpcap and the pf_ring module must be loaded.
# Otherwise every worker gets every packet.
#
# This line in zeekctl.cfg picks the hash. 2-tuple balances by address pair:
#
#     PFRINGClusterType = {hash_type}
""",
    ZC: """\
# A Zeek cluster on PF_RING ZC. The card balances, with a symmetric RSS key,
# and needs exactly one queue per worker. Run zeek-muster check after a change.
""",
    AF_PACKET: """\
# A Zeek cluster on AF_PACKET. Each interface of a host needs its own fanout id.
# Run zeek-muster check after a change.
""",
    ERSPAN: """\
# A Zeek cluster on an ERSPAN feed. Each worker has a section, and Muster gives
# it a filter for its share of the inner address pairs. MUSTER_TRUSTED_TUNNELS
# names the switches whose feed is believed. Run zeek-muster check after a change.
""",
}

_NETWORKS_HEADING = """\
# The site's own networks, one prefix a line, each with an optional description.
# Local sources get higher scan thresholds, and only local servers raise
# Muster::Sensitive_URL_Served. Add your public prefixes.
#
# Zeek also takes all private and documentation addresses for local, listed or
# not, unless zeekctl.cfg has PrivateAddressSpaceIsLocal = 0.

"""
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")


def _section(name: str, **entries: object) -> str:
    return f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in entries.items() if value)


def _worker_sections(name: str, feed: Feed, wish: Wish) -> Iterator[str]:
    env = [f"LD_LIBRARY_PATH={wish.libpcap}"] if wish.libpcap else []
    if wish.capture == ERSPAN or wish.senders:
        env.append(wish.senders_setting)
    if wish.capture == ERSPAN:
        for index in range(wish.workers):
            yield _section(
                f"{name}-{index + 1}",
                type="worker",
                host=feed.host,
                interface=feed.interface,
                pin_cpus=feed.pins and str(feed.pins[index]),
                env_vars=",".join([f"{SHARE_VARIABLE}={index + 1}/{wish.workers}", *env]),
            )
        return
    yield _section(
        name,
        type="worker",
        host=feed.host,
        interface=f"zc:{feed.interface}" if wish.capture == ZC else feed.interface,
        lb_method=AF_PACKET if wish.capture == AF_PACKET else PF_RING,
        lb_procs=wish.workers,
        pin_cpus=",".join(map(str, feed.pins)),
        af_packet_fanout_id=wish.capture == AF_PACKET and DEFAULT_FANOUT_ID + feed.index,
        env_vars=",".join(env),
    )


def node_cfg(plan: Plan) -> str:
    wish = plan.wish
    proxies = [
        _section(f"proxy-{number + 1}", type="proxy", host=wish.manager)
        for number in range(wish.proxies)
    ]
    workers = [
        section
        for number, feed in enumerate(plan.feeds, 1)
        for section in _worker_sections(f"worker-{number}", feed, wish)
    ]
    proxies[0] = "# Proxies hold scan state. With two, one can fail.\n" + proxies[0]
    if wish.capture != ERSPAN:
        advice = "# One section per host and interface, with one CPU in pin_cpus per worker.\n"
        workers[0] = advice + workers[0]
    loggers = [f"logger-{n + 1}" for n in range(wish.loggers)] if wish.loggers > 1 else ["logger"]
    heads = [_section(name, type="logger", host=wish.manager) for name in loggers]
    heads.append(_section("manager", type="manager", host=wish.manager))
    heading = _HEADINGS[wish.capture].format(hash_type=wish.hash_type)
    return "\n".join([heading, *heads, *proxies, *workers])


def networks_cfg(local: Sequence[Network]) -> str:
    lines = [f"{prefix}\n" for prefix in local] or [f"{prefix}\tPrivate\n" for prefix in _PRIVATE]
    return _NETWORKS_HEADING + "".join(lines)


def zeekctl_options(wish: Wish) -> dict[str, str]:
    if wish.capture == PF_RING:
        return {"PFRINGClusterID": str(DEFAULT_CLUSTER_ID), "PFRINGClusterType": wish.hash_type}
    if wish.capture == ZC:
        return {"PFRINGClusterID": str(DEFAULT_CLUSTER_ID), "PFRINGFirstAppInstance": "0"}
    return {}


def with_options(lines: Sequence[str], options: dict[str, str]) -> tuple[str, ...]:
    """The lines of a zeekctl.cfg, with these options set and all else kept."""
    settings = {name.lower(): f"{name} = {value}" for name, value in options.items()}
    kept = [settings.get(line.partition("=")[0].strip().lower(), line) for line in lines]
    added = [line for line in settings.values() if line not in kept]
    if not added:
        return tuple(kept)
    return (*(kept[:-1] if kept[-1:] == [""] else kept), *added, "")
