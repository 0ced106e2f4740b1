"""Give every row its confounds, from named columns or from tables of their own."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from ..names import as_list, is_numbered, listing, name_key, quoted
from ..notes import Report
from ..order.stamps import is_default_index, is_row_numbering
from ..order.time_columns import with_index
from .columns import as_numbers
from .forms import Frames, Table, by_owner, has_column, is_table, split_individuals, take_column

_BIDS_ENTITY = re.compile(r"(?<![a-z])(?:sub|ses|run)-[a-zA-Z0-9]+")


def confound_names(confounds: Any) -> list[Hashable] | None:
    """None if the confounds are tables."""
    if isinstance(confounds, Mapping) or getattr(confounds, "ndim", 1) > 1:
        return None
    names = as_list(confounds)
    return names if all(isinstance(name, str | int) for name in names) else None


def match_confounds(
    confounds: Any,
    X: Any,
    pieces: Mapping[Hashable, Table],
    individual: Hashable | None,
    keys: Sequence[Hashable],
) -> Frames:
    """The table of confounds for each piece of `X`, row for row. `keys` name runs and times."""
    if is_table(confounds) and individual is not None and is_table(X):
        if not has_column(confounds, individual):  # rows beside those of a long table
            whole = pd.DataFrame(X)
            owners = take_column(whole, individual, "the table", "individual")[0]
            confounds = _row_for_row(confounds, whole, "the long table")
            confounds = confounds.set_axis(whole.index).assign(**{str(individual): owners})
    elif is_table(confounds) and (individual is None or not has_column(confounds, individual)):
        confounds = {label: [confounds] * len(own) for label, own in by_owner(pieces).items()}
    given = by_owner(split_individuals(confounds, individual if is_table(confounds) else None))
    wanted = by_owner({label: label for label in pieces})
    labelled = isinstance(confounds, Mapping) or is_table(confounds)
    if not labelled and len(given) != len(wanted):
        raise DataError(
            f"There are {len(given)} tables of confounds for {len(wanted)} individuals. "
            "Give one each, in the same order."
        )
    names = _same_individuals(list(wanted), list(given)) if labelled else list(given)
    matched = {}
    for (owner, labels), name in zip(wanted.items(), names, strict=True):
        if len(given[name]) != len(labels):
            raise DataError(
                f"Individual {quoted(owner)} has {len(labels)} runs, but its confounds have "
                f"{len(given[name])}. Give one table of confounds for each run."
            )
        for label, table in zip(labels, given[name], strict=True):
            own, rows = pieces[label], f"individual {quoted(label)}"
            if keys and all(has_column(table, key) for key in keys):
                table, own = (with_index(pd.DataFrame(t), keys, label) for t in (table, own))
            for key in keys:
                if has_column(table, key) and key in list(table):
                    table = take_column(pd.DataFrame(table), key, label, "time")[1]
            matched[label] = _row_for_row(table, own, rows)
    return matched


def _same_individuals(wanted: list[Hashable], given: list[Hashable]) -> list[Hashable]:
    """By label or, as for 'sub-01_bold' and 'sub-01_desc-confounds', by the BIDS subject."""
    entities = {label: _BIDS_ENTITY.findall(str(label)) for label in [*wanted, *given]}
    found = {
        label: [label]
        if label in given
        else [other for other in given if entities[label] and entities[other] == entities[label]]
        for label in wanted
    }
    if lacking := [label for label, names in found.items() if len(names) != 1]:
        raise DataError(
            f"There are no confounds for {listing(lacking)}: they are given for "
            f"{listing(given)}. Label them like the data."
        )
    return [names[0] for names in found.values()]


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


def take_confounds(
    frames: Frames, names: list[Hashable], keys: Collection[str]
) -> tuple[Frames, Frames]:
    """The tables without the named columns, and those columns. Times stay, as columns or index."""
    rest, taken = dict(frames), {}
    for label, frame in frames.items() if names else ():
        if is_numbered(list(frame)):  # the other columns keep their names
            frame = frame.add_prefix("x")
            names = [f"x{name}" if isinstance(name, int) else name for name in names]
        columns = {}
        for name in dict.fromkeys(names):
            columns[name], without = take_column(frame, name, label, "confound")
            if name_key(name) not in keys and without.shape[1] < frame.shape[1]:
                frame = without
        rest[label], taken[label] = frame, pd.DataFrame(columns)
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
