"""Find the table in a grid of cells: past titles and units, and short of totals and footers."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...errors import DataError
from ..names import listing, name_key, quoted, tidy_name
from .cells import SAMPLE_ROWS, Cells

_TOTAL = re.compile(r"(totals?|sum|grandtotal|mean|average):?")
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)", re.IGNORECASE)  # not a spreadsheet's errors
_DRESSED_NUMBER = re.compile(r"[(<>$€£]\s?\d+[.,]\d+\)?|\d+[.,]\d+[-*%]")
_UNIT = re.compile(
    r"[(\[].*|.*[%/°].*|[kmcnµμ]?(g|m|s|l|V|Hz|Pa|mol)|min|h|sec|bpm|mmHg|a\.?u\.?"
    r"|(count|point|unit|hour|day|year)s?"
)


class NoTableError(DataError):
    """A file or sheet holds prose or notes."""


def lengths_of(marked: np.ndarray) -> np.ndarray:
    """How far the marked cells of each row reach."""
    return (marked * np.arange(1, marked.shape[1] + 1)).max(axis=1, initial=0)


def commonest(lengths: np.ndarray) -> int:
    """The longer one, in a tie."""
    counts = np.bincount(lengths, minlength=1)
    return int(np.flatnonzero(counts == counts.max())[-1])


def turned(cells: Cells) -> Cells:
    """Columns as rows. Titles, footers and comments are left behind."""
    cells = cells[cells.filled.any(axis=1) & (cells.written.sum(axis=1) > 1) & ~_hashed(cells)]
    lengths = lengths_of(cells.filled)
    cells = cells[np.logical_or.accumulate(2 * lengths > lengths.max(initial=0))]
    cells.line = np.indices(cells.text.shape)[1] + 1
    return Cells(*(own.T for own in vars(cells).values()))


def _hashed(cells: Cells) -> np.ndarray:
    return np.array([bool(_COMMENT.match(row[0])) for row in cells.text], dtype=bool)


class Layout:
    """The non-empty rows of a grid, and what is told by the columns that hold numbers.

    `spaced` says that cells were split at spaces, so that a title can have any number of them.
    """

    def __init__(self, cells: Cells, where: str, spaced: bool) -> None:
        self.rows = rows = cells[cells.filled.any(axis=1)]
        self.where, self.spaced = where, spaced
        self.remarks: list[str] = []
        hashed = _hashed(rows)
        later = rows[~hashed & rows.number.any(axis=1)][:SAMPLE_ROWS]
        later = later[len(later) // 2 :]
        self.width = commonest(lengths_of(later.filled))
        self.numeric = later.number.sum(axis=0) > later.word.sum(axis=0)
        self.numeric[self.width :] = False
        # Prose has a number here and there, but not in a column of its own.
        if self.numeric.sum() < (1 if self.width == 1 else 2):
            raise NoTableError(
                f"{where} holds no table: columns of numbers are needed, separated by commas, "
                "semicolons, tabs or spaces."
                + (f" Line {rows.line[-1, 0]} reads {listing(self._texts(-1))}." if rows else "")
            )
        self.numbers = rows.number[:, self.numeric].sum(axis=1)
        self.words = rows.word[:, self.numeric].sum(axis=1)
        # In '#2,0.3,0.2' the first cell is a label, unless its column holds numbers.
        tight = np.array([bool(text[1:2].strip()) for text in rows.text[:, 0]])
        labelled = tight & ~self.numeric[0] & ((rows.filled & ~rows.word).sum(axis=1) >= 2)
        self.comment = hashed & ~labelled

    def split(
        self, known: Sequence[str], first_row_is_header: bool
    ) -> tuple[list[str] | None, Cells]:
        """The header and the body. `known` holds keys of names that the header must have."""
        rows, lines = self.rows, self.rows.line[:, 0]
        start, header = self._stacked_header() or self._header(known)
        alone = (rows.written.sum(axis=1) == 1) & rows.word[:, 0]
        prose = (self.numbers == 0) & ((self.words > 0) | alone)
        title = prose
        if header is None:
            lengths = lengths_of(rows.filled)
            title = prose | ((lengths != self.width) & (self.words > 0))
            title |= (rows.written.sum(axis=1) == 1) & (self.width > 1)
        below = start + np.flatnonzero(~self.comment[start:])
        body = list(below[np.logical_or.accumulate(~title[below])])
        if header is None and first_row_is_header:
            header = self._names(body.pop(0))
        elif len(body) < len(below):
            self.remarks.append(
                f"line {lines[below[0]]}, under the header, was skipped as not data"
                if header
                else f"no line names its {self.width} columns, so they are matched by position"
            )
        firsts = rows.text[:, 0]
        while body and (prose[body[-1]] or self._is_total(firsts[body[-1]])):
            last = body.pop()
            self.remarks.append(
                f"line {lines[last]}, {quoted(firsts[last])}, was skipped as not data"
            )
        if not body:
            raise NoTableError(f"{self.where} has no rows of numbers.")
        return header, rows[body]

    def _is_total(self, label: str) -> bool:
        """On several rows, such a label is an individual's name."""
        return bool(_TOTAL.fullmatch(name_key(label))) and (self.rows.text[:, 0] == label).sum() < 2

    def _texts(self, position: int) -> list[str]:
        length = np.flatnonzero(self.rows.filled[position])[-1] + 1
        return [tidy_name(text) for text in self.rows.text[position, :length]]

    def _names(self, position: int) -> list[str]:
        names = self._texts(position)
        if not self.comment[position]:
            return names
        if names[0] != "#":  # numpy.savetxt writes its header as a comment
            return [names[0].removeprefix("#").lstrip(), *names[1:]]
        return names[1:] if self.spaced and len(names) != self.width else names

    def _stacked_header(self) -> tuple[int, list[str]] | None:
        """pandas, and so yfinance, writes two rows of names and then the name of the index."""
        top = self.rows[:3]
        if lengths_of(top.filled).tolist() != [self.width, self.width, 1]:
            return None
        levels = [names for names in top.text[:2, 1 : self.width] if len(set(names)) > 1]
        if not levels or not self.words[:2].all() or not top.written[2, self.width - 1]:
            return None
        return 3, [top.text[2, 0], *map(" ".join, zip(*levels, strict=True))]

    def _header(self, known: Sequence[str]) -> tuple[int, list[str] | None]:
        """The position after the header, and its names: the row above the data that names most."""
        fullest = int(np.argmax((self.numbers * ~self.comment)[:SAMPLE_ROWS]))
        ranks: dict[int, tuple[bool, bool, bool, int]] = {}
        seen: list[list[str]] = []  # a header that is repeated lies among the data
        for position in range(fullest + 1):
            names, comment = self._names(position), self.comment[position]
            if names in seen or (comment and {"=", ":"} & set("".join(names))):
                continue
            has_known = bool(known) and set(known) <= set(map(name_key, names))
            numbered = not ranks and self._numbers_are_names(position)
            if has_known or numbered or self._words_are_names(position, names):
                fits = self.spaced and len(names) == self.width
                distinct = len(set(names[: self.width]) - {""})
                ranks[position] = has_known, fits, not comment, distinct
                seen.append(names)
        if not ranks:
            return 0, None
        *above, position = (k for k, rank in ranks.items() if rank == max(ranks.values()))
        line = self.rows.line[position, 0]
        is_data = (
            (self.numbers > self.words)
            & ~self.comment
            & (self.rows.written.sum(axis=1) >= self.width)
        )
        is_dressed = any(map(_DRESSED_NUMBER.fullmatch, self.rows.text[position, self.numeric]))
        if above and (is_dressed or is_data[above[0] + 1 : position].any()):
            position = above[0]  # the later one is a row of data with faulty cells
        elif above and self.rows.line[above[-1], 0] == line - 1:
            units = [bool(_UNIT.fullmatch(text)) for text in self.rows.text[position, self.numeric]]
            if np.mean(units) > 0.5:
                position = above[-1]
            elif not self.comment[position]:
                self.remarks.append(
                    f"line {line} was taken as the header, and the one above as a title"
                )
        return position + 1, self._names(position)

    def _words_are_names(self, position: int, names: list[str]) -> bool:
        numbers, count = self.numbers[position], sum(map(bool, names))
        if self.spaced and self.comment[position] and numbers:  # as in "#TR 2 s"
            return False
        # R leaves no cell above its row names.
        fits = len(names) == self.width or (len(names) == self.width - 1 and not numbers)
        enough = count >= max(min(2, self.width), self.numeric.sum() / 2)
        return self.words[position] > numbers and enough and (fits or not self.spaced)

    def _numbers_are_names(self, position: int) -> bool:
        """As in 'time,4,7,9' or '0,1,2' above rows of fractions."""
        row, below = self.rows[position], self.rows[position + 1 : position + 11]
        numbers = row.text[row.number].tolist()
        if not all(map(str.isdecimal, numbers)) or len(set(numbers)) != max(len(numbers), 1):
            return False
        offsets = {int(number) - j for j, number in enumerate(numbers)}
        counting = len(numbers) > 2 and offsets in ({0}, {1})
        fractions = (below.number & (below.point != below.comma)).any(axis=1).all()
        whole_row = len(self._names(position)) == self.width and not self.comment[position]
        return whole_row and fractions and (counting or self.words[position] > 0)
