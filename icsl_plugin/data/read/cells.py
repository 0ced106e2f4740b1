"""Text files and worksheets as one grid of cells, and the numbers that people write in them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from io import StringIO
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import DataError
from .. import limits
from ..names import quoted

SAMPLE_ROWS = 200
_MISSING = ["", "na", "n/a", "n.a.", "nan", "null", "none", "#n/a", "<na>", "nat", "."]
_UNCLOSED = "a quotation mark is not closed. Close it, or remove it."
_THOUSANDS = {".": ", '’", ",": ". '’"}  # by decimal mark
# pandas' own `thousands` drops the mark wherever it stands, and so would read 2,5 as 25.
_NUMERALS = {
    mark: rf"[-+]?(?:(?:(?:\d+|[1-9]\d?\d?(?:[{thousands}]\d\d\d)+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:e[-+]?\d+)?|inf|infinity)"
    for mark, thousands in _THOUSANDS.items()
}


def _plain(text: str) -> str:
    return re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", normalize("NFKC", text)).strip().lower()


def is_number(cell: object) -> bool:
    """With either decimal mark."""
    return any(re.fullmatch(numeral, _plain(str(cell))) for numeral in _NUMERALS.values())


@dataclass(eq=False)
class Cells:
    """Arrays of one shape, which are indexed together."""

    text: np.ndarray
    line: np.ndarray  # counted from 1, as an editor does
    written: np.ndarray  # False beyond the end of a line
    filled: np.ndarray
    number: np.ndarray
    word: np.ndarray  # neither a number nor missing
    point: np.ndarray  # the value if the decimal mark is a point, or NaN
    comma: np.ndarray  # and if it is a comma

    def __getitem__(self, key: Any) -> Cells:
        return Cells(*(own[key] for own in vars(self).values()))

    def __len__(self) -> int:
        return len(self.text)


def as_cells(grid: np.ndarray, lines: np.ndarray, written: Any = True) -> Cells:
    # Arrow's own functions: on a small file, pandas' wrappers cost more than the work.
    text = pc.utf8_trim_whitespace(pa.array(pd.array(grid.ravel(), dtype="string[pyarrow]")))
    plain = pc.utf8_lower(text)
    for word, digit in (("true", "1"), ("false", "0")):
        plain = pc.if_else(pc.equal(plain, word), digit, plain)
    exotic = pc.match_substring_regex(plain, "[^ -~]")
    if odd := plain.filter(exotic).to_pylist():
        plain = pc.replace_with_mask(plain, exotic, pa.array(map(_plain, odd), plain.type))
    point, comma = _parse(plain, "."), _parse(plain, ",")
    number = ~np.isnan(point) | ~np.isnan(comma)
    return Cells(
        np.asarray(text, object),
        np.repeat(lines, grid.shape[1]),
        np.broadcast_to(written, grid.shape).ravel(),
        np.asarray(pc.not_equal(text, ""), bool),
        number,
        ~number & ~np.asarray(pc.is_in(plain, pa.array(_MISSING, plain.type)), bool),
        point,
        comma,
    )[np.arange(grid.size).reshape(grid.shape)]


def _parse(texts: pa.Array, mark: str) -> np.ndarray:
    fits = pc.match_substring_regex(texts, f"^{_NUMERALS[mark]}$")
    values = np.full(len(texts), np.nan)
    if len(numerals := texts.filter(fits)):
        numerals = pc.replace_substring_regex(numerals, f"[+{_THOUSANDS[mark]}]", "")
        values[np.asarray(fits, bool)] = pc.replace_substring(numerals, ",", ".").cast(pa.float64())
    return values


def find_separator(text: str, decimal: str | None) -> str:
    """The first separator that sets numbers apart in most lines below any title."""
    lines = text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    lines = [re.sub('"[^"]*"', "0", line)[:5000] for line in lines if re.search(r"\d", line)]
    lines = [line for line in lines if not line.startswith("#")] or lines
    sample = lines[len(lines) // 2 :][-9:]
    spaced = any(len(line.split()) > 1 for line in sample)
    if decimal == "," and not spaced and all(map(is_number, sample)):  # one column
        return "\t"
    for separator in "\t;|,":
        if not any(separator in line for line in sample):
            continue
        if 2 * sum(_sets_numbers_apart(line.split(separator)) for line in sample) > len(sample):
            return separator
    return " " if spaced else "\t"


def _sets_numbers_apart(cells: list[str]) -> bool:
    others = [cell.split() for cell in cells if not is_number(cell)]
    run_together = any(len(words) > 1 and all(map(is_number, words)) for words in others)
    return len(cells) > max(len(others), 1) and not run_together


def split_text(text: str, separator: str, where: str) -> Cells:
    """Blank lines go. A line of bare separators stays: it may be a moment with no values."""
    lines = text.split("\n")
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    widths = np.array([line.count(separator) + 1 if line.strip(" ") else 0 for line in lines])
    columns = np.arange(max(widths.max(), 1))
    limits.check_cells(len(lines) * len(columns), where)
    try:
        grid = pd.read_csv(
            StringIO("\n".join(lines) + "\n"),
            sep=separator,
            names=columns,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except pd.errors.ParserError:
        line = 1 + np.argmax([line.count('"') % 2 for line in lines])
        raise DataError(f"{where}, line {line}: {_UNCLOSED}") from None
    spans = np.array(["".join(row).count("\n") + 1 for row in grid])  # quotes can hold line ends
    starts = spans.cumsum() - spans
    # Two stray quotation marks would make one cell of all the rows between them.
    stands_alone = (widths >= np.median(widths)) | [line.startswith("#") for line in lines]
    for start in starts[np.add.reduceat(stands_alone, starts) > 1][:1]:
        raise DataError(f"{where}, line {start + 1}: {_UNCLOSED}")
    widths = np.add.reduceat(widths, starts) - spans + 1
    return as_cells(grid, starts + 1, columns < widths[:, None])[widths > 0]


def read_numbers(
    cells: Cells, decimal: str | None, semicolons: bool, locate: Callable[[int, int], str]
) -> np.ndarray:
    """Each column takes the decimal mark that fits more of its numbers, or else the others' mark.

    `locate` says, for a message, where a row and column are in the file.
    """
    leans = np.sign(np.isnan(cells.point).sum(axis=0) - np.isnan(cells.comma).sum(axis=0))
    own = [{1: ",", -1: ".", 0: ""}[lean] for lean in leans]
    evident = set(own) - {""}
    if not evident and not semicolons and "," not in "".join(cells.text[cells.number]):
        evident = {"."}
    usual = evident.pop() if len(evident) == 1 else ""
    marks = np.array([decimal or mark or usual for mark in own])
    values = np.where(marks == ",", cells.comma, cells.point)
    unread = np.isnan(values) | ((marks == "") & (cells.point != cells.comma))
    for row, j in np.argwhere(cells.word | (cells.number & unread))[:1]:
        raise DataError(f"{locate(row, j)}: {_complaint(cells.text[row, j], str(marks[j]))}")
    return values


def _complaint(cell: str, mark: str) -> str:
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
