"""Lists that others keep reach the firewall, but for what is protected."""

import json
import time
from ipaddress import IPv4Address

from support import SCRIPTS, wait_for
from support.live import Firewall, lines_in, wait_until_equal
from support.logs import refusals

IN_EARNEST = 'event zeek_init() { Option::set("Muster::block_dry_run", F); }'

DROP = """; Last-Modified: Fri, 01 Jan 2027 00:00:00 GMT
198.18.1.0/24 ; SBL1
198.18.2.7\r
"2001:db8:1::/48",listed
192.0.0.0/16 ; holds the site
192.0.2.7
198.18.4.0/22 ; holds a crawler
198.18.8.0/24 ; holds a partner
127.0.0.0/8
64.0.0.0/2
198.18.9.1 - 198.18.9.9
198.18.10.77/24
<html>
"198.18.11.0","198.18.11.255"

"""


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def test_a_feed_is_followed_and_protected_entries_are_left_out(following, tmp_path):
    feed, ranges, listed = (tmp_path / name for name in ("drop.txt", "bot.json", "list.txt"))
    feed.write_text(DROP)
    ranges.write_text(json.dumps({"prefixes": [{"ipv4Prefix": "198.18.5.32/27"}]}, indent=1))
    firewall = Firewall(tmp_path)
    live = following(
        f"""{firewall.script} redef Muster::block_feeds += {{ "{feed}" }};
        redef Muster::exemption_files += {{ "{ranges}" }};
        redef Muster::never_block += {{ 198.18.8.8/32 }};
        redef Muster::block_list_file = "{listed}"; redef Muster::max_blocks = 1;
        redef Muster::max_feed_entries = 9;
        event zeek_init() {{ Log::set_buf(Muster::BLOCK_LOG, F); }}"""
    )
    wanted = {"198.18.1.0/24", "198.18.2.7/32", "2001:db8:1::/48"}
    wait_until_equal(lambda: (firewall.blocked, set(lines_in(listed))), (wanted, wanted))
    reasons = ["local", "local", "exempt", "never-block", "local", "too-wide"]
    wait_until_equal(lambda: [reason for _, reason in refusals(live.logs)], reasons)
    wait_for(lambda: all(f"drop.txt:{n}" in json.dumps(live.status) for n in (11, 12, 13, 14)))

    entries = [f"198.19.{n}.0/24" for n in range(12)]
    replace(feed, "".join(json.dumps({"cidr": each, "rir": "x"}) + "\n" for each in entries))
    wait_until_equal(lambda: lines_in(listed), entries[:9])
    calls = {f"delete {each}" for each in wanted} | {f"add {each} 172800" for each in entries[:9]}
    wait_until_equal(lambda: set(firewall.calls[3:]), calls)
    wait_for(lambda: "max_feed_entries" in json.dumps(live.status))


def test_50000_prefixes_reach_nftables(lab, need, tmp_path):
    need("nft")
    feed = tmp_path / "feed.txt"
    feed.touch()
    script = f"""@load {SCRIPTS}/respond
        redef Muster::block_command = Muster::nft_block + " add";
        redef Muster::unblock_command = Muster::nft_block + " delete";
        redef Muster::block_feeds += {{ "{feed}" }}; {IN_EARNEST}"""
    live = lab("broker", workers=1, proxies=1, script=script)
    # Every other address, so that none merges with its neighbour.
    entries = [str(IPv4Address("198.19.255.254") - 2 * n) for n in range(50_100)]

    def has(address):
        get = f"nft get element inet muster feed4 {{ {address} }} >/dev/null 2>&1 && echo yes; true"
        return "yes" in live.network.run("sh", "-c", get)

    for name, listed in (("50,000", entries[:50_000]), ("a change of 100", entries[100:])):
        start = time.monotonic()
        replace(feed, "".join(f"{each}/32 ; SBL1\n" for each in listed))
        wait_for(lambda last=listed[-1]: has(last))
        print(f"{name}: {time.monotonic() - start:.1f} s")
    assert not has(entries[99]) and has(entries[100])
    feed.write_text("")
    wait_for(lambda: not has(entries[100]))
