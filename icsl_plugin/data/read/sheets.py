"""Turn a page of a file into a DataFrame of labels and numbers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import DataError
from ..frames import whole_if_so
from ..names import is_numbered, is_unnamed, listing, name_key, positions_of, quoted
from .cells import Cells, is_number, read_numbers
from .layout import Layout, NoTableError, commonest, lengths_of, turned
from .reading import Page, Reading, are_words


class Sheet(NamedTuple):
    """One table as read, with the doubts that only the other tables can settle."""

    frame: pd.DataFrame
    remarks: Sequence[str] = ()
    empty_rows: Sequence[int] = ()  # per row of empty cells, how many data rows precede it
    first_row: Sequence[str] = ()  # of a table that seems to have no header
    filled: Iterable[bool] = ()  # likewise: which columns hold anything


def as_sheet(page: Page, where: str, reading: Reading) -> Sheet:
    cells = page.content
    if isinstance(cells, pd.DataFrame):
        frame = cells.T if reading.transpose else cells
        kept, names = _choose_columns(list(frame.columns), where, reading)
        return Sheet(reading.codes.blank(frame.iloc[:, kept].set_axis(names, axis=1)), page.remarks)
    if reading.transpose:
        cells, where = turned(cells), f"{where} (transposed)"
    # A row of codes is no header and no footnote.
    cells = replace(cells, word=cells.word & ~are_words(cells.text, reading.codes.everything))
    layout = Layout(cells, where, page.separator == " ")
    try:
        return _read_table(cells, layout, page.separator, reading)
    except DataError as error:
        if layout.width > 1:
            raise
        raise NoTableError(str(error)) from None  # one column with words in it may be a mere list


def _read_table(cells: Cells, layout: Layout, separator: str, reading: Reading) -> Sheet:
    where, codes = layout.where, reading.codes
    known = [key for key in map(name_key, reading.keys) if not key.isdigit()]
    header, whole = layout.split(known, reading.first_row_is_header)
    filled = whole.filled.sum(axis=0) > 0
    body, labels = _without_margins(header, whole, filled, where, reading)
    kept, names = _choose_columns(labels, where, reading)
    body, lines = body[:, kept], whole.line[:, 0]
    for j, own in enumerate(codes.of_columns(names)):  # another column's code is a word here
        body.word[:, j] |= are_words(body.text[:, j], [c for c in codes.everything if c not in own])
    owners = [] if reading.individual is None else positions_of(reading.individual, names)
    mostly_numbers = body.number.sum(axis=0) >= body.word.sum(axis=0)
    for j in (j for name in reading.categorical for j in positions_of(name, names)):
        mostly_numbers[j] = not body.word[:, j].any()  # beside '3+', '1' and '2' are labels too
    numeric = [j for j in range(len(names)) if mostly_numbers[j] and j not in owners]

    def locate(row: int, j: int) -> str:
        return f"{where}, line {lines[row]}, column {quoted(names[numeric[j]])}"

    numbers = read_numbers(body[:, numeric], reading.decimal, separator == ";", locate)
    parsed = dict(zip(numeric, map(whole_if_so, numbers.T), strict=True))
    labelled = {
        j: _as_labels(body[:, j], j in owners) for j in range(len(names)) if j not in parsed
    }
    frame = pd.DataFrame(dict(sorted((parsed | labelled).items()))).set_axis(names, axis=1)
    frame = codes.blank(frame)
    if _ends_in_totals(numbers):
        layout.remarks.append(f"line {lines[-1]} was skipped as a row of totals")
        frame, lines = frame.iloc[:-1], lines[:-1]
    # Without this, a first row of missing values would be lost among the empty rows above.
    above = layout.rows.line[layout.rows.line < lines[0]].max(initial=0)
    empty = cells.line[~cells.filled.any(axis=1), 0]
    sheet = Sheet(frame, layout.remarks, np.searchsorted(lines, empty[empty > above]).tolist())
    first_row = whole.text[0, : lengths_of(whole.filled[:1])[0]].tolist()
    return sheet if header else sheet._replace(first_row=first_row, filled=filled)


def _without_margins(
    header: list[str] | None, body: Cells, filled: np.ndarray, where: str, reading: Reading
) -> tuple[Cells, list[Any]]:
    """The table's columns, and their labels."""
    lengths = lengths_of(body.filled)
    if header and commonest(lengths) == len(header) + 1 and _are_row_names(body[:, 0]):
        header = ["", *header]  # R leaves no cell above its row names
    width = len(header) if header else commonest(lengths_of(body.written))
    for row in np.flatnonzero(lengths > width)[:1]:
        raise DataError(
            f"{where}, line {body.line[row, 0]} has {lengths[row]} cells, but "
            f"{'the header has' if header else 'other lines have'} {width}. Look for a stray "
            "cell, a column with no name, or a separator inside a value."
        )
    if header:
        used = [j for j in range(width) if header[j] or filled[j]]
        return body[:, used], [header[j] or f"Unnamed: {k}" for k, j in enumerate(used)]
    used = [j for j in range(width) if j not in reading.margins]
    while len(used) > len(reading.columns) > 0 and not filled[used[-1]]:
        used.pop()
    return body[:, used], list(range(len(used)))


def _are_row_names(column: Cells) -> bool:
    if all(map(str.isdecimal, column.text)):
        return bool((np.diff(column.point) > 0).all())
    return len(set(column.text)) == len(column) and not column.number.any()


def _choose_columns(labels: list[Any], where: str, reading: Reading) -> tuple[list[int], list[Any]]:
    """The positions and names of the columns that stay."""
    if reading.columns:
        own = [label for label in labels if not is_unnamed(label)]
        if len(own) != len(reading.columns) or not all(map(is_number, own)):
            raise DataError(
                f"columns gives {len(reading.columns)} names for files without a header, but "
                f"{where} has the {len(own)} columns {listing(own)}."
                + " Does it need transpose=True?"
                * (len(own) != len(reading.columns))
            )
        given = iter(reading.columns)
        labels = [label if is_unnamed(label) else next(given) for label in labels]
    found = {name: positions_of(name, labels) for name in reading.exclude}
    reading.excluded.update(name for name in found if found[name])
    dropped = {j for positions in found.values() for j in positions}
    kept = [j for j in range(len(labels)) if j not in dropped]
    if dropped and is_numbered(labels):
        labels = [f"x{j}" for j in labels]  # the rest keep the names that they had
    if not kept:
        raise DataError(f"No column is left once {listing(reading.exclude)} are excluded.")
    return kept, [labels[j] for j in kept]


def _as_labels(column: Cells, of_individuals: bool) -> pd.Series:
    """'NA' can be somebody's initials, and '007' is not 7."""
    labels = pd.Series(column.text).str.normalize("NFC")
    if of_individuals and labels.str.fullmatch("0|[1-9][0-9]*").all():
        return labels.map(int)
    return labels.where(column.filled if of_individuals else column.word | column.number)


@np.errstate(all="ignore")
def _ends_in_totals(numbers: np.ndarray) -> bool:
    telling = numbers[:, (np.count_nonzero(numbers, axis=0) > 3) & ~np.isnan(numbers[-1])]
    sums = np.nansum(telling[:-1], axis=0)
    return len(sums) > 1 and np.allclose(sums, telling[-1], rtol=1e-4, atol=0)
