"""A followed log gives each line once, through rotations and restarts."""

import gzip
import random
import shutil
import tracemalloc
from copy import deepcopy

import pytest

from zeek_muster.weblogs.files import Log


def append(path, text):
    with path.open("a") as stream:
        stream.write(text)


def lines_of(log):
    return [line and line.decode() for _, line, _ in log.new_lines()]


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


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_rotations_and_restarts(tmp_path, seed):
    dice, path = random.Random(seed), tmp_path / "access.log"
    path.write_text("before\nhalf of a li")
    log, written, seen = Log(str(path), {}, None), [], []
    assert lines_of(log) == []
    append(path, "ne\n")
    for number in range(40):
        written.append(f"line {number}")
        append(path, f"#Fields: a b\nline {number}\n")
        if dice.random() < 0.4:
            how = dice.choice(("rename", "copytruncate", "compress"))
            rotate(path, number, how)
            written += [f"late {number}"] * (how != "copytruncate")
        if dice.random() < 0.3:
            log = Log(log.path, deepcopy(log.places), log.caught_up)
        if dice.random() < 0.4:
            seen += lines_of(log)
    assert sorted(seen + lines_of(log)) == sorted(written)


def test_files_that_appear_later_are_read_from_their_start(tmp_path):
    log = Log(f"{tmp_path}/*.log", {}, None)
    assert lines_of(log) == [] and log.problem == "does not exist"
    (tmp_path / "a.log").write_text("one\ntw")
    (tmp_path / "a.log.old").write_text("not this\n")
    assert lines_of(log) == ["one"] and not log.problem
    append(tmp_path / "a.log", "o\n")
    (tmp_path / "b.log").mkdir()
    assert lines_of(log) == ["two"] and "Not a plain file" in log.problem


def test_a_line_of_100_mb_is_refused_in_little_memory(tmp_path):
    log = Log(f"{tmp_path}/log", {}, None)
    lines_of(log)
    (tmp_path / "log").write_text(f"one\n{'x' * 10**8}\ntwo\n")
    tracemalloc.start()
    assert lines_of(log) == ["one", None, "two"]
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()
