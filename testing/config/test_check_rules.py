"""What `check` makes of rule and exemption files, and of the scripts that name them."""

import json

import pytest

from support import PROJECT, SCRIPTS, assert_one_line, muster

# Each line of an exemption file, with its finding.
EXEMPTIONS = {
    "192.0.2.7 - - - 2999-01-01": None,
    "fc00::/7 224.0.0.0/4": "error: one of src and dst is IPv4",
    "fc00::/7 - - admin": None,
    "203.0.113.24/2": "error: src '203.0.113.24/2' would exempt all of 192.0.0.0/2",
    "- 2001:db8::1/12": "error: dst '2001:db8::1/12' would exempt all of 2000::/12",
    "192.0.2.7/24": "advice: src '192.0.2.7/24' exempts all of 192.0.2.0/24",
    "192.0.2.7 - - - 2020-01-01": "error: until has passed",
    "192.0.2.7 - - - 2999-04-31": "advice: until '2999-04-31' is no day",
    "192.0.2.7 - 80 blocks": "error: a block covers all targets",
    "192.0.2.7;-;-;scans": "error: the columns are not divided by tabs",
    "0.0.0.0/0": "advice: this exempts every address",
    "192.0.2.7 - - \x1b[2J\udcff": r"error: there is no rule '\x1b[2J\xff'",
}


def test_files_are_checked_before_they_go_live(zeek, tmp_path):
    rules, exemptions = tmp_path / 'new "règles".tsv', tmp_path / "exempt.tsv"
    rules.write_text("admin\tpath\tprefix\t/admin\nx\tpath\tregex\t(a\n")
    exemptions.write_text("\r\n".join(EXEMPTIONS), errors="surrogateescape")
    done = muster("check", "--rules", rules.name, "--exemptions", exemptions, cwd=tmp_path)
    expected = [
        f"{exemptions}:{n}: {said}" for n, said in enumerate(EXEMPTIONS.values(), 1) if said
    ]
    expected += [f"{rules}:2: error: in the regular expression", "FAIL: 8 errors"]
    lines = done.stdout.splitlines()
    assert (done.returncode, len(lines)) == (1, len(expected))
    assert [line[: len(start)] for line, start in zip(lines, expected)] == expected


def test_a_file_that_is_not_there_is_one_line(zeek, tmp_path):
    assert_one_line(muster("check", "--rules", tmp_path / "none"), 2, "none: does not exist")


@pytest.fixture
def check_site(zeek, tmp_path):
    """The findings for a local.zeek, as "FILE:LINE: LEVEL: MESSAGE" without the directory."""
    for name in ("node.cfg", "networks.cfg"):
        (tmp_path / name).write_text((PROJECT / name).read_text())
    (tmp_path / "zeekctl.cfg").write_text(f"SitePolicyPath = {tmp_path}\n")

    def check(script):
        (tmp_path / "local.zeek").write_text(script)
        result = json.loads(muster("check", "--files-only", "--json", tmp_path).stdout)
        return [each["text"].replace(f"{tmp_path}/", "") for each in result["findings"]]

    return check


def test_a_site_that_does_not_load_muster_fails(check_site):
    (finding,) = check_site("# Ours\n# @load packages\n")
    assert finding.startswith("local.zeek:2: error: Muster is not loaded")


def test_scripts_that_do_not_parse_are_advice(check_site):
    (finding,) = check_site("not Zeek\n")
    assert "advice: Muster's settings were not checked" in finding and "line 1" in finding


def test_the_files_of_a_site_are_found_and_its_scripts_are_not_run(check_site, tmp_path):
    (tmp_path / "ex.tsv").write_text("- - - Mine::Found\n- - - mine\n- - - yours\n")
    (tmp_path / "options").write_text(f"Muster::exemption_files {tmp_path}/ex.tsv\n")
    findings = check_site(f"""
        @load {SCRIPTS}
        module Mine;
        redef enum Notice::Type += {{ Found }};
        redef Config::config_files += {{ "{tmp_path}/options" }};
        @if ( Cluster::local_node_type() == Cluster::MANAGER )
        redef Muster::url_rule_files += {{ "relative.tsv" }};
        @endif
        event zeek_init() {{
            Muster::register_detector("mine", set(Found));
            mkdir("{tmp_path}/ran");
        }}
    """)
    assert [each.partition(";")[0] for each in findings] == [
        "ex.tsv:3: error: there is no rule 'yours'",
        "relative.tsv:1: error: does not exist",
    ]
    assert not (tmp_path / "ran").exists()
