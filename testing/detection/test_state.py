"""A standalone Zeek with `state_dir` set, run twice, and stores that cannot be used."""

import json
import signal
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support import SCRIPTS, TRACES, wait_for
from support.live import lines_in
from support.logs import Logs, standalone
from support.traffic import REMOTE, SERVER, remote, with_heartbeat
from zeek_muster.cluster.process import Child
from zeek_muster.traffic.synth import Trace

FORMAT_1 = Path(__file__).with_name("state-format-1.sql")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "state" / "muster.sqlite"


@pytest.fixture
def run(zeek, tmp_path, store):
    def read(trace, script="", **options):
        setting = f'redef Muster::state_dir = "{store.parent}";\n'
        return standalone(zeek, tmp_path, trace, setting + script, **options)

    return read


def attacks(start, server=SERVER):
    trace = with_heartbeat(Trace(), range(start, start + 60))
    trace.fetch(start + 1, REMOTE, server, [b"/.env"] * 3, 200)
    for port in range(30):
        trace.probe(start + 1, remote(0), server, start + port + 1, "refused")
    return trace


def totals(logs):
    last = {row["id"]: row for row in logs.rows("muster_incident")}
    return {r["src"]: (r["id"], r["alarms"], r["probes"], r["ports"]) for r in last.values()}


def test_incidents_go_on_after_a_restart(run):
    first = run(attacks(0))
    assert first.notes == ["Port_Scan", "Sensitive_URL", "Sensitive_URL_Served"]
    assert first.closed == []
    second = run(attacks(100))
    ids = {source: row[0] for source, row in totals(first).items()}
    assert second.notes == []
    assert totals(second) == {
        REMOTE: (ids[REMOTE], "6", "0", "1"),
        remote(0): (ids[remote(0)], "1", "60", "60"),
    }
    third = run(with_heartbeat(Trace(), range(5000, 5100)))
    assert {(row["id"], row["reason"]) for row in third.closed} == {
        (i, "idle") for i in ids.values()
    }
    assert run(attacks(6000)).notes == ["Port_Scan", "Sensitive_URL"]


def test_a_store_of_format_1_opens_whole(run, store):
    """It is what `attacks(0)` left."""
    store.parent.mkdir()
    with closing(sqlite3.connect(store)) as database:
        database.executescript(FORMAT_1.read_text())
    logs = run(attacks(100))
    assert logs.notes == []
    assert sorted(row[1:] for row in totals(logs).values()) == [("1", "60", "60"), ("6", "0", "1")]


def test_a_detector_keeps_values_until_they_expire(run):
    script = """
        type Seen: record { runs: count; };
        event network_time_init()
            {
            local kept = Muster::State::get("Test/seen", Seen);
            local seen = kept$valid ? kept$v as Seen : Seen($runs=0);
            print ++seen$runs;
            Muster::State::put("Test/seen", seen, 1hr);
            }
    """
    printed = [run(with_heartbeat(Trace(), [at]), script).output for at in (0, 3000, 6000, 10000)]
    assert printed == ["1\n", "2\n", "3\n", "1\n"]


# What earlier releases stored of a turn at 1000 s, and whether it names the item 192.0.2.9.
EARLIER_TURNS = {
    "health": ("at", False),
    "mails": ("vector(at)", False),
    "served": ('[$since=at, $rules=set("192.0.2.9")]', True),
    "proxies": ("[$since=at, $proxies=set(192.0.2.9)]", True),
}


@pytest.mark.parametrize("kind", EARLIER_TURNS)
def test_turns_that_an_earlier_release_stored_still_count(run, kind):
    stored, has_item = EARLIER_TURNS[kind]
    script = f"""
        function turn(seconds: double, limit: count, item: string): count
            {{ return Muster::State::take_turn("T", double_to_time(seconds), limit, 1hr, item); }}
        event network_time_init()
            {{
            local at = double_to_time(1000);
            local stored = {stored};
            Muster::State::put("T", stored, 1day);
            print turn(2000, 1, "a"), turn(2000, 2, "192.0.2.9"), turn(3000, 2, "b");
            print turn(4599, 2, "c"), turn(4601, 2, "c"), turn(4602, 3, "c");
            }}
    """
    first = "0, 0, 2" if has_item else "0, 2, 0"
    assert run(with_heartbeat(Trace(), [0]), script).output == f"{first}\n0, 2, 0\n"


def test_a_rewrite_misses_no_value_while_others_expire(run, store):
    """The even ones go while the store is rewritten, and the odd ones take their places."""
    fill = """
        event network_time_init()
            {
            local n = 0;
            while ( ++n <= 60000 )
                Muster::State::put(cat("Test/", n), n, n % 2 == 1 ? 1day : 1sec);
            }
    """
    run(with_heartbeat(Trace(), range(200)), fill)
    with closing(sqlite3.connect(store)) as database:
        (longest,) = database.execute("select max(length(value_str)) from commits").fetchone()
    assert longest < 1_000_000, "the first commit is still there"
    check = """
        event zeek_done()
            {
            local odd = 0;
            for ( _, key in Muster::State::keys("Test/") )
                odd += Muster::State::get(key, count)$valid ? 1 : 0;
            print odd;
            }
    """
    assert run(with_heartbeat(Trace(), [300]), check).output == "30000\n"


def test_removing_a_detector_costs_only_its_own_incidents(run):
    script = """
        redef enum Notice::Type += { Gone };
        event network_time_init() { Muster::raise(Muster::Alarm($note=Gone, $src=198.51.100.9)); }
    """
    run(attacks(0), script)
    logs = run(attacks(100))
    assert (logs.notes, set(totals(logs))) == ([], {REMOTE, remote(0)})


@pytest.mark.soak
def test_the_store_stops_growing(run, store):
    script = """
        event fill(n: count)
            {
            Muster::State::put(cat("Test/", n % 10), string_fill(100000, "x") [: -1], 1day);
            schedule 1sec { fill(n + 1) };
            }
        event network_time_init() { event fill(0); }
    """
    run(attacks(0))
    run(with_heartbeat(Trace(), range(60, 2060)), script)
    assert store.stat().st_size < 70_000_000 < 2000 * 100_000
    assert run(attacks(2100)).notes == []


def test_short_busy_runs_drop_their_outdated_commits(run, store):
    script = """
        event network_time_init()
            {
            local n = 0;
            while ( ++n <= 40000 )
                {
                Muster::State::put(cat("Test/", n), n, 1day);
                if ( n % 4000 == 0 )
                    Muster::State::commit();
                }
            }
    """
    for second in range(7):
        run(with_heartbeat(Trace(), [second]), script)
    with closing(sqlite3.connect(store)) as database:
        (kept,) = database.execute("select count(*) from commits").fetchone()
    # Of more than 70. A rewrite that a stop cuts short begins again in the next run.
    assert 10 <= kept <= 40


def assert_told_once(logs, words):
    assert logs.notes == ["Port_Scan", "Sensitive_URL", "Sensitive_URL_Served", "State_Not_Kept"]
    assert words in logs.notices("State_Not_Kept")[0]["msg"]


def change(store, statement):
    with closing(sqlite3.connect(store)) as database, database:
        database.execute(statement)


DAMAGE = {
    "garbage": lambda store: store.write_bytes(b"not a database " * 1000),
    "cut": lambda store: store.write_bytes(store.read_bytes()[:5000]),
    "value": lambda store: change(store, "update commits set value_str = 'JSONv1;{'"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_kept_and_replaced(run, store, damage):
    run(attacks(0))
    DAMAGE[damage](store)
    size = store.stat().st_size
    assert_told_once(run(attacks(100), allow_complaints=True), "is damaged")
    assert size in [path.stat().st_size for path in store.parent.glob("*.damaged-*")]
    assert run(attacks(200)).notes == []


def test_a_newer_store_is_left_alone(run, store):
    run(attacks(0))
    head = "JSONv1;" + json.dumps({"head": {"format": 3}, "unknown": [1]})
    change(
        store,
        f"update commits set value_str = '{head}' where value_str like '%format%' or rowid = 1",
    )
    before = store.read_bytes()
    assert_told_once(run(attacks(100)), "from a newer Muster")
    assert store.read_bytes() == before


def test_a_locked_store_is_left_alone(run, store):
    run(attacks(0))
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute("begin exclusive")
        assert_told_once(run(attacks(100), allow_complaints=True), "is locked")
    assert run(attacks(200)).notes == []


def test_a_directory_that_cannot_be_made(run, store):
    store.parent.write_text("a file")
    assert_told_once(run(attacks(0), allow_complaints=True), "cannot be written")


def test_a_full_disk(zeek, namespaces, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "test.zeek").write_text("""
        redef Muster::state_dir = "state";
        event network_time_init()
            { Muster::State::put("Test/big", string_fill(900000, "x"), 1day); }
    """)
    pcap = attacks(0).write(tmp_path / "trace.pcap")
    mount = 'mount -t tmpfs -o size=256k none state && exec "$@"'
    command = [zeek.binary, "-r", pcap, SCRIPTS, TRACES / "site.zeek", "test.zeek"]
    subprocess.run(["unshare", "-m", "sh", "-c", mount, "sh", *command], cwd=tmp_path, check=True)
    logs = Logs(tmp_path)
    assert_told_once(logs, "cannot be written")
    assert len(logs.closed) == 2


def sensor(zeek, directory, store, script="", *arguments, env=None):
    """A Zeek with no packets, which runs until it is stopped."""
    directory.mkdir()
    settings = f"""redef exit_only_after_terminate = T;
        redef Muster::state_dir = "{store.parent}";
        redef Muster::status_file = "status.json";
        redef Log::flush_interval = 0.1sec;"""
    (directory / "test.zeek").write_text(script + settings)
    command = [zeek.binary, *arguments, SCRIPTS, TRACES / "site.zeek", "test.zeek"]
    return Child(command, directory / "output.txt", env)


def test_the_store_has_one_owner(zeek, run, store, tmp_path):
    with sensor(zeek, tmp_path / "owner", store) as owner:
        wait_for((tmp_path / "owner" / "status.json").exists)
        for _ in range(2):
            assert_told_once(run(attacks(0)), "is locked")
        owner.send(signal.SIGKILL)
        owner.wait()
    assert run(attacks(0)).notes == ["Port_Scan", "Sensitive_URL", "Sensitive_URL_Served"]


def test_a_zeek_that_is_no_sensor_keeps_nothing(zeek, run, store, tmp_path, monkeypatch):
    ending = "event zeek_init() { terminate(); }"
    with sensor(zeek, tmp_path / "supervisor", store, ending, "-j") as supervisor:
        assert supervisor.wait(60) == 0
    # zeekctl sets this for `process` and `scripts`.
    monkeypatch.setenv("ZEEKCTL_DISABLE_LISTEN", "1")
    assert run(attacks(0)).notes == run(attacks(0)).notes != []
    assert not store.parent.exists()


def test_a_store_that_was_locked_at_the_start_is_not_overwritten(zeek, store, tmp_path):
    def raising(*sources):
        alarms = (f"Muster::raise([$note=Muster::Sensitive_URL, $src={src}]);" for src in sources)
        return f"""@load {SCRIPTS}/respond
            redef Muster::block_command = "echo >>calls";
            redef Muster::unblock_command = "echo >>lifted";
            event zeek_init() {{ {" ".join(alarms)} }}"""

    def placed(name):
        return {line.split()[0] for line in lines_in(tmp_path / name / "calls")}

    def faults():
        path = tmp_path / "second" / "status.json"
        return path.exists() and json.loads(path.read_text())["faults"]

    everyone = {f"{remote(n)}/32" for n in range(3)}
    with sensor(zeek, tmp_path / "first", store, raising(remote(0), remote(1))) as first:
        wait_for(lambda: len(placed("first")) == 2)
        stop(first)
    with ExitStack() as stack, closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute("begin exclusive")
        second = stack.enter_context(
            sensor(zeek, tmp_path / "second", store, raising(remote(1), remote(2)))
        )
        wait_for(faults)
        database.execute("rollback")
        wait_for(lambda: placed("second") == everyone and not faults())
        stop(second)
    with sensor(zeek, tmp_path / "third", store, raising()) as third:
        wait_for(lambda: placed("third") == everyone)
        stop(third)
    assert [row["reason"] for row in Logs(tmp_path / "second").closed] == ["replaced"]
    assert not list(tmp_path.glob("*/lifted"))
    seconds = [int(line.split()[1]) for line in lines_in(tmp_path / "third" / "calls")]
    assert max(seconds) <= 3600


def test_a_feed_does_not_replace_the_list_while_the_store_is_locked(zeek, store, tmp_path):
    listed, feed = tmp_path / "list", tmp_path / "feed"
    feed.write_text("198.18.1.0/24\n")
    script = f"""@load {SCRIPTS}/respond
        redef Muster::block_list_file = "{listed}"; redef Muster::block_feeds += {{ "{feed}" }};"""
    alarm = f"Muster::raise([$note=Muster::Sensitive_URL, $src={remote(0)}]);"
    blocked = f"{remote(0)}/32"

    def status_time():
        path = tmp_path / "second" / "status.json"
        status = json.loads(path.read_text()) if path.exists() else {}
        return status.get("faults") and status["written"]

    with sensor(
        zeek, tmp_path / "first", store, f"{script} event zeek_init() {{ {alarm} }}"
    ) as first:
        wait_for(lambda: lines_in(listed) == [blocked, "198.18.1.0/24"])
        stop(first)
    feed.write_text("198.18.2.0/24\n")
    with ExitStack() as stack, closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute("begin exclusive")
        second = stack.enter_context(sensor(zeek, tmp_path / "second", store, script))
        wait_for(status_time)
        began = status_time()
        wait_for(lambda: status_time() > began + 4)
        assert blocked in lines_in(listed)
        database.execute("rollback")
        wait_for(lambda: lines_in(listed) == [blocked, "198.18.2.0/24"])
        stop(second)


def stop(child):
    child.send(signal.SIGTERM)
    assert child.wait(60) == 0


def test_a_restored_incident_gives_a_notice_with_a_text(run):
    def probing(start):
        trace = with_heartbeat(Trace(), range(start, start + 30))
        trace.fetch(start, REMOTE, SERVER, [b"/word%d" % n for n in range(20)])
        return trace

    run(probing(0))
    (notice,) = run(probing(100), "redef Muster::incident_renotice_interval = 1min;").notices()
    assert notice["msg"].startswith(REMOTE)
