"""The arguments of zeekctl muster.block and its kin."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from muster_commands import CommandError, parse


@pytest.mark.parametrize(
    ("words", "prefix", "duration", "why"),
    [
        ("192.0.2.7", "192.0.2.7/32", None, ""),
        ("192.0.2.7 90", "192.0.2.7/32", 90, ""),
        ("192.0.2.7 30s", "192.0.2.7/32", 30, ""),
        ("192.0.2.7 1.5H our ticket 7", "192.0.2.7/32", 5400, "our ticket 7"),
        ("[2001:db8::1] 2 days", "2001:db8::1/128", 172800, ""),
        ("2001:db8::/64 10mins", "2001:db8::/64", 600, ""),
        ("192.0.2.7 abuse", "192.0.2.7/32", None, "abuse"),
    ],
)
def test_a_block(words, prefix, duration, why):
    request = parse("block", words.split())
    assert (request["prefix"], request.get("duration"), request["why"]) == (prefix, duration, why)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("block", "name an address"),
        ("unblock", "name an address"),
        ("block all", "write one like 192.0.2.7"),
        ("exempt 198.18.0.0/15", "list it in an exemption file"),
        ("block 192.0.2.7 0", "write one like 30m"),
        ("block 192.0.2.7 -5m", "write one like 30m"),
        ("block 192.0.2.7 5ms", "write one like 30m"),
        ("block 192.0.2.7 9y", "write one like 30m"),
        ("block 192.0.2.7 " + "x" * 501, "shorten it"),
        ("blocks 192.0.2.7", "one argument too many"),
    ],
)
def test_a_slip_names_its_fix(line, fix):
    command, *words = line.split()
    with pytest.raises(CommandError, match=fix):
        parse(command, words)


@given(st.text("0123456789.-smhdw ", max_size=8))
def test_a_duration_is_refused_or_in_range(text):
    try:
        request = parse("block", ["192.0.2.7", *text.split()])
    except CommandError:
        return
    assert 1 <= request.get("duration", 1) <= 365 * 86400
