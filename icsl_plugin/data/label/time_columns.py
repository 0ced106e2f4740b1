"""Move the time column to the index, and keep dates and counters out of the variables.

A column of dates, or a counter with a name such as ``time`` or ``scan``, is taken as the time, with
a warning.
"""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..clock import even_steps
from ..frames import Frames, holds_dates, is_row_numbering, whole_if_so, with_index, without_columns
from ..names import is_numbered, is_unnamed, listing, names_a_counter, positions_of, quoted
from ..notes import Report


def index_by_time(
    frames: Frames, time: list[Hashable], report: Report, from_files: bool = False
) -> Frames:
    """Index each table by the named time columns or, if none is named, by an evident one."""
    indexed = {label: with_index(frame, time, label) for label, frame in frames.items()}
    indexed = _without_saved_index(indexed, report)
    found = _time_like_columns(indexed, from_files)
    if not found:
        return indexed
    if all(is_row_numbering(frame.index) for frame in indexed.values()):
        for name in found:
            if all(_column(frame, name).is_unique for frame in indexed.values()):
                report.caution(
                    f"Column {quoted(name)} holds dates or a counter, so it was taken as the "
                    f'time and not as a variable. To confirm that, pass time="{name}".'
                )
                return index_by_time(indexed, [name], report)
    report.caution(f"Left out, as dates or counters and not variables: {listing(found)}.")
    return {
        label: without_columns(frame, [positions_of(name, list(frame))[0] for name in found])
        for label, frame in indexed.items()
    }


def _column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    return frame.iloc[:, positions_of(name, list(frame))[0]]


def _without_saved_index(frames: Frames, report: Report) -> Frames:
    """Turn the nameless first column that ``to_csv`` writes back into the index."""
    saved: dict[Hashable, pd.Series] = {}
    stripped = dict(frames)
    for label, frame in frames.items():
        while frame.shape[1] and is_unnamed(frame.columns[0]) and _is_index(frame.iloc[:, 0]):
            saved[label], frame = frame.iloc[:, 0], frame.iloc[:, 1:]
        stripped[label] = frame
    usable = len(saved) == len(frames) and all(
        is_row_numbering(frames[label].index) and (column.is_unique or holds_dates(column))
        for label, column in saved.items()
    )
    if usable:
        return {label: own.set_axis(_as_index(saved[label])) for label, own in stripped.items()}
    if doubtful := [label for label, column in saved.items() if not column.is_unique]:
        report.caution(f"Left out the first column of {listing(doubtful)}: it has no name.")
    return stripped


def _is_index(column: pd.Series) -> bool:
    return _as_index(column).dtype.kind != "f" or column.is_monotonic_increasing


def _as_index(column: pd.Series) -> pd.Index:
    return pd.Index(whole_if_so(column) if column.dtype.kind == "f" else column).rename(None)


def _time_like_columns(frames: Frames, from_files: bool) -> list[Hashable]:
    """The columns that hold dates in every table, then those that count its rows."""
    first = next(iter(frames.values()))
    kinds = [(name, dtype.kind) for name, dtype in first.dtypes.items()]
    dates = [name for name, kind in kinds if kind not in "iuf"]
    counters = [name for name, kind in kinds if kind in "iuf" and names_a_counter(name)]
    counters += [0] * (from_files and is_numbered(list(first)) and bool(kinds))
    return [
        name
        for names, fits in ((dates, holds_dates), (counters, _counts_rows))
        for name in names
        if all(
            positions_of(name, list(own)) and fits(_column(own, name)) for own in frames.values()
        )
    ]


def _counts_rows(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if len(values) < 3 or not np.isfinite(values).all() or not column.is_unique:
        return False
    return column.is_monotonic_increasing or even_steps(pd.Index(np.sort(values))) is not None
