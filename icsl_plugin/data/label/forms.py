"""Bring every form of input to one two-dimensional table per individual."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import limits
from ..frames import Frames, Run, frame_of, take_labels
from ..names import listing, name_key, quoted
from ..notes import caution
from ..population import ONE_TABLE
from .foreign import as_pandas

Table: TypeAlias = np.ndarray | pd.DataFrame

_FORMS = (
    "Give one (rows, variables) array or DataFrame, a list or dict with one per individual, a "
    "3-D array, or a long DataFrame and the name of its individual column."
)


def split_individuals(X: Any, individual: Hashable | None) -> dict[Hashable, Table]:
    """The tables by individual or, if anyone has a list of runs, by Run. Nothing is copied."""
    if isinstance(X, str | bytes | os.PathLike):
        raise DataError(f"{quoted(X)} is a path. Read it first, with read_population(path).")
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
    return tables if individual is None else dict(split_long_tables(as_frames(tables), individual))


def is_table(X: Any) -> bool:
    return isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2


def _holds_runs(own: Any) -> bool:
    if isinstance(own, list | tuple):
        return len(own) > 0 and all(getattr(as_pandas(run), "ndim", 0) == 2 for run in own)
    return getattr(own, "ndim", 0) == 3 and len(own) > 0


def _as_table(table: Any, label: Hashable) -> Table:
    if isinstance(table := as_pandas(table), pd.DataFrame):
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
    if array.dtype.names and array.ndim == 1:
        return frame_of(array)
    if array.ndim != 2:
        raise DataError(
            f"Individual {quoted(label)} is a {type(table).__name__} of shape {array.shape}, "
            f"not a table. {_FORMS}"
        )
    return array


def as_frames(tables: Mapping[Hashable, Table]) -> Frames:
    return {k: own if isinstance(own, pd.DataFrame) else frame_of(own) for k, own in tables.items()}


def require_someone(tables: Mapping[Hashable, Table]) -> None:
    if not tables:
        raise DataError(f"There are no individuals. {_FORMS}")


def split_long_tables(tables: Frames, individual: Hashable) -> Frames:
    """Cut each table by its individual column. Individuals keep their order of appearance."""
    parts: Frames = {}
    homes: dict[Hashable, Hashable] = {}
    for source, table in tables.items():
        owners, rest = take_labels(table, individual, source, "individual")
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
