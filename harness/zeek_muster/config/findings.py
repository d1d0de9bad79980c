"""What a check reports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Place:
    file: str
    line: int = 1


@dataclass(frozen=True)
class Finding:
    place: Place
    message: str
    advice: bool = False
    # Whether workers would each get a copy of the traffic.
    duplicates: bool = False
    # What replaces the line, where there is one right mend. Empty removes it.
    mended: str | None = None

    def __str__(self) -> str:
        level = "advice" if self.advice else "error"
        return printable(f"{self.place.file}:{self.place.line}: {level}: {self.message}")


def printable(text: str) -> str:
    """Escapes what a terminal would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_json(finding: Finding) -> dict[str, object]:
    return {
        "file": finding.place.file,
        "line": finding.place.line,
        "level": "advice" if finding.advice else "error",
        "message": finding.message,
        "duplicates": finding.duplicates,
        "fixable": finding.mended is not None,
        "text": str(finding),
    }


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def meant(word: str, choices: Iterable[str]) -> str | None:
    """The one choice that a mistyped word is close to."""

    def bare(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    by_spelling = {bare(choice): choice for choice in choices}
    if bare(word) in by_spelling:
        return by_spelling[bare(word)]
    for cutoff in (0.9, 0.8):
        if close := get_close_matches(bare(word)[:60], by_spelling, cutoff=cutoff):
            return by_spelling[close[0]] if len(close) == 1 else None
    return None
