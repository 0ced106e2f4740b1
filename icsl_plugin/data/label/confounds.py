"""Give every row its confounds, from named columns or from tables of their own.

Rows are matched by run and time, or else by index or position. A confound that is missing only in a
run's first row, as fMRIPrep's derivatives are, takes the second row's value.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import bids
from ..frames import (
    Frames,
    by_owner,
    has_column,
    is_default_index,
    is_row_numbering,
    take_column,
    with_index,
)
from ..names import as_list, is_numbered, listing, name_key, positions_of, quoted
from ..notes import Report
from .columns import as_numbers
from .forms import Table, as_pandas, is_table, split_individuals
from .runs import by_recording


def confound_names(confounds: Any) -> list[Hashable] | None:
    """None if the confounds are values. Those repeat, or are numbers in a Series."""
    confounds = as_pandas(confounds)
    if isinstance(confounds, Mapping) or getattr(confounds, "ndim", 1) > 1:
        return None
    names = as_list(confounds)
    if not all(isinstance(name, str | int) for name in names):
        return None
    repeat = len(names) > len(set(names)) * (1 if hasattr(confounds, "ndim") else 2)
    numbers = isinstance(confounds, pd.Series) and confounds.dtype.kind != "O"
    return None if repeat or numbers else names


def match_confounds(
    confounds: Any,
    X: Any,
    pieces: Mapping[Hashable, Table],
    individual: Hashable | None,
    keys: Sequence[Hashable],
) -> Frames:
    """The table of confounds for each piece of `X`, row for row. `keys` name runs and times."""
    confounds = _with_series_as_tables(confounds)
    if is_table(confounds) and not (individual is not None and has_column(confounds, individual)):
        if individual is not None and is_table(X):  # rows beside those of a long table
            whole = pd.DataFrame(X)
            owners = take_column(whole, individual, "the table", "individual")[0]
            confounds = _row_for_row(confounds, whole, "the long table")
            confounds = confounds.set_axis(whole.index).assign(**{str(individual): owners})
        else:
            confounds = {label: [confounds] * len(own) for label, own in by_owner(pieces).items()}
    given = split_individuals(confounds, individual if is_table(confounds) else None)
    labelled, matched = isinstance(confounds, Mapping) or is_table(confounds), {}
    for label, table in confounds_for(pieces, given, labelled).items():
        own = pieces[label]
        if keys and all(has_column(table, key) for key in keys):
            table, own = (with_index(pd.DataFrame(each), keys, label) for each in (table, own))
        elif isinstance(table, pd.DataFrame):
            table = table.drop(columns=[key for key in keys if key in list(table)])
        matched[label] = _row_for_row(table, own, f"individual {quoted(label)}")
    return matched


def _with_series_as_tables(given: Any, depth: int = 0) -> Any:
    """A single confound may come as a Series or a vector, wherever a table may."""
    if isinstance(given := as_pandas(given), Mapping):
        return {label: _with_series_as_tables(own, 1) for label, own in given.items()}
    if isinstance(given, list | tuple) and given:
        if all(map(np.isscalar, given)):
            given = np.array(given)
        elif not depth or hasattr(given[0], "shape"):  # else the rows of a table
            return [_with_series_as_tables(own, 1) for own in given]
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "biufU":
        return given[:, None]
    return given.to_frame() if isinstance(given, pd.Series) else given


def confounds_for(
    pieces: Mapping[Hashable, Any], given: Mapping[Hashable, Any], labelled: bool = True
) -> dict[Hashable, Any]:
    """Each piece's table. Runs are matched by their files' names, or else by position."""
    wanted, offered = by_recording(pieces), by_recording(given)
    if not (labelled and wanted and offered):
        wanted, offered = (by_owner({label: label for label in own}) for own in (pieces, given))
    if not labelled and len(offered) != len(wanted):
        raise DataError(
            f"There are {len(offered)} tables of confounds for {len(wanted)} individuals. "
            "Give one each, in the same order."
        )
    names = bids.match_confounds(list(wanted), list(offered)) if labelled else list(offered)
    tables: dict[Hashable, Any] = {}
    for (owner, labels), name in zip(wanted.items(), names, strict=True):
        if len(offered[name]) != len(labels):
            raise DataError(
                f"Individual {quoted(owner)} has {len(labels)} runs, but its confounds have "
                f"{len(offered[name])}. Give one table of confounds for each run."
            )
        tables |= {label: given[own] for label, own in zip(labels, offered[name], strict=True)}
    return tables


def _row_for_row(confounds: Table, table: Table, whose: str) -> pd.DataFrame:
    """By index where both have one of a kind, and otherwise by position."""
    if isinstance(confounds, pd.DataFrame) and isinstance(table, pd.DataFrame):
        ours, theirs = table.index, confounds.index
        stamped = not is_row_numbering(ours) and not is_row_numbering(theirs)
        numbered = is_row_numbering(ours) and is_row_numbering(theirs)
        # Rows numbered from 0 may be what is left after the first scans were cut.
        fresh = is_default_index(ours) and len(ours) != len(theirs)
        if theirs.is_unique and (stamped or (numbered and not fresh and ours.isin(theirs).all())):
            return confounds.reindex(ours)
    if len(confounds) != len(table):
        raise DataError(
            f"The confounds of {whose} have {len(confounds)} rows, and the data {len(table)}. "
            "Give one row of confounds for each row of data."
        )
    return pd.DataFrame(confounds)


def is_pattern(name: Hashable) -> bool:
    return isinstance(name, str) and "*" in name


def columns_called(frame: pd.DataFrame, names: Sequence[Hashable]) -> list[Hashable]:
    """The names, with a pattern such as 'motion_outlier*' as the columns that fit it, if any."""
    columns: list[Hashable] = []
    for name in names:
        spelt_out = not is_pattern(name) or positions_of(name, list(frame))
        columns += [name] if spelt_out else [k for k in frame if fnmatchcase(str(k), str(name))]
    return list(dict.fromkeys(columns))


def require_patterns_to_fit(frames: Frames, names: Sequence[Hashable]) -> None:
    for name in filter(is_pattern, names):
        if not any(columns_called(frame, [name]) for frame in frames.values()):
            raise DataError(
                f"Nobody has a column that fits the confound {quoted(name)}. Leave it out, or "
                f"choose from {listing(next(iter(frames.values())), 30)}."
            )


def take_confounds(
    frames: Frames, names: list[Hashable], keys: Sequence[Hashable]
) -> tuple[Frames, Frames]:
    """The tables without the named columns, and those columns. Times stay, as columns or index."""
    rest, taken = dict(frames), {}
    for label, frame in frames.items() if names else ():
        if is_numbered(list(frame)):  # the other columns keep their names
            frame = frame.add_prefix("x")
            names = [f"x{name}" if isinstance(name, int) else name for name in names]
        columns = {}
        for name in columns_called(frame, names):
            columns[name], without = take_column(frame, name, label, "confound")
            if name_key(name) not in map(name_key, keys) and without.shape[1] < frame.shape[1]:
                frame = without
        rest[label], taken[label] = frame, pd.DataFrame(columns, range(len(frame)))
    return rest, taken


def as_confounds(
    given: Frames, indexes: list[pd.Index], has_runs: bool, report: Report
) -> list[pd.DataFrame]:
    """Each individual's confounds as numbers, with its runs one after the other."""
    runs = {
        label: pd.DataFrame(values, columns=_distinct_names(given[label]))
        for label, values in as_numbers(given, report).items()
    }
    frames, empty = [], {}
    for (label, parts), index in zip(by_owner(runs).items(), indexes, strict=True):
        # fMRIPrep writes a column for each outlying scan, so runs differ in their columns.
        names = pd.Index([name for part in parts for name in part]).unique()
        values = np.concatenate([part.reindex(columns=names, fill_value=0.0) for part in parts])
        absent = np.isnan(values)
        if (unknown := absent.all(axis=0)).any():
            empty[label], values[:, unknown] = names[unknown][0], 0
        # A derivative has no value in a run's first row. As in nilearn, it takes the second's.
        later = index.get_level_values(0).duplicated() if has_runs else np.arange(len(index)) > 0
        rows, columns = np.nonzero(absent[:-1] & ~absent[later].any(axis=0))
        values[rows, columns] = values[rows + 1, columns]
        frames.append(pd.DataFrame(values, columns=names))
    if empty:
        report.caution(
            f"Confounds without any value, such as {quoted(next(iter(empty.values())))}, were not "
            f"adjusted for in {listing(empty)}."
        )
    return frames


def _distinct_names(frame: pd.DataFrame) -> list[str]:
    names = list(map(str, frame))
    return names if len(set(names)) == len(names) else [f"{n} ({j})" for j, n in enumerate(names)]
