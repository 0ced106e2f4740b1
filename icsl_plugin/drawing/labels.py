"""Users' names, measured and cut to fit a picture."""

from __future__ import annotations

import re
import unicodedata
from itertools import accumulate

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BREAK_AFTER = " _-./:"


def printable(name: object) -> str:
    """The name as text, without the characters that XML cannot hold."""
    return _CONTROL_CHARACTERS.sub("\ufffd", str(name))


def text_width(text: str) -> float:
    """A slightly generous width in ems, since the reader's font is unknown."""
    return sum(map(_character_width, text))


def shorten(name: object, limit: float) -> str:
    """Fit a name into `limit` ems. The middle goes, as similar names differ at their ends."""
    text = _one_line(name)
    if text_width(text) <= limit:
        return text
    head = text[: _count_fitting(text, (limit - 1) / 2)]
    tail = _count_fitting(text[::-1], limit - 1 - text_width(head))
    return f"{head.rstrip()}…{text[len(text) - tail :].lstrip()}"


def wrap(name: object, limit: float, max_lines: int) -> list[str]:
    """Break a name into lines of at most `limit` ems, between words where it has any."""
    rest, lines = _one_line(name), list[str]()
    while text_width(rest) > limit and len(lines) < max_lines - 1:
        fitting = _count_fitting(rest, limit)
        after_word = max(rest.rfind(mark, 0, fitting) for mark in _BREAK_AFTER) + 1
        cut = after_word if after_word > fitting / 3 else fitting
        lines.append(rest[:cut].rstrip())
        rest = rest[cut:].lstrip()
    return [*lines, shorten(rest, limit)]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def signed(value: float) -> str:
    if 100 <= abs(value) < 1e5:
        return f"{value:+.0f}"
    return f"{value:+.2f}" if 0.1 <= abs(value) < 100 else f"{value:+.2g}"


def _one_line(name: object) -> str:
    return " ".join(printable(name).split())


def _count_fitting(text: str, limit: float) -> int:
    return sum(width <= limit for width in accumulate(map(_character_width, text)))


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MW@%…→":
        return 1.0
    if character in "iljtfrI.,:;'\"|!()[]/- ":
        return 0.35
    return 0.85 if character in "mw" else 0.72 if character.isupper() else 0.59
