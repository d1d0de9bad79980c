"""The types of the flags' values."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable

from ..config.addresses import is_host
from ..config.networks import Network, Site, parse_prefix, read_networks, zeek_private_space
from ..weblogs.request import METHOD, address_in


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 30 and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {low:,} to {high:,}"
            )
        return int(text)

    return parse


def prefix(text: str) -> Network:
    try:
        return parse_prefix(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def host(text: str) -> str:
    if not is_host(text) or "%" in text:
        raise argparse.ArgumentTypeError(f"{text!r} is no host name or address")
    return text


def address(text: str) -> bytes:
    if not (packed := address_in(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not an address like 192.0.2.80")
    return packed


def method(text: str) -> str:
    if not METHOD.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a method like GET or POST")
    return text


def interface(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,14}", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not the plain name of an interface")
    return text


def plain_path(text: str) -> str:
    if not re.fullmatch(r"/[\w./+-]*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not an absolute path of plain characters")
    return text


def macs(text: str) -> list[bytes]:
    listed = [word.strip() for word in text.split(",")]
    for word in listed:
        if not re.fullmatch(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", word, re.IGNORECASE):
            raise argparse.ArgumentTypeError(
                f"{word!r} is not a MAC address like 02:00:00:01:00:01"
            )
    return [bytes.fromhex(re.sub("[:-]", "", word)) for word in listed]


def number(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if (
            not re.fullmatch(r"\d*\.?\d+", text[:30], re.ASCII)
            or not low <= float(text[:30]) <= high
        ):
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low:,} to {high:,}")
        return float(text[:30])

    return parse


def site_from(options: argparse.Namespace) -> Site | None:
    if not options.networks and not options.dark:
        return None
    local = read_networks(options.networks) if options.networks else zeek_private_space()
    return Site(local, tuple(options.dark))
