"""Move the time column to the index, and keep dates and counters out of the variables."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..label.forms import Frames, Table, has_column, take_column, without_columns
from ..names import as_list, is_numbered, is_unnamed, listing, name_key, positions_of, quoted
from ..notes import Report
from ..population import Population
from ..stacks import stacks
from .clock import even_steps
from .stamps import holds_dates, is_row_numbering

_SORTED_STEPS = 1.3  # their spread over their mean; events at random times have 1
_TIME_NAME = re.compile(
    r"(t|ts|n|i|#|no|nr|id|idx|index|level0|row|obs|observation|time|times|timestamp|timepoint|date"
    r"|datetime|day|week|month|year|hour|minute|second|seconds|sec|ms|tr|scan|volume|vol|frame"
    r"|sample|trial|step|tick|beep|wave|visit|onset|epoch|counter)"
    r"(id|no|nr|num|number|index|ms|sec)?\W*([(\[].*[)\]])?"
)
_BLOCK_NAME = re.compile(r"(run|session|block|night|prompt|signal|occasion)(id|no|nr|num|number)?")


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


def time_names(time: Any, tables: Iterable[Table]) -> list[Hashable]:
    """A tuple is several names, unless it names a column under a header of several rows."""
    if isinstance(time, tuple) and any(has_column(table, time) for table in tables):
        return [time]
    return as_list(time)


def with_index(frame: pd.DataFrame, names: Sequence[Hashable], label: Hashable) -> pd.DataFrame:
    """Make the named columns, or levels, the whole index."""
    levels = []
    for name in names:
        stamps, frame = take_column(frame, name, label, "time")
        levels.append(stamps.rename(str(stamps.name)))
    return frame.set_axis(nest(levels), axis=0) if levels else frame


def nest(levels: list[pd.Index]) -> pd.Index:
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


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
    if not usable:
        if doubtful := [label for label, column in saved.items() if not column.is_unique]:
            report.caution(f"Left out the first column of {listing(doubtful)}: it has no name.")
        return stripped
    return {
        label: frame.set_axis(_as_index(saved[label]), axis=0) for label, frame in stripped.items()
    }


def _is_index(column: pd.Series) -> bool:
    return _as_index(column).dtype.kind != "f" or column.is_monotonic_increasing


def _as_index(column: pd.Series) -> pd.Index:
    return pd.Index(whole_if_so(column) if column.dtype.kind == "f" else column).rename(None)


def whole_if_so(floats: Any) -> Any:
    values = np.asarray(floats, dtype=float)
    whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if whole else values


def _time_like_columns(frames: Frames, from_files: bool) -> list[Hashable]:
    """The columns that hold dates in every table, then those that count its rows."""
    if not frames:
        return []
    first = next(iter(frames.values()))
    headerless = from_files and is_numbered(list(first))
    dates, counters = [], []
    for position, (name, dtype) in enumerate(
        zip(first.columns.tolist(), first.dtypes, strict=True)
    ):
        if dtype.kind not in "iuf":
            dates.append(name)
        elif _TIME_NAME.fullmatch(name_key(name)) or (headerless and position == 0):
            counters.append(name)
    return [
        name
        for names, fits in ((dates, holds_dates), (counters, _counts_rows))
        for name in names
        if all(
            positions_of(name, list(frame)) and fits(_column(frame, name))
            for frame in frames.values()
        )
    ]


def _counts_rows(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if len(values) < 3 or not np.isfinite(values).all() or not column.is_unique:
        return False
    return column.is_monotonic_increasing or even_steps(pd.Index(np.sort(values))) is not None


@np.errstate(over="ignore", invalid="ignore")  # values that large are refused later
def mention_counters(population: Population, time: list[Hashable], report: Report) -> None:
    """Warn of counters among the variables. They stay, since one may be a dose."""
    names = population.variables
    named = np.array(
        [any(p.fullmatch(name_key(n)) for p in (_TIME_NAME, _BLOCK_NAME)) for n in names]
    )
    climbing = ranking = stepping = np.ones(len(names), dtype=bool)
    ticks, moves, total = np.zeros(len(names)), np.zeros(len(names)), 0
    tables = [recording.values for recording in population.recordings]
    complete = [np.flatnonzero(~np.isnan(table[:, 0])) for table in tables]
    for members, stack in stacks(tables, complete):
        if stack.shape[2] < 3:
            continue
        steps = np.diff(stack)
        least, most = steps.min(axis=2), steps.max(axis=2)
        # The gaps between sorted measurements widen in the tails, far beyond those of any clock.
        is_sorted = ~named & (steps.std(axis=2) > _SORTED_STEPS * abs(steps.mean(axis=2))).any(
            axis=0
        )
        climbing = climbing & ((least > 0) | (most < 0)).all(axis=0) & ~is_sorted
        stepping = stepping & (least >= 0).all(axis=0) & ~(is_sorted & (least > 0).all(axis=0))
        for series in stack:
            if not ranking.any():
                break
            spacing = np.diff(np.sort(series))
            even = spacing < 1.01 * spacing.min(axis=1, keepdims=True)
            ranking = ranking & (even.mean(axis=1) > 0.6)
        ticks += (steps == 1).sum(axis=(0, 2))
        moves += (steps != 0).sum(axis=(0, 2))
        total += len(members) * steps.shape[2]
    # If most columns are evenly spaced, they are ranks.
    single = climbing if ranking.mean() > 0.5 else climbing | ranking
    # A rating rises by one in at most a quarter of its steps, and an on-off stimulus in half.
    cycling = ticks > np.where(named, 0.4, 0.6) * total
    # A stimulus that is switched on rises once in each individual.
    stepping = stepping & (moves > np.where(named, 0, len(population.tables)))
    for j in np.flatnonzero(single):
        remedy = (
            "only counts rows, leave it out" if time else f'is the time, pass time="{names[j]}"'
        )
        report.caution(
            f"Column {quoted(names[j])} looks like a counter or a clock, and was kept as a "
            f"variable. If it {remedy}."
        )
    repeating = [names[j] for mask in (stepping, cycling) for j in np.flatnonzero(mask & ~single)]
    if repeating := list(dict.fromkeys(repeating)):
        remedy = "add them to the time columns" if time else f"pass time={json.dumps(repeating)}"
        report.caution(
            f"Kept as variables, though they look like repeating counters: {listing(repeating)}. "
            f"If they count days, prompts or scans, {remedy}; a counter "
            f'of runs goes in runs="{repeating[0]}".'
        )
