"""A followed log gives each line once, through rotations and restarts."""

import gzip
import random
import shutil
import tracemalloc
from copy import deepcopy

import pytest

from zeek_muster.weblogs.files import Logs


def append(path, text):
    with path.open("a") as stream:
        stream.write(text)


def lines_of(log):
    return [line and line.decode() for *_, line in log.new_lines() if line != b"#Fields: a b"]


def rotate(path, number, how):
    old = path.with_name(f"{path.name}.{number}")
    if how == "copytruncate":
        shutil.copy(path, old)
        path.write_text("")
        return
    path.rename(old)
    append(old, f"late {number}\n")
    if how == "compress":
        old.with_name(old.name + ".gz").write_bytes(gzip.compress(old.read_bytes()))
        old.unlink()
    path.touch()


@pytest.mark.parametrize("first", ["", "the same first line"])
@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_rotations_and_restarts(tmp_path, seed, first):
    dice, path = random.Random(seed), tmp_path / "access.log"
    path.write_text("before\nhalf of a li")
    log, written, seen = Logs(str(path), {}, None), [], []
    assert lines_of(log) == []
    append(path, "ne\n")
    for number in range(40):
        if first and not path.read_text():
            written.append(first)
            append(path, f"{first}\n")
        written.append(f"line {number}")
        append(path, f"#Fields: a b\nline {number}\n")
        if dice.random() < 0.4:
            how = dice.choice(("rename", "copytruncate", "compress"))
            rotate(path, number, how)
            written += [f"late {number}"] * (how != "copytruncate")
        if dice.random() < 0.3:
            log = Logs(log.path, deepcopy(log.places), log.caught_up)
        if dice.random() < 0.4:
            seen += lines_of(log)
    assert sorted(seen + lines_of(log)) == sorted(written)


def test_files_that_appear_later_are_read_from_their_start(tmp_path):
    log = Logs(f"{tmp_path}/*.log", {}, None)
    assert lines_of(log) == [] and "does not exist" in log.problems[log.path]
    (tmp_path / "a.log").write_text("one\ntw")
    (tmp_path / "a.log.old").write_text("not this\n")
    assert lines_of(log) == ["one"] and not log.problems
    append(tmp_path / "a.log", "o\n")
    (tmp_path / "b.log").mkdir()
    assert lines_of(log) == ["two"] and "Not a plain file" in log.problems[f"{tmp_path}/b.log"]


def test_a_line_of_100_mb_is_refused_in_little_memory(tmp_path):
    log = Logs(f"{tmp_path}/log", {}, None)
    lines_of(log)
    (tmp_path / "log").write_text(f"one\n{'x' * 10**8}\ntwo\n")
    tracemalloc.start()
    assert lines_of(log) == ["one", None, "two"]
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()


def test_a_copy_is_not_read_while_it_is_made_nor_after(tmp_path):
    path, copy = tmp_path / "access.log", tmp_path / "access.log.1"
    log = Logs(str(path), {}, None)
    lines_of(log)
    path.write_text("one\ntwo\nthree\n")
    assert len(lines_of(log)) == 3
    for text in ("one\n", "one\ntwo\n"):
        copy.write_text(text)
        assert lines_of(log) == []
    path.write_text("one\nfour\n")
    assert lines_of(log) == ["one", "four"]


@pytest.mark.parametrize("name", ["access-2030-01-01T00-00-00.000.log", "access.1.log"])
def test_a_rotated_name_that_the_path_matches_is_not_read_again(tmp_path, name):
    log = Logs(f"{tmp_path}/*.log", {}, None)
    lines_of(log)
    append(tmp_path / "access.log", "one\n")
    assert lines_of(log) == ["one"]
    append(tmp_path / "access.log", "two\n")
    (tmp_path / "access.log").rename(tmp_path / name)
    assert lines_of(log) == ["two"]


def test_a_rotation_between_listing_and_reading_loses_nothing(tmp_path):
    paths = [tmp_path / "a.log", tmp_path / "b.log"]
    logs = Logs(str(tmp_path / "*.log"), {}, 0)
    for path in paths:
        path.write_text(f"same\nold {path.stem}\n")
    reading = logs.new_lines()
    lines = [next(reading)[-1].decode()]
    for path in paths:
        path.rename(path.with_suffix(".log.1"))
        path.write_text(f"same\nnewer {path.stem}\n")
    lines += [line.decode() for *_, line in reading] + lines_of(logs)
    assert sorted(lines) == ["newer a", "newer b", "old a", "old b", *["same"] * 4]


@pytest.mark.parametrize("copied", ["one\n", "one\ntwo\n"])
def test_a_log_that_is_first_seen_between_its_copy_and_its_truncation(tmp_path, copied):
    path, copy = tmp_path / "access.log", tmp_path / "access.log.1"
    log = Logs(str(path), {}, 0)
    path.write_text("one\ntwo\n")
    copy.write_text(copied)
    lines = lines_of(log)
    copy.write_text("one\ntwo\n")
    path.write_text("three\n")
    assert lines + lines_of(log) == ["one", "two", "three"]
