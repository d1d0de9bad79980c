"""The web detectors on public access logs and lists. CONTRIBUTING.md names the files."""

import pytest

from support.access_logs import as_packets, label, read_requests
from support.logs import standalone
from support.traffic import alarms_by_target, requests_for


@pytest.mark.parametrize("site", ["erddap", "rootly", "held-out-a", "held-out-b"])
def test_probing_sources_are_flagged_and_ordinary_ones_are_not(zeek, public, tmp_path, site):
    requests = read_requests(sorted(public("access-logs").glob(f"{site}*.log")))
    probing, ordinary = label(requests)
    trace, sources = as_packets(requests)
    flagged = {sources[alarm["src"]] for alarm in standalone(zeek, tmp_path, trace).alarms}
    print(f"{len(flagged & probing)} of {len(probing)} probing sources are flagged,")
    print(f"{len(flagged & ordinary)} of {len(ordinary)} ordinary ones,")
    print(f"and {len(flagged - probing - ordinary)} that have no label")
    # The labelling rule takes those who list a site's WordPress plugins for ordinary.
    assert flagged & ordinary <= {r.source for r in requests if r.path.endswith(b"/readme.txt")}
    assert len(flagged & probing) >= 0.8 * len(probing)


@pytest.mark.parametrize(
    ("name", "form", "share"),
    [
        ("restricted-files", b"/%s", 0.7),
        ("lfi-os-files", b"/view?file=../../../../%s", 0.8),
        ("lfi-os-files", b"/view?file=/%s", 0.8),
    ],
)
def test_listed_files_alarm(zeek, public, tmp_path, name, form, share):
    lines = (public("lists") / f"{name}.data").read_bytes().splitlines()
    files = [line.strip() for line in lines if line.strip() and not line.startswith(b"#")]
    targets = [form % file.lstrip(b"/").replace(b" ", b"%20") for file in files]
    found = alarms_by_target(standalone(zeek, tmp_path, requests_for(targets)), targets)
    print(f"{sum(target in found for target in targets)} of {len(targets)} alarm")
    assert sum(target in found for target in targets) >= share * len(targets)
