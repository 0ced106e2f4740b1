"""Bring every form of input to one two-dimensional table per individual."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import limits
from ..names import is_numbered, listing, name_key, positions_of, quoted
from ..notes import caution
from ..population import ONE_TABLE

Table: TypeAlias = np.ndarray | pd.DataFrame
Frames: TypeAlias = dict[Hashable, pd.DataFrame]

_FORMS = (
    "Give one (rows, variables) array or DataFrame, a list or dict with one per individual, a "
    "3-D array, or a long DataFrame and the name of its individual column."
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


def split_individuals(X: Any, individual: Hashable | None) -> dict[Hashable, Table]:
    """The tables by individual or, if anyone has a list of runs, by Run. Nothing is copied."""
    if isinstance(X, str | bytes | os.PathLike):
        raise DataError(f"{quoted(X)} is a path. Read it first, with read_population(path).")
    if hasattr(X, "to_pandas"):  # polars and pyarrow
        X = X.to_pandas()
    if is_table(X):
        sources: dict[Hashable, Any] = {ONE_TABLE: X}
    elif isinstance(X, Mapping):
        sources = dict(X)
    elif isinstance(X, Iterable) and getattr(X, "ndim", 1) > 0:
        sources = dict(enumerate(islice(X, limits.MAX_INDIVIDUALS + 1)))
    else:
        hint = "Pass its .data attribute." if hasattr(X, "data") else _FORMS
        raise DataError(f"Cannot fit a {type(X).__name__}. {hint}")
    limits.check_individuals(len(sources))
    if any(map(_holds_runs, sources.values())):
        sources = {
            Run(label, number): run
            for label, own in sources.items()
            for number, run in enumerate(own if _holds_runs(own) else [own], start=1)
        }
    tables = {label: _as_table(table, label) for label, table in sources.items()}
    limits.check_cells(sum(table.shape[0] * table.shape[1] for table in tables.values()))
    return tables if individual is None else dict(split_long_tables(tables, individual))


def is_table(X: Any) -> bool:
    return isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2


def _holds_runs(own: Any) -> bool:
    if isinstance(own, list | tuple):
        return len(own) > 0 and all(len(getattr(run, "shape", ())) == 2 for run in own)
    return isinstance(own, np.ndarray) and own.ndim == 3 and len(own) > 0


def by_owner(pieces: Mapping[Hashable, Any]) -> dict[Hashable, list[Any]]:
    """For each individual, what belongs to its runs."""
    owned: dict[Hashable, list[Any]] = {}
    for label, piece in pieces.items():
        owned.setdefault(label.owner if isinstance(label, Run) else label, []).append(piece)
    return owned


def _as_table(table: Any, label: Hashable) -> Table:
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        raise DataError(
            f"Individual {quoted(label)} is the text {quoted(table)}, not a table. "
            "To read files, use read_population(paths)."
        )
    try:
        array = np.asanyarray(table)
    except (TypeError, ValueError):
        raise DataError(
            f"Individual {quoted(label)} is not a table: its rows differ in length. {_FORMS}"
        ) from None
    if not array.dtype.isnative:  # pandas knows no other byte order
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise DataError(
            f"Individual {quoted(label)} is a {type(table).__name__} of shape {array.shape}, "
            f"not a table. {_FORMS}"
        )
    return array


def require_someone(tables: Mapping[Hashable, Table]) -> None:
    if not tables:
        raise DataError(f"There are no individuals. {_FORMS}")


def split_long_tables(tables: Mapping[Hashable, Table], individual: Hashable) -> Frames:
    """Cut each table by its individual column. Individuals keep their order of appearance."""
    parts: Frames = {}
    homes: dict[Hashable, Hashable] = {}
    for source, table in tables.items():
        owners, rest = take_labels(pd.DataFrame(table), individual, source, "individual")
        codes, labels = pd.factorize(owners)
        limits.check_individuals(len(parts) + len(labels))
        for label, (_, rows) in zip(labels.tolist(), rest.groupby(codes), strict=True):
            if label in parts:
                raise DataError(
                    f"Individual {quoted(label)} is entered twice, in {quoted(homes[label])} and "
                    f"in {quoted(source)}. Remove one, or put its rows in one table."
                )
            parts[label], homes[label] = rows, source
    _mention_lookalikes(parts)
    return parts


def _mention_lookalikes(labels: Iterable[Hashable]) -> None:
    keys = {label: name_key(label) for label in labels}
    counts = Counter(keys.values())
    if alike := [label for label, key in keys.items() if counts[key] > 1]:
        caution(
            f"The individuals {listing(alike)} differ only in spelling, and were kept apart. "
            "If they are the same, spell them alike."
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
    if levels and frame.index.nlevels > 1:
        frame = frame.droplevel(frame.index.names[levels[0]])
    elif levels:
        frame = frame.reset_index(drop=True)
    return values, frame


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


def has_column(table: Table, name: Hashable) -> bool:
    return isinstance(table, pd.DataFrame) and any(
        positions_of(name, labels) for labels in (list(table), [str(n) for n in table.index.names])
    )


def without_columns(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Drop columns by position. A table with no header is numbered afresh."""
    rest = frame.iloc[:, [j for j in range(frame.shape[1]) if j not in positions]]
    return rest.set_axis(range(rest.shape[1]), axis=1) if is_numbered(list(frame)) else rest
