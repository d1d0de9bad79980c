"""Decodes configuration files as zeekctl does."""

from __future__ import annotations

import codecs


def decode_config(content: bytes) -> str:
    """Follows a byte order mark, and keeps bytes that are not UTF-8 for writing back."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    return content.decode("utf-8-sig", "surrogateescape")


def split_lines(text: str) -> list[str]:
    """Splits as a file opened in text mode does, so line numbers match zeekctl's."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
