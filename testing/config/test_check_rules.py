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


def test_scripts_that_do_not_parse_are_an_error(check_site):
    (finding,) = check_site("not Zeek\n")
    assert "error: the scripts do not load" in finding and "line 1" in finding


def test_the_files_of_a_site_are_found_and_its_scripts_are_not_run(check_site, tmp_path):
    (tmp_path / "ex.tsv").write_text("- - - Mine::Found\n- - - mine\n- - - yours\n- - - counted")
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
            Muster::register_counter("counted", [$note=Found, $threshold=5.0, $window=1hr]);
            mkdir("{tmp_path}/ran");
        }}
    """)
    assert [each.partition(";")[0] for each in findings] == [
        "ex.tsv:3: error: there is no rule 'yours'",
        "relative.tsv:1: error: does not exist",
    ]
    assert not (tmp_path / "ran").exists()


def test_scripts_must_load_on_every_role(check_site):
    (finding,) = check_site(f"""@load {SCRIPTS}
        @if ( Cluster::local_node_type() == Cluster::WORKER )
        redef Muster::never_block += {{ 192.0.2.7/32 }};
        @endif
    """)
    assert "error: the scripts do not load: on the worker" in finding and "line 3" in finding


def test_options_that_make_no_sense_are_errors(check_site, tmp_path):
    lines = {
        "Muster::block_duration 2h": "seconds with no unit",
        "Muster::never_block 192.0.2.7/32,192.0.2.8": "such as 192.0.2.7/32",
        "Muster::sweep_threshold\t2": "make it 3 or more",
        "Muster::scan_treshold 30": "there is no option",
        "Muster::max_blocks 10k": "a whole number",
        "Muster::trusted_proxies 192.0.2.0/24,[2001:db8::]/32": None,
        "Muster::incident_idle_timeout 7200": None,
        "# Muster::log_only yes": None,
    }
    (tmp_path / "options").write_text("\n".join(lines) + "\n")
    findings = check_site(f"""@load {SCRIPTS}
        @load {SCRIPTS}/respond
        redef Config::config_files += {{ "{tmp_path}/options" }};
        redef Muster::scan_threshold = 2;
        redef Muster::block_command = "sudo " + Muster::nft_block + " add";
        redef Muster::unblock_command = "true";
    """)
    expected = [("local.zeek:4", "make it 3 or more"), ("local.zeek:5", "makes that user root")]
    expected += [(f"options:{n}", said) for n, said in enumerate(lines.values(), 1) if said]
    assert len(findings) == len(expected)
    for finding, (place, said) in zip(findings, expected):
        assert finding.startswith(f"{place}: error") and said in finding


def test_a_file_of_millions_of_lines_is_refused(zeek, tmp_path):
    (tmp_path / "blank").write_text("\n" * 8_000_000)
    done = muster("check", "--exemptions", tmp_path / "blank")
    assert done.returncode == 1 and "has over 250,000 lines" in done.stdout
