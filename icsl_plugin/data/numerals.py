"""Read numbers as people write them, without guessing what a point or a comma means."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Hashable, Mapping

import numpy as np

from ..errors import DataError
from .names import quoted

_MISSING = frozenset(["", "na", "n/a", "n.a.", "nan", "null", "none", "#n/a", "<na>", "nat", "."])
_TRUTH_VALUES = {"true": "1", "false": "0"}
_MINUS_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)")


_WRITTEN_WITH = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_AS_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def _plain(cell: object) -> str:
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_MINUS_SIGNS)
    text = text.strip().lower()
    return _TRUTH_VALUES.get(text, text)


def is_missing(cell: object) -> bool:
    return _plain(cell) in _MISSING


def is_number(cell: object) -> bool:
    """Whether a cell is a number under either convention."""
    text = _plain(cell)
    return any(pattern.fullmatch(text) for pattern in _WRITTEN_WITH.values())


def read_numbers(
    columns: Mapping[Hashable, np.ndarray],
    decimal: str | None,
    semicolons: bool,
    locate: Callable[[Hashable, int], str],
) -> dict[Hashable, np.ndarray]:
    """Convert columns of cells from one file, whose decimal mark is settled by all of them.

    `locate` says, for a message, where a column's row is in the file.
    """
    if decimal != "," and not semicolons:
        try:
            return {name: _read_plain(cells) for name, cells in columns.items()}
        except (TypeError, ValueError, OverflowError):
            pass
    # Cells that a spreadsheet stores as numbers have no marks to read.
    texts = {
        name: [_plain(cell) if isinstance(cell, str) else "" for cell in cells]
        for name, cells in columns.items()
    }
    proven = {name: _proven_mark(column) for name, column in texts.items()}
    marks = {mark for mark in proven.values() if mark}
    if not marks and decimal is None:
        marks = _customary_marks(texts, semicolons)
    numbers = {}
    for name, cells in columns.items():
        mark = decimal or proven[name] or (next(iter(marks)) if len(marks) == 1 else None)
        if mark and (quick := _read_ungrouped(texts[name], mark)) is not None:
            numbers[name] = quick
            continue
        numbers[name] = values = np.full(len(cells), np.nan)
        for row, (cell, text) in enumerate(zip(cells, texts[name], strict=True)):
            if not isinstance(cell, str):
                values[row] = cell
            elif text in _MISSING:
                continue
            elif _WRITTEN_WITH[mark or "."].fullmatch(text) and (mark or not _has_mark(text)):
                values[row] = float(text.translate(_AS_PYTHON[mark or "."]))
            else:
                raise DataError(f"{locate(name, row)}: {_complaint(cell, mark)}")
    return numbers


def _read_plain(cells: np.ndarray) -> np.ndarray:
    try:
        return cells.astype(float)
    except ValueError:
        return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])


def _read_ungrouped(texts: list[str], mark: str) -> np.ndarray | None:
    """The common case at speed: nothing missing, and no separators of thousands."""
    joined = ";".join(texts)
    if (mark == "," and "." in joined) or joined.count(";") >= len(texts):
        return None
    try:
        return np.array(joined.replace(mark, ".").split(";"), dtype=float)
    except ValueError:
        return None


def _has_mark(text: str) -> bool:
    return "." in text or "," in text


def _proven_mark(texts: list[str]) -> str | None:
    """The decimal mark, if some number can be read with only one of the two."""
    for text in filter(_has_mark, texts):
        fitting = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _customary_marks(texts: dict[Hashable, list[str]], semicolons: bool) -> set[str]:
    """What the file's style says when every number fits both conventions, as 1.234 does."""
    filled = [text for column in texts.values() for text in column if text not in _MISSING]
    if semicolons:
        return {mark for mark in ".," if all(mark in text for text in filled)}
    return set() if any("," in text for text in filled) else {"."}


def _complaint(cell: str, mark: str | None) -> str:
    if not is_number(cell):
        return f"{quoted(cell)} is text, not a number. Correct it, or write NA for a missing value."
    if mark:
        return (
            f"{quoted(cell)} does not fit the decimal mark {mark!r} of the other numbers. "
            "Write them all alike."
        )
    return (
        f"in {quoted(cell)} the mark could be a decimal mark or separate thousands. "
        'Pass decimal="," or decimal="." to say which is the decimal mark.'
    )
