"""Turn the cells of a text file or a worksheet into a DataFrame of labels and numbers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from ..names import is_numbered, is_unnamed, listing, name_key, positions_of, quoted
from ..notes import Report
from ..order.time_columns import whole_if_so
from .cells import Cells, is_number, read_numbers
from .layout import Layout, NoTableError, commonest, lengths_of, turned
from .na_values import NO_CODES, Codes


@dataclass(frozen=True)
class Reading:
    """What the user said about the files, and what only all of them together can tell."""

    individual: Hashable | None
    keys: Sequence[Hashable]  # the columns of individuals, runs and times
    exclude: Sequence[Hashable]
    encoding: str
    decimal: str | None
    columns: Sequence[Hashable]
    transpose: bool
    axes: Sequence[int]  # of a 3-D array: its individuals, rows and variables
    first_row_is_header: bool = False
    margins: frozenset[int] = frozenset()  # columns that are empty in every table with no header
    categorical: Sequence[Hashable] = ()
    codes: Codes = NO_CODES
    report: Report = field(default_factory=Report)


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table as read, with the doubts that only the other tables can settle."""

    frame: pd.DataFrame
    excluded: list[Hashable]  # the names in Reading.exclude that it had
    empty_rows: Sequence[int] = ()  # per row of empty cells, how many data rows precede it
    remarks: Sequence[str] = ()
    first_row: Sequence[str] = ()  # of a table that seems to have no header
    filled: Iterable[bool] = ()  # likewise: which columns hold anything


def sheet_from_frame(frame: pd.DataFrame, where: str, reading: Reading) -> Sheet:
    """For formats that know their own types."""
    frame = frame.T if reading.transpose else frame
    kept, names, excluded = _choose_columns(list(frame.columns), where, reading)
    return Sheet(reading.codes.blank_numbers(frame.iloc[:, kept].set_axis(names, axis=1)), excluded)


def sheet_from_cells(cells: Cells, where: str, separator: str, reading: Reading) -> Sheet:
    if reading.transpose:
        cells, where = turned(cells), f"{where} (transposed)"
    cells = reading.codes.as_no_words(cells)
    layout = Layout(cells, where, separator == " ")
    try:
        return _read_table(cells, layout, separator, reading)
    except DataError as error:
        if layout.width > 1:
            raise
        raise NoTableError(str(error)) from None  # one column with words in it may be a mere list


def _read_table(cells: Cells, layout: Layout, separator: str, reading: Reading) -> Sheet:
    where = layout.where
    known = [key for key in map(name_key, reading.keys) if not key.isdigit()]
    header, whole = layout.split(known, reading.first_row_is_header)
    filled = whole.filled.sum(axis=0) > 0
    body, labels = _without_margins(header, whole, filled, where, reading)
    kept, names, excluded = _choose_columns(labels, where, reading)
    body, lines = body[:, kept], whole.line[:, 0]
    body = reading.codes.blank_cells(body, names)
    owners = [] if reading.individual is None else positions_of(reading.individual, names)
    mostly_numbers = body.number.sum(axis=0) >= body.word.sum(axis=0)
    for j in (j for name in reading.categorical for j in positions_of(name, names)):
        mostly_numbers[j] = not body.word[:, j].any()  # beside '3+', '1' and '2' are labels too
    numeric = [j for j in range(len(names)) if mostly_numbers[j] and j not in owners]

    def locate(row: int, j: int) -> str:
        return f"{where}, line {lines[row]}, column {quoted(names[numeric[j]])}"

    numbers = read_numbers(body[:, numeric], reading.decimal, separator == ";", locate)
    columns: dict[int, Any] = dict(zip(numeric, map(whole_if_so, numbers.T), strict=True))
    frame = pd.DataFrame(
        {
            j: columns[j] if j in columns else _as_labels(body[:, j], j in owners)
            for j in range(len(names))
        }
    ).set_axis(names, axis=1)
    frame = reading.codes.blank_numbers(frame)
    if _ends_in_totals(numbers):
        layout.remarks.append(f"line {lines[-1]} was skipped as a row of totals")
        frame, lines = frame.iloc[:-1], lines[:-1]
    # Without this, a first row of missing values would be lost among the empty rows above.
    above = layout.rows.line[layout.rows.line < lines[0]].max(initial=0)
    empty = cells.line[~cells.filled.any(axis=1), 0]
    places = np.searchsorted(lines, empty[empty > above]).tolist()
    if header:
        return Sheet(frame, excluded, places, layout.remarks)
    first_row = whole.text[0, : lengths_of(whole.filled)[0]].tolist()
    return Sheet(frame, excluded, places, layout.remarks, first_row, filled)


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


def _choose_columns(
    labels: list[Any], where: str, reading: Reading
) -> tuple[list[int], list[Any], list[Hashable]]:
    """The positions and names of the columns that stay, and the names that excluded others."""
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
    dropped = {j for positions in found.values() for j in positions}
    kept = [j for j in range(len(labels)) if j not in dropped]
    if dropped and is_numbered(labels):
        labels = [f"x{j}" for j in labels]  # the rest keep the names that they had
    if not kept:
        raise DataError(f"No column is left once {listing(reading.exclude)} are excluded.")
    return kept, [labels[j] for j in kept], [name for name in found if found[name]]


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
