"""The CPU that a hostile request of 32 kB costs, beyond a harmless one of that size."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from urllib.parse import quote_from_bytes

from zeek_muster.cluster.zeek import Zeek, find_zeek
from zeek_muster.stress.experiments.rulesets import WORDS, load_rules
from zeek_muster.traffic.synth import Trace, http_reply, http_request

from .measure import Figure
from .revisions import BASELINE, CURRENT, source_trees

SIZE = 32_000
GOAL_MS = 20

# Enough for every pattern to be compiled afresh along the way. A baseline can take seconds each.
_REQUESTS = {CURRENT: 20, BASELINE: 2}

# Prints the CPU seconds from each connection's handshake to its reply.
_METER = """
global began = 0secs;
function cpu(): interval { local s = get_proc_stats(); return s$user_time + s$system_time; }
event connection_established(c: connection) { began = cpu(); }
event http_reply(c: connection, version: string, code: count, reason: string) &priority=-10
    { print fmt("%.6f", |cpu() - began|); }
"""

# Text that makes most built-in rules candidates, and matches none.
_NEAR_MISSES = (
    b"/etc/passwdx/etc/groupx/.htx/x.inix/system32/x/repair/samx/proc/x/root/x/boot/x/var/x/usr/x"
    b"/bin/x/windows/x/winnt/x/id_x/ssh_host_x.keyx/privkey.pemx/.s3cfgx/.netrcx/.npmrcx/.pypircx"
    b"/.pgpassx/x_historyx/.gitx/.envx/.gitlab-ci.ymlx/.ds_storex/wp-configx/.htaccessx/config/x"
    b"/web.configx/web-inf/x/actuator/x/_profiler/x/laravel.logx/x.phpx/config.x/x.sqlx/backup.x/"
)

_OVERLONG = b"".join(
    lead + bytes((first + high, low))
    for lead, first in ((b"", 0xC0), (b"\xe0", 0x80), (b"\xf0\x80", 0x80))
    for high in (0, 1)
    for low in range(0x80, 0xC0)
)


def _filled(start: bytes, unit: bytes, end: bytes = b"", size: int = SIZE) -> bytes:
    return start + unit * ((size - len(start) - len(end)) // len(unit)) + end


def _layered(text: bytes) -> bytes:
    """Copies that come to light one layer of encoding after another."""
    return b"".join(b"%" + b"%3" * depth + b"%32%35" + text[1:] for depth in range(8))


def _shapes() -> dict[str, bytes]:
    value = b"../" + _NEAR_MISSES + b"%d%%00/../" + _NEAR_MISSES + b"a%%00b&"
    rounds = _layered(b"%u2215") + _layered(b"%uff0e") + _layered(b"%2525") + b"%" + b"%3" * 12
    targets = {
        "thousands of equal traversals": _filled(b"/x?", b"../etc/a.js%00&"),
        "thousands of different traversals": b"/x?"
        + b"".join(b"../etc/%d.js%%00&" % n for n in range(SIZE // 19)),
        "16 traversals that nearly match": _filled(
            b"/x?" + b"".join(value % n for n in range(16)), b".php"
        ),
        "16 traversals of many segments": b"/x?" + _filled(b"../", b"a/", b"../%00a&", 2000) * 16,
        "thousands of values": _filled(b"/x?..", b"&."),
        "thousands of segments": _filled(b"/../", b"a/", b"%00."),
        "thousands of dot segments": _filled(b"/", b"../", b"%00"),
        "thousands of backslashes": _filled(b"/../%00", b"\\"),
        "thousands of path parameters": _filled(b"/../%00", b";/"),
        "thousands of control bytes": _filled(b"/../", b"\x01"),
        "one long run of dots": _filled(b"/", b".", b"/%00a"),
        "one long run of percent signs": _filled(b"/", b"%", b"41"),
        "every overlong sequence": _filled(b"/", quote_from_bytes(_OVERLONG).encode()),
        "raw overlong sequences": _filled(b"/" + rounds, b"\xc0\xae"),
        "every layer of encoding": _filled(b"/../%00" + rounds + b"1", b"\xff"),
        "every layer, and percent signs": _filled(b"/../%00" + rounds + b"1\xc0\xae", b"%%\xff"),
        "one needle, thousands of times": _filled(b"/" + b"a" * (SIZE // 2), b".php", b"x"),
        "needles in every spelling": _filled(b"/../", b".php", b"%00x"),
        "needles in a traversal": _filled(b"/x?../", b".php", b"x"),
        "near misses in the path": _filled(b"/", _NEAR_MISSES),
        "near misses in a traversal": _filled(b"/x?../", _NEAR_MISSES),
        "near misses before a long query": _filled(b"/../" + _NEAR_MISSES + b"%00x?", b"etc/"),
        "a long authority": _filled(b"http://" + rounds, b".php", b"/"),
        "the needles of 1,500 rules": b"/?"
        + b"".join(b"/%s/app%d.cgi" % (WORDS[n % len(WORDS)].encode(), n) for n in range(1500)),
    }
    hosts = {
        "a long Host": _filled(b"Host: " + b"a" * (SIZE // 2), b".php", b"\r\n", SIZE),
        "many Hosts": _filled(b"", b"Host: %" + b"%3" * 12 + b"1.php\r\n"),
    }
    return {
        **{name: http_request(target) for name, target in targets.items()},
        **{name: b"GET / HTTP/1.1\r\n%s\r\n" % headers for name, headers in hosts.items()},
    }


def _extra_ms(zeek: Zeek, scratch: Path, loads: list[Path], repeats: int) -> dict[str, float]:
    requests = {"harmless": http_request(_filled(b"/x?", b"key=value&")), **_shapes()}
    trace = Trace()
    for number, request in enumerate(each for each in requests.values() for _ in range(repeats)):
        connection = trace.connection(number * 0.1, "198.51.100.7", "192.0.2.80", 80).open()
        connection.request(request).reply(http_reply(404)).close()
    (scratch / "meter.zeek").write_text(_METER)
    pcap = trace.write(scratch / "long.pcap")
    command: list[str | Path] = [zeek.binary, "-r", pcap, *loads, "meter.zeek"]
    printed = subprocess.check_output(command, cwd=scratch, text=True).split()
    if len(printed) != len(requests) * repeats:
        raise RuntimeError(f"Zeek saw {len(printed)} of {len(requests) * repeats} replies")
    costs = {
        name: 1000 * mean(map(float, printed[number * repeats : (number + 1) * repeats]))
        for number, name in enumerate(requests)
    }
    harmless = costs.pop("harmless")
    return {name: cost - harmless for name, cost in costs.items()}


def run(scratch: Path) -> Iterator[Figure]:
    zeek, trees = find_zeek(), source_trees(scratch)
    hosts, script = scratch / "hosts.tsv", scratch / "hosts.zeek"
    hosts.write_text("evil\thost\tsuffix\t.evil.example\n")
    script.write_text(f'redef Muster::url_rule_files += {{ "{hosts}" }};\n')
    sites = {"built-in rules": [], "10,000 rules": [load_rules(scratch, 10_000), script]}
    for site, loads in sites.items():
        costs = {
            name: _extra_ms(zeek, scratch, [tree / "scripts", *loads], _REQUESTS[name])
            for name, tree in trees.items()
        }
        current, baseline = costs[CURRENT], costs.get(BASELINE, {})
        for shape in sorted(current, key=current.__getitem__)[-3:]:
            yield Figure(f"Extra ms, {site}: {shape}", current[shape], baseline=baseline.get(shape))
        yield Figure(
            f"Extra ms, {site}: the worst of {len(current)} requests of 32 kB",
            max(current.values()),
            at_most=GOAL_MS,
            baseline=max(baseline.values(), default=None),
        )
