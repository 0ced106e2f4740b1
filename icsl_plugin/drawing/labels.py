"""Users' names, measured and cut to fit a picture."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate, chain, compress
from os.path import commonprefix
from typing import Any

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BREAK_AFTER = " _-./:"
_WORD = re.compile(r"[^ _\-./:]+[ _\-./:]*|[ _\-./:]+")
_NEARLY_ALL = 0.75  # an atlas names most regions by one pattern, and a few deep ones by another
_LONG = 11  # ems; a closed menu or a narrow column shows no more
_FEWEST_LETTERS = 3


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


def distinct(names: Iterable[object], limit: float) -> list[str]:
    """Shorten names so that no two look alike.

    The words that they share go first, and then the ends of long words. Names that would still
    look alike keep where they differ.
    """
    texts = list(map(_one_line, names))
    texts = _without_shared_words(texts, [text_width(text) > min(limit, _LONG) for text in texts])
    labels = [_abbreviated(text, limit) for text in texts]
    for _ in range(3):  # names may differ in several places, of which each round finds one
        for twins in _twins(labels):
            start = len(commonprefix([texts[k] for k in twins]))
            for k in twins:
                labels[k] = _showing(texts[k], start, limit)
    for twins in _twins(labels):
        for k in twins:
            number = f" #{k + 1}"
            labels[k] = shorten(texts[k], limit - text_width(number)) + number
    return labels


def short_names(names: Iterable[Any], limit: float) -> dict[Any, str]:
    """`distinct`, to look names up in."""
    names = list(names)
    return dict(zip(names, distinct(names, limit), strict=True))


def distinct_lines(names: Iterable[object], limit: float, max_lines: int) -> list[list[str]]:
    """As `wrap` for each name, except that no two look alike."""
    texts = list(map(_one_line, names))
    is_cut = ["…" in wrap(text, limit, max_lines)[-1] for text in texts]
    texts = _without_shared_words(texts, is_cut)
    labels = [wrap(text, limit, max_lines) for text in texts]
    if alike := [k for twins in _twins(map("".join, labels)) for k in twins]:
        # A break between words leaves every line but the last at least a third full.
        for k, text in zip(alike, distinct([texts[k] for k in alike], 1.3 * limit), strict=True):
            labels[k] = wrap(text, limit, max_lines)
    return labels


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


def arrow(cause: object, effect: object, lag: int = 0, undecided: bool = False) -> str:
    return f"{cause} →{'?' * undecided} {effect}" + f", lag {lag}" * bool(lag)


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.2g}"


def signed(value: float) -> str:
    if 100 <= abs(value) < 1e5:
        return f"{value:+.0f}"
    return f"{value:+.2f}" if 0.1 <= abs(value) < 100 else f"{value:+.2g}"


def _without_shared_words(texts: list[str], too_long: list[bool]) -> list[str]:
    """If some names are too long, leave out the words that nearly all of those have."""
    split = [_WORD.findall(text) for text in texts]
    stems = [{word.rstrip(_BREAK_AFTER) for word in words} for words in split]
    in_all, in_long = Counter(chain(*stems)), Counter(chain(*compress(stems, too_long)))
    shared = {
        stem
        for stem, count in in_long.items()
        if count >= _NEARLY_ALL * sum(too_long) and 2 * in_all[stem] > len(texts) > 1
    }
    # A beginning that every name has needs no ellipsis.
    is_uniform = all(in_all[stem] == len(texts) for stem in shared)
    return [_without(words, shared, is_uniform) for words in split]


def _without(words: list[str], shared: set[str], silent_start: bool) -> str:
    stems = [word.rstrip(_BREAK_AFTER) for word in words]
    kept = [stem not in shared for stem in stems]
    if not any(kept):
        return "".join(words)
    first = kept.index(True)
    if first and stems[first].isdecimal():  # a number needs the word before it, as in "sub-07"
        first -= 1
        kept[first] = True
    parts = [word if keep else "…" for word, keep in zip(words, kept, strict=True)]
    return re.sub(" ?…+", "…", "".join(parts[first * silent_start :]))


def _abbreviated(text: str, limit: float) -> str:
    """Cut the longest words first, each at its end."""
    for letters in range(int(2 * limit), _FEWEST_LETTERS - 1, -1):
        if text_width(text) <= limit:
            break
        text = re.sub(rf"([A-Za-z]{{{letters}}})(?:[A-Za-z]{{2,}}\.?|[A-Za-z]\.)", r"\1.", text)
    return shorten(text, limit)


def _twins(labels: Iterable[str]) -> list[list[int]]:
    places = defaultdict(list)
    for k, label in enumerate(labels):
        places[label].append(k)
    return [twins for twins in places.values() if len(twins) > 1]


def _showing(text: str, position: int, limit: float) -> str:
    """The text's beginning, and the word or the few characters at `position`."""
    if text_width(text) <= limit:
        return text
    word = max(text.rfind(mark, 0, position) for mark in _BREAK_AFTER) + 1
    start = word if text_width(text[word : position + 1]) < limit / 3 else max(position - 1, 0)
    head = text[: min(start, _count_fitting(text, limit / 4))]
    head += "…" * (len(head) < start)
    rest, room = text[start:], limit - text_width(head)
    return head + (
        rest if text_width(rest) <= room else f"{rest[: _count_fitting(rest, room - 1)]}…"
    )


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
