"""What every step asks of a pandas table: its columns by name, and what its index is."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from ..errors import DataError
from .names import is_numbered, listing, positions_of, quoted
from .notes import Report

Frames: TypeAlias = dict[Hashable, pd.DataFrame]

# pandas reads a date into almost anything, even '1' or 'May', so the text must look like one.
_DATE = re.compile(
    r"\d{4}[/-](0[1-9]|1[0-2])$|(\d{4}[/.-]\d\d?[/.-]\d|\d\d?[/.-]\d\d?[/.-]\d\d)"
    r"|(\w+,? )?(\d\d?\W*)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\W+\d",
    re.IGNORECASE,
)
TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$", re.IGNORECASE)
DURATION = re.compile(r"-?\d+ days \+?\d\d:\d\d:\d\d(\.\d+)?$")
RESTACK = (
    "For a stack of (time, regions, subjects), pass X.transpose(2, 0, 1) or, for files, "
    "transpose=(2, 0, 1)."
)


class FromFiles(dict[Hashable, Any]):
    """What `read_population` returns: a dict that takes its notes along to the fit."""

    notes: tuple[str, ...] = ()


class Run(NamedTuple):
    """Stands for an individual in messages about one of its runs."""

    owner: Hashable
    number: int  # from 1

    def __str__(self) -> str:
        return f"{quoted(self.owner)} (run {self.number})"


def by_owner(pieces: Mapping[Hashable, Any]) -> dict[Hashable, list[Any]]:
    """For each individual, what belongs to its runs."""
    owned: dict[Hashable, list[Any]] = {}
    for label, piece in pieces.items():
        owned.setdefault(label.owner if isinstance(label, Run) else label, []).append(piece)
    return owned


def frame_of(array: np.ndarray) -> pd.DataFrame:
    """Nothing is copied, unless the bytes are in an order that pandas does not know."""
    return pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), copy=False)


def mention_axes(stack: np.ndarray, report: Report) -> None:
    """Warn of a 3-D array whose first axis looks like time: the longest, or a smooth one."""
    individuals, rows, width = stack.shape
    smooth = False
    if individuals >= 30 and stack.size and stack.dtype.kind in "iuf":
        with np.errstate(all="ignore"):
            sample = stack[:, :200, :20] - stack[:, :200, :20].mean(axis=1, keepdims=True)
            near, far = (np.abs(sample[k:] - sample[:-k]).mean() for k in (1, individuals // 3))
            smooth = near < 0.75 * far  # as with a correlation of 0.45 between neighbours
    if smooth or individuals > max(rows, width):
        report.caution(
            f"The axes of the array were taken as {individuals} individuals × {rows} rows × "
            f"{width} variables, but the first looks like time. {RESTACK}"
        )


def take_column(
    frame: pd.DataFrame, name: Hashable, source: Hashable, role: str
) -> tuple[pd.Index, pd.DataFrame]:
    """Separate a column, or a level of the index, from the rest of the table."""
    if not isinstance(name, Hashable):
        raise DataError(f"{role} must be the name of one column; got a {type(name).__name__}.")
    found = positions_of(name, list(frame.columns))
    if len(found) > 1:
        raise DataError(
            f"{quoted(source)} has {len(found)} columns called {quoted(name)}. Keep one."
        )
    levels = positions_of(name, ["" if level is None else level for level in frame.index.names])
    if not found and not levels:
        raise DataError(
            f"The {role} column {quoted(name)} is not in {quoted(source)}, whose columns are "
            f"{listing(frame.columns)}. Name one of those."
        )
    if found:
        values, frame = pd.Index(frame.iloc[:, found[0]]), without_columns(frame, found)
    else:
        values = frame.index.get_level_values(frame.index.names[levels[0]])
    return values, frame.reset_index(frame.index.names[levels[0]], drop=True) if levels else frame


def take_labels(
    frame: pd.DataFrame, name: Hashable, source: Hashable, role: str
) -> tuple[pd.Index, pd.DataFrame]:
    """As `take_column`, for a column that every row needs."""
    labels, rest = take_column(frame, name, source, role)
    if labels.hasnans:
        raise DataError(
            f"The {role} column {quoted(name)} of {quoted(source)} is empty in row "
            f"{labels.isna().argmax()} (from 0). Fill it in, or remove the row."
        )
    return labels, rest


def column_names(frames: Frames) -> list[str]:
    """Those that any of the tables has."""
    return list(dict.fromkeys(str(name) for frame in frames.values() for name in frame))


def has_column(table: Any, name: Hashable) -> bool:
    return isinstance(table, pd.DataFrame) and any(
        positions_of(name, labels) for labels in (list(table), [str(n) for n in table.index.names])
    )


def without_columns(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Drop columns by position. A table with no header is numbered afresh."""
    rest = frame.iloc[:, [j for j in range(frame.shape[1]) if j not in positions]]
    return rest.set_axis(range(rest.shape[1]), axis=1) if is_numbered(list(frame)) else rest


def with_index(frame: pd.DataFrame, names: Sequence[Hashable], label: Hashable) -> pd.DataFrame:
    """Make the named columns, or levels, the whole index."""
    levels = []
    for name in names:
        stamps, frame = take_column(frame, name, label, "time")
        levels.append(stamps.rename(str(stamps.name)))
    return frame.set_axis(nest(levels), axis=0) if levels else frame


def nest(levels: list[pd.Index]) -> pd.Index:
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def whole_if_so(floats: Any) -> Any:
    values = np.asarray(floats, dtype=float)
    whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if whole else values


def joined_labels(moments: pd.Index) -> pd.Index:
    """One label for each moment, such as '3 2' for the second prompt of day 3."""
    if moments.nlevels == 1:
        return moments
    parts = (moments.get_level_values(k).astype(str) for k in range(moments.nlevels))
    return pd.Index(list(map(" ".join, zip(*parts, strict=True))))


def is_row_numbering(index: pd.Index) -> bool:
    """Whether an index is only what is left of pandas' own row numbers."""
    return index.name is None and is_integer_dtype(index.dtype)


def is_default_index(index: pd.Index) -> bool:
    return is_row_numbering(index) and index.equals(pd.RangeIndex(len(index)))


def is_date_text(text: str) -> bool:
    return any(pattern.match(text.strip()) for pattern in (_DATE, TIME_OF_DAY, DURATION))


def holds_dates(values: pd.Series | pd.Index) -> bool:
    """Whether these are dates or times of day, as such or as text."""
    if values.dtype.kind in "mM" or isinstance(values.dtype, pd.PeriodDtype):
        return True
    if is_numeric_dtype(values.dtype):
        return False
    sample = pd.Series(values.take(range(min(len(values), 20))).tolist(), dtype=object).dropna()
    return sum(is_date_text(str(value)) for value in sample) > len(sample) / 2


def is_real(cell: Any) -> bool:
    try:  # numpy would discard the imaginary part
        return not isinstance(cell, np.complexfloating) and isinstance(float(cell), float)
    except (TypeError, ValueError, OverflowError):
        return False
