"""Facts about one host. This file is sent to worker hosts, so it imports nothing of Muster's."""

from __future__ import annotations

import array
import fcntl
import json
import mmap
import os
import re
import shlex
import socket
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

_SIOCGIFFLAGS, _SIOCGIFMTU, _SIOCETHTOOL = 0x8913, 0x8921, 0x8946
_GET_FLAGS, _GET_GRO, _GET_CHANNELS = 0x25, 0x2B, 0x3C
_FLAG_LRO, _FLAG_UP = 1 << 15, 1

# Only PF_RING's libpcap reads this variable.
_RING_MARK = b"PCAP_PF_RING_CLUSTER_ID"

# Runs in a process of its own, since the library may not load.
_ASK_RELEASE = """import ctypes, sys
release = ctypes.c_uint32()
ctypes.CDLL(sys.argv[1]).pfring_version_noring(ctypes.byref(release))
print(*release.value.to_bytes(3, "big"))"""

_MODULE_INFO = Path("/proc/net/pf_ring/info")


def _read(path: Path, default: str = "") -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return default


def _cpu_list(text: str) -> list[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", text)
    return [cpu for low, high in spans for cpu in range(int(low), int(high or low) + 1)]


def cpu_facts(system: Path = Path("/sys/devices/system")) -> list[dict[str, int]]:
    """A core goes by the lowest of its CPUs."""
    nodes = {
        cpu: int(node.name[4:])
        for node in system.glob("node/node[0-9]*")
        for cpu in _cpu_list(_read(node / "cpulist"))
    }
    facts = []
    for cpu in _cpu_list(_read(system / "cpu/online")) or range(os.cpu_count() or 1):
        siblings = _cpu_list(_read(system / f"cpu/cpu{cpu}/topology/thread_siblings_list"))
        facts.append({"cpu": cpu, "core": min(siblings or [cpu]), "numa": nodes.get(cpu, 0)})
    return facts


def _ethtool(control: socket.socket, name: bytes, command: int) -> list[int]:
    """Zeros where the driver does not say."""
    words = array.array("I", [command] + [0] * 8)
    try:
        fcntl.ioctl(control, _SIOCETHTOOL, struct.pack("16sP16x", name, words.buffer_info()[0]))
    except OSError:
        return [0] * 8
    return list(words[1:])


def interface_facts(device: str) -> dict[str, Any] | None:
    """None if there is no such interface. The kernel is asked, as /sys may show another network."""
    name = os.fsencode(device)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        try:
            socket.if_nametoindex(device)
            flags = fcntl.ioctl(control, _SIOCGIFFLAGS, struct.pack("16s24x", name))
        except (OSError, ValueError):
            return None
        offloads = {
            "gro": _ethtool(control, name, _GET_GRO)[0],
            "lro": _ethtool(control, name, _GET_FLAGS)[0] & _FLAG_LRO,
        }
        mtu = fcntl.ioctl(control, _SIOCGIFMTU, struct.pack("16s24x", name))
        channels = _ethtool(control, name, _GET_CHANNELS)
    return {
        "up": bool(struct.unpack_from("H", flags, 16)[0] & _FLAG_UP),
        "mtu": struct.unpack_from("i", mtu, 16)[0],
        "offloads": [kind for kind, is_on in offloads.items() if is_on],
        "queues": channels[4] + channels[7],
        "numa": int(_read(Path("/sys/class/net", device, "device/numa_node"), "-1")),
    }


def _loader_environment(zeek: str, variables: dict[str, str]) -> dict[str, str]:
    # zeekctl hands the values to a shell.
    env = dict(os.environ)
    env.update({k: os.path.expandvars(v).strip("'\"") for k, v in variables.items() if "LD_" in k})
    # The loader ignores these for a program that gains capabilities.
    if os.geteuid() and hasattr(os, "listxattr") and "security.capability" in os.listxattr(zeek):
        return {name: value for name, value in env.items() if not name.startswith("LD_")}
    return env


def _has_mark(path: str) -> bool:
    with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.find(_RING_MARK) >= 0


def _library_release(path: str) -> list[int]:
    """The release of PF_RING that a libpcap was built from. Empty if it cannot be told."""
    command = [sys.executable, "-c", _ASK_RELEASE, path]
    answer = subprocess.run(command, capture_output=True, check=False)
    return list(map(int, answer.stdout.split()))


def module_release(info: Path = _MODULE_INFO) -> list[int]:
    release = re.search(r"PF_RING Version *: (\d+)\.(\d+)\.(\d+)", _read(info))
    return list(map(int, release.groups())) if release else []


def libpcap_facts(zeek: str, variables: dict[str, str], likely: str) -> dict[str, Any]:
    """Empty if it cannot be told. `likely` serves until zeekctl has copied Zeek to this host."""
    try:
        if Path(zeek).exists():
            env = _loader_environment(zeek, variables)
            linked = subprocess.check_output(["ldd", zeek], env=env, stderr=subprocess.DEVNULL)
            path = os.fsdecode([*re.findall(rb"(/\S*libpcap\S*) \(", linked), zeek][0])
        else:
            folders = variables.get("LD_LIBRARY_PATH", "").strip("'\"").split(":")
            own = [Path(folder, Path(likely).name) for folder in folders if folder]
            path = next((str(each) for each in own if each.is_file()), likely)
        facts = {"path": path, "pf_ring": _has_mark(path)}
        release = _library_release(path) if facts["pf_ring"] else []
        return {**facts, "release": release} if release else facts
    except (OSError, ValueError, subprocess.CalledProcessError):
        return {}


def has_ring_module() -> bool:
    return _MODULE_INFO.exists()


def gather(question: dict[str, Any]) -> dict[str, Any]:
    return {
        "cpus": cpu_facts(),
        "interfaces": {device: interface_facts(device) for device in question["devices"]},
        "ring_module": has_ring_module(),
        "module_release": module_release(),
        "ring_is_off": "PCAP_NO_PF_RING" in os.environ,
        "libpcap": {
            section: libpcap_facts(question["zeek"], env, question["likely"][section])
            for section, env in question["ring_sections"].items()
        },
    }


def shell_command(question: dict[str, Any]) -> str:
    """Runs this file on a host that has nothing but Python."""
    return shlex.join(["python3", "-c", Path(__file__).read_text(), json.dumps(question)])


if __name__ == "__main__":
    print(json.dumps(gather(json.loads(sys.argv[1]))))
