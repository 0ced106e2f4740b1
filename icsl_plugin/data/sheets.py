"""Turn the rows of a text file or a worksheet into a DataFrame of labels and numbers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .layout import Row, find_table
from .names import is_numbered, listing, name_key, positions_of, quoted, tidy_name
from .numerals import is_missing, is_number, read_numbers


@dataclass(frozen=True)
class Reading:
    """What the user said about the files."""

    individual: Hashable | None = None
    time: Hashable | None = None
    exclude: Sequence[Hashable] = ()
    encoding: str = "utf-8"
    decimal: str | None = None
    first_row_is_header: bool = False


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table as read, with the doubts that only the other tables can settle."""

    frame: pd.DataFrame
    excluded: Sequence[Hashable] = ()  # the names in Reading.exclude that it had
    first_row: Sequence[str] = ()  # of a table that seems to have no header
    empty_rows: Sequence[int] = ()  # per row of empty cells, how many data rows precede it
    remarks: list[str] = field(default_factory=list)


def sheet_from_frame(frame: pd.DataFrame, reading: Reading) -> Sheet:
    """For formats that know their own types."""
    kept, names, excluded = _choose_columns(list(frame.columns), reading)
    return Sheet(frame.iloc[:, kept].set_axis(names, axis=1), excluded)


def sheet_from_rows(rows: list[Row], where: str, separator: str, reading: Reading) -> Sheet:
    known = [name_key(name) for name in (reading.individual, reading.time) if name is not None]
    header, body, remarks = find_table(
        [row for row in rows if row.cells],
        where,
        [key for key in known if not key.isdigit()],
        separator == " ",
        reading.first_row_is_header,
    )
    cells, labels = _as_grid(header, body, where)
    kept, names, excluded = _choose_columns(labels, reading)
    columns: dict[Hashable, Any] = {j: cells[:, source] for j, source in enumerate(kept)}
    owners = [] if reading.individual is None else positions_of(reading.individual, names)

    def locate(j: Any, row: int) -> str:
        return f"{where}, line {body[row].line}, column {quoted(names[j])}"

    numeric = {j: own for j, own in columns.items() if j not in owners and _is_numeric(own)}
    numbers = read_numbers(numeric, reading.decimal, separator == ";", locate)
    for j, own in columns.items():
        columns[j] = _whole_if_so(numbers[j]) if j in numbers else _as_labels(own, j in owners)
    frame = pd.DataFrame(columns).set_axis(names, axis=1)
    if _ends_in_totals(list(numbers.values())):
        remarks.append(f"line {body.pop().line} was skipped as a row of totals")
        frame = frame.iloc[:-1]
    lines = [row.line for row in body]
    # Without this, a first row of missing values would be lost among the empty rows above.
    above = [row.line for row in rows if row.cells and row.line < lines[0]]
    empty = [row.line for row in rows if not row.cells and row.line > max(above, default=0)]
    first_row = () if header else [tidy_name(cell) for cell in body[0].cells]
    return Sheet(frame, excluded, first_row, np.searchsorted(lines, empty).tolist(), remarks)


def _as_grid(header: list[str] | None, body: list[Row], where: str) -> tuple[np.ndarray, list[Any]]:
    """The cells as a rectangle, without the empty columns around the table, and its labels."""
    lengths = np.array([len(row.cells) for row in body])
    usual = int(np.bincount(lengths).argmax())
    if header and usual == len(header) + 1 and _starts_with_row_names(body):
        header = ["", *header]  # R leaves no cell above its row names
    width = len(header) if header else max(usual, int(np.quantile(lengths, 0.75)))
    if (lengths > width).any():
        row = body[int((lengths > width).argmax())]
        raise DataError(
            f"{where}, line {row.line} has {len(row.cells)} cells, but "
            f"{'the header has' if header else 'other lines have'} {width}. Look for a stray "
            "cell, a column with no name, or a separator inside a value."
        )
    cells = np.full((len(body), width), "", dtype=object)
    for position, row in enumerate(body):
        cells[position, : len(row.cells)] = row.cells
    used = [
        j
        for j in range(width)
        if (header and header[j]) or any(str(cell).strip() for cell in cells[:, j])
    ]
    if not header:
        return cells[:, used], list(range(len(used)))
    return cells[:, used], [header[j] or f"Unnamed: {place}" for place, j in enumerate(used)]


def _starts_with_row_names(body: list[Row]) -> bool:
    names = [str(row.cells[0]) for row in body]
    if all(name.isdecimal() for name in names):
        return bool((np.diff([float(name) for name in names]) > 0).all())
    return len(set(names)) == len(names) and not any(map(is_number, names))


def _choose_columns(
    labels: list[Any], reading: Reading
) -> tuple[list[int], list[Any], list[Hashable]]:
    found = {name: positions_of(name, labels) for name in reading.exclude}
    dropped = {j for positions in found.values() for j in positions}
    kept = [j for j in range(len(labels)) if j not in dropped]
    if dropped and is_numbered(labels):
        labels = [f"x{j}" for j in labels]  # the rest keep the names that they had
    if not kept:
        raise DataError(f"No column is left once {listing(reading.exclude)} are excluded.")
    excluded = [name for name, positions in found.items() if positions]
    return kept, [labels[j] for j in kept], excluded


def _is_numeric(cells: np.ndarray) -> bool:
    sample = [cell for cell in cells[:: len(cells) // 15 + 1] if not is_missing(cell)]
    return 2 * sum(map(is_number, sample)) >= len(sample)


def _whole_if_so(values: np.ndarray) -> np.ndarray:
    whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if whole else values


def _as_labels(cells: np.ndarray, of_individuals: bool) -> pd.Series:
    """'NA' can be somebody's initials, and '007' is not 7."""
    codes, distinct = pd.factorize(cells)
    texts = [tidy_name(cell) for cell in distinct]
    labels: list[Any] = [
        None if not text or (is_missing(text) and not of_individuals) else text for text in texts
    ]
    if of_individuals and all(text.isdecimal() and str(int(text)) == text for text in texts):
        labels = [int(text) for text in texts]
    return pd.Series(np.array(labels, dtype=object)[codes]).infer_objects()


def _ends_in_totals(columns: list[np.ndarray]) -> bool:
    with np.errstate(all="ignore"):
        agree = [
            np.isclose(np.nansum(own[:-1]), own[-1], rtol=1e-4, atol=0)
            for own in columns
            if len(own) > 3 and np.count_nonzero(own) > 3 and not np.isnan(own[-1])
        ]
    return len(agree) > 1 and all(agree)


def start_alike(first_rows: Sequence[Sequence[str]]) -> bool:
    """Numbers may be names, such as an atlas's, if every table starts with the same ones."""
    first = first_rows[0]
    return (
        len(first_rows) > 1
        and len(set(first)) == len(first) > 1
        and all(set(row) - {""} == set(first) - {""} for row in first_rows)
    )
