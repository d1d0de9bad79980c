import os
import re
import shutil
import subprocess
import zlib
from collections import defaultdict
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from support import PUBLIC, SHARED, guarded_by
from support.following import Following
from support.installation import Installation
from support.lab import Lab
from support.real_hosts import RealHosts
from zeek_muster.cluster.zeek import find_zeek
from zeek_muster.config.installation import zeek_binary

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Cases that differ only in their backend take turns: `make soak` runs the other one."""
    cases = defaultdict(list)
    for item in items:
        if "backend" in item.fixturenames and not item.get_closest_marker("soak"):
            cases[re.sub("broker|zeromq", "", item.nodeid)].append(item)
    for name, pair in cases.items():
        if len(pair) == 2:
            pair[zlib.crc32(name.encode()) % 2].add_marker(pytest.mark.soak)
    items[:] = interleaved(items)


def interleaved(items):
    """Live tests mostly wait, so the others are spread among them. The long ones end first."""
    is_live = {item: item.path.parent.name in ("live", "stress", "monitoring") for item in items}
    live, others = ([item for item in items if is_live[item] == kind] for kind in (True, False))
    places = {item: 0.7 * number / len(live) for number, item in enumerate(live)}
    places |= {item: number / len(others) for number, item in enumerate(others)}
    return sorted(items, key=places.get)


@pytest.fixture(scope="session")
def zeek():
    if zeek_binary() is None:
        pytest.skip("needs Zeek")
    return find_zeek()


@pytest.fixture(scope="session")
def namespaces():
    if os.geteuid() or subprocess.run(["unshare", "--net", "true"], check=False).returncode:
        pytest.skip("needs root, to make network namespaces")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the public test data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def public():
    def find(folder):
        if not (PUBLIC / folder).is_dir():
            pytest.skip(f"needs the public test data in $PUBLIC_DATA/{folder}")
        return PUBLIC / folder

    return find


@pytest.fixture(scope="session")
def need():
    def check(*tools):
        for tool in tools:
            if not shutil.which(tool, path=os.environ["PATH"] + ":/usr/sbin"):
                pytest.skip(f"needs {tool}")

    return check


@pytest.fixture(params=["broker", "zeromq"])
def backend(request):
    return request.param


@pytest.fixture
def lab(zeek, namespaces, need, tmp_path):
    """Starts a live cluster, and kills it after the test. A node that dies unasked fails it."""
    need("tcpreplay")
    with ExitStack() as stack:
        yield lambda *args, **options: Lab(stack, zeek, tmp_path, *args, **options)


@pytest.fixture
def site(zeek, namespaces, need, tmp_path):
    """A throw-away Zeek installation for zkg and zeekctl. A node that dies unasked fails it."""
    need("tcpreplay", "git")
    with Installation(zeek, tmp_path) as installation, guarded_by(installation.check_deaths):
        yield installation


@pytest.fixture
def hosts(namespaces, need, tmp_path):
    need("curl", "nmap", "tcpdump", "ethtool")
    with ExitStack() as stack:
        yield RealHosts(stack, tmp_path)


@pytest.fixture
def following(zeek, tmp_path):
    """Starts a Zeek that follows access logs."""
    with ExitStack() as stack:
        yield lambda *args, **options: Following(stack, zeek, tmp_path, *args, **options)
