"""What the lines of a followed log may page and block, whatever a client has put in them."""

import json
import os
import time
from collections import Counter
from pathlib import Path

import pytest

from support import muster, wait_for
from support.following import line, stamp
from support.live import Firewall
from support.logs import priorities, refusals, would_block, would_mail
from support.traffic import REMOTE, remote

VICTIM, PROXY = "198.51.100.51", "203.0.113.1"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"
SYSLOG = "Jan  1 12:00:00 web nginx: "


def blocked(logs):
    return {prefix.removesuffix("/32") for prefix in would_block(logs)}


def caddy(peer, target="/.env", named=None, status=404, **headers):
    sent = {name.replace("_", "-"): [value] for name, value in headers.items()}
    request = {"remote_ip": peer, "client_ip": named or peer, "method": "GET", "uri": target}
    row = {"ts": time.time(), "status": status, "size": 5, "request": {**request, "headers": sent}}
    return json.dumps(row) + "\n"


def nginx_json(peer, **more):
    row = {"remote_addr": peer, "time_local": stamp(), "request": "GET /.env HTTP/2.0"}
    return json.dumps({**row, "status": 404, **more}) + "\n"


def test_a_line_that_a_client_has_written_names_nobody(following):
    live, forged = following(), line(VICTIM).rstrip()
    end = f'[{stamp()}] "GET /.env HTTP/1.1" 404 19 "-" "-" 7 "router" "-" 0ms\n'
    # Traefik writes a URL's user name as it is, and this is the file's first request.
    live.write("traefik.log", f"{line(REMOTE)}{forged}\n{VICTIM} - - {end}")
    error = f'2027/01/01 12:00:00 [error] 7#7: *1 open() "/www/%s" failed, client: {REMOTE}\n'
    live.write("error.log", error % f"\n{forged}\n")
    live.write("both.log", line(remote(0), "/") + error % f"\n{forged}\n")
    live.write("syslog.log", SYSLOG + error % f" {forged} " + SYSLOG + line(remote(1)))
    live.write("lighttpd.log", line(remote(2)).replace(" - ", f" {VICTIM} ", 1))
    live.write("prefixed.log", f"{VICTIM} nginx " + line(remote(3)).replace(".env", "x/.env"))
    wait_for(lambda: len(live.logs.notices("Access_Log_Not_Read")) == 2, 30)
    logs = live.finish()
    assert blocked(logs) == {remote(1), remote(2)}
    assert (VICTIM, "unconfirmed") in refusals(logs)
    advice = {Path(n["sub"]).name: n["msg"] for n in logs.notices("Access_Log_Not_Read")}
    assert "json" in advice["traefik.log"] and "error_log" in advice["both.log"]


def test_the_client_behind_a_proxy_is_found_as_in_packets(following):
    live = following(f"redef Muster::trusted_proxies += {{ {PROXY}/32 }};")
    live.write("caddy.log", caddy(PROXY, named=VICTIM, X_Forwarded_For=f"{VICTIM}, {remote(0)}"))
    # A CDN that the server trusts, and one that only its header shows.
    live.write("caddy.log", caddy("203.0.113.2", named=VICTIM, X_Forwarded_For=VICTIM))
    for number in range(21):
        request = line("203.0.113.3", *(("/", 200) if number < 20 else ())).rstrip()
        live.write("main.log", f'{request} "{remote(100 + number)}"\n')
    logs = live.finish()
    assert blocked(logs) == {remote(0)}
    assert sorted(refusals(logs)) == [("203.0.113.2", "relay"), ("203.0.113.3", "relay")]
    assert [notice["src"] for notice in logs.notices("Unlisted_Proxy")] == ["203.0.113.3"]


def test_a_log_obeys_client_header(following):
    live = following(f"""redef Muster::trusted_proxies += {{ {PROXY}/32 }};
        redef Muster::client_header = "X-Real-IP";""")
    live.write("json.log", nginx_json(PROXY, http_x_real_ip=remote(0), http_x_forwarded_for=VICTIM))
    live.write("main.log", f'{line(PROXY).rstrip()} "{VICTIM}"\n')
    assert blocked(live.finish()) == {remote(0)}


def test_a_claimed_agent_protects_only_what_a_browser_could_have_sent(following):
    live = following()
    live.write("plain.log", line(remote(0), agent=BROWSER))
    live.write("plain.log", line(remote(1), "/a/../../etc/passwd", agent=BROWSER))
    live.write("caddy.log", caddy(remote(2), User_Agent=BROWSER))
    live.write("caddy.log", caddy(remote(3), User_Agent=BROWSER, Sec_Fetch_Site="cross-site"))
    for number, scheme in ((4, "https"), (5, "http")):
        fields = {"http_user_agent": BROWSER, "http_sec_fetch_site": "", "scheme": scheme}
        live.write("json.log", nginx_json(remote(number), **fields))
    logs = live.finish()
    assert blocked(logs) == {remote(n) for n in (1, 2, 4)}
    assert sorted(refusals(logs)) == [(remote(n), "browser") for n in (0, 3, 5)]


def test_only_a_contrast_makes_a_logged_reply_a_leak(following):
    live, sizes = following(), (4502, 4686, 4705, 4773, 6383)
    for number, size in enumerate(sizes):
        live.write("app.log", line(REMOTE, "/", 200, size) + line(REMOTE, f"/api/{number}"))
    for number, target in enumerate(
        ("/.env", "/.git/config", "/.npmrc", "/id_rsa", "/phpinfo.php")
    ):
        live.write("app.log", line(remote(number), target, 200, sizes[number], BROWSER))
    live.write("app.log", line(remote(5), "/.htpasswd", 206, 100))
    live.write("app.log", line(remote(50), "/backup.sql", 200, 48_000_000, BROWSER))
    live.write("site.log", line(REMOTE, "/", 200, 9000) + line(REMOTE, "/gone"))
    live.write("site.log", line(remote(6), "/wp-config.php", 200, 5))
    live.write("site.log", line(remote(7), "/?file=../../etc/passwd", 200, 9000))
    live.write("site.log", line(remote(8), "/index.php/.env", 200, 700))
    live.write("site.log", line(remote(51), "/.env", 200, 2000))
    logs = live.finish()
    urgent = {source for source, priority in priorities(logs).items() if priority == "urgent"}
    assert urgent == {remote(50), remote(51)}
    assert would_mail(logs) == ["Muster::Sensitive_URL_Served"] * 2


def test_long_cut_and_folded_lines_count(following):
    live = following()
    live.write("a.log", line(remote(0), "/") + line(remote(1), user="x" * 1000))
    post = line(remote(3), "/wp-login.php", 200, method="POST").rstrip()
    cut = (SYSLOG + line(remote(2), "/.env?" + "a" * 9000))[:8096]
    live.write("b.log", f"{SYSLOG}{post}\n{cut}\n{SYSLOG}message repeated 24 times: [ {post}]\n")
    live.write("c.log", line(remote(4)).replace("\n", "\r") * 2)
    logs = live.finish(7)
    assert Counter((row["src"], row["note"].removeprefix("Muster::")) for row in logs.alarms) == {
        (remote(1), "Sensitive_URL"): 1,
        (remote(2), "Sensitive_URL"): 1,
        (remote(3), "Password_Guessing"): 1,
        (remote(4), "Sensitive_URL"): 2,
    }
    # The agent is cut off, so it may have been a browser's.
    assert refusals(logs) == [(remote(2), "unconfirmed")]


def test_haproxy_in_another_time_zone(following, tmp_path):
    firewall = Firewall(tmp_path)
    live = following(firewall.script, env={"TZ": "EET-2"})
    request = '0/0/0/1/1 404 153 - - ---- 1/1/0/0/0 0/0 "GET /.env HTTP/1.1"'
    live.write("haproxy.log", f"{REMOTE}:40000 [{stamp()[:-6]}.000] web app/a {request}\n")
    wait_for(lambda: firewall.blocked == {f"{REMOTE}/32"}, 20)


def test_100_sites_with_14_rotations_and_equal_first_lines(following, tmp_path):
    live, first = following('redef Muster::state_dir = "../state";'), line(REMOTE, "/health", 200)
    expected = Counter()
    for rotation in range(15):
        for site in range(100):
            path = live.folder / f"site{site}.log"
            for number in range(rotation, 0, -1):
                older = path.with_suffix(f".log.{number - 1}") if number > 1 else path
                older.rename(path.with_suffix(f".log.{number}"))
            live.write(path.name, first + line(remote(site), f"/{site}/{rotation}/.env"))
            expected[f"/{site}/{rotation}/.env"] += 1
        if rotation == 7:
            live.wait_for_lines(1600)
            earlier = live.finish(1600).alarms
        if rotation == 9:
            live = following('redef Muster::state_dir = "../state";')
    assert Counter(row["uri"] for row in earlier + live.finish(1400).alarms) == expected


def test_the_follower_stays_small_on_any_permitted_line(following):
    live, size = following(), 4_000_000
    long_lines = [
        line(REMOTE, "/.env?" + "\\x22" * (size // 4)),
        line(REMOTE, agent='\\"' * (size // 2)),
        line(REMOTE, user="a " * (size // 2)),
        line(REMOTE).rstrip() + ' "' + "1," * (size // 2) + '"\n',
        line(REMOTE).rstrip() + ' ""' * (size // 3) + "\n",
        *(line(REMOTE).rstrip() + f' "{n}{"x" * 60000}"\n' for n in range(200)),
    ]
    live.write("a.log", line(REMOTE, "/") + "".join(long_lines))
    live.write("b.log", caddy(REMOTE) + '{"a":[' + "{}," * (size // 3) + "0]}\n")
    live.write("b.log", caddy(REMOTE, "/" + "\xe9" * (size // 7)))
    live.write("b.log", caddy(REMOTE, **{f"h{n}": "" for n in range(20000)}))
    live.wait_for_lines(len(long_lines) + 5)
    children = Path(f"/proc/{live.zeek.pid}/task").glob("*/children")
    (follower,) = [pid for each in children for pid in each.read_text().split()]
    peak = Path(f"/proc/{follower}/status").read_text().split("VmHWM:")[1].split()[0]
    print(f"the follower's peak is {int(peak) / 1024:.0f} MiB")
    assert int(peak) < 100 * 1024


def test_logs_that_are_not_read_give_a_notice(following):
    live = following('redef InputAscii::path_prefix = "/nowhere";')
    (live.folder / "link.log").symlink_to("gone")
    for number in range(30):
        live.write("good.log", line(remote(number)))
        live.write("odd.log", f"line {number}\n")
    wait_for(lambda: len(live.logs.notices("Access_Log_Not_Read")) == 2, 30)
    logs = live.finish()
    assert {Path(n["sub"]).name for n in logs.notices("Not_Read")} == {"link.log", "odd.log"}
    assert len(logs.alarms) == 30


def test_a_quiet_log_with_a_date_in_its_name_is_read_from_its_end(following, tmp_path):
    (tmp_path / "logs").mkdir()
    path = tmp_path / "logs" / "access_log.2027-01-01"
    path.write_text(line(VICTIM))
    os.utime(path, (0, time.time() - 3600))
    live = following(pattern="access_log.*")
    live.write(path.name, line(REMOTE))
    assert [row["src"] for row in live.finish(1).alarms] == [REMOTE]


@pytest.mark.parametrize("name", ["rootly", "held-out-a", "held-out-b"])
def test_try_finds_what_the_follower_does(following, public, name):
    path, live = public("access-logs") / f"{name}.log", following()
    live.write(path.name, path.read_text("latin-1"))
    followed = live.finish()
    tried = json.loads(muster("try", "--json", "--no-site", path).stdout)["alarms"]

    def of_rules(alarms):
        return Counter((a["src"], a["rule"]) for a in alarms if a["note"].endswith("URL"))

    assert of_rules(tried) == of_rules(followed.alarms)
    print([(row["src"], row["why"]) for row in followed.incidents if row["priority"] == "urgent"])


def test_try_finds_a_guesser_at_a_form(zeek, tmp_path):
    (tmp_path / "log").write_text(line(REMOTE, "/wp-login.php", 200, method="POST") * 12)
    tried = json.loads(muster("try", "--json", "--no-site", tmp_path / "log").stdout)
    assert tried["notices"] == {"Muster::Password_Guessing": 1}
