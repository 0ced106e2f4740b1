"""Bring every form of input to one two-dimensional table per individual."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...errors import DataError
from .. import limits
from ..frames import Frames, Run, frame_of, mention_axes, take_labels
from ..names import as_list, listing, name_key, names_a_clock, names_an_id, quoted
from ..notes import Report, caution
from ..population import ONE_TABLE

Table: TypeAlias = np.ndarray | pd.DataFrame

_FORMS = (
    "Give one (rows, variables) array or DataFrame, a list or dict with one per individual, a "
    "3-D array, or a long DataFrame and the name of its individual column."
)
_VARIABLES = re.compile(r"variable|var|feature|column|region|roi|parcel|node|channel|sensor|item")
_ADVICE = {  # by a method that tells the library
    "to_data_frame": 'Pass its .to_data_frame(), with time="time", and for epochs runs="epoch" '
    "and no column 'condition'",
    "get_fdata": "Extract its regions' time series first, as with a masker from nilearn",
    "to_df": "Pass its .to_df()",
    "toarray": "Pass its .toarray()",
    "collect": "Pass its .collect()",
}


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


def as_pandas(X: Any, individual: Hashable | None = None, time: Any = None) -> Any:
    """Another library's table as pandas'. What is of numpy, pandas or plain Python stays."""
    kind = type(X)
    if hasattr(kind, "coords") and hasattr(kind, "dims") and len(X.dims) > 1:
        return _from_xarray(X, individual, time)
    if hasattr(kind, "to_pandas"):  # polars, pyarrow and xarray
        return X.to_pandas()
    for method in (method for method in _ADVICE if hasattr(kind, method)):
        raise DataError(f"Cannot fit a {kind.__name__} as it is. {_ADVICE[method]}.")
    return X


def _from_xarray(X: Any, individual: Hashable | None, time: Any) -> Any:
    if hasattr(type(X), "data_vars"):  # a Dataset
        X = X.to_array().squeeze("variable") if len(X.data_vars) == 1 else X.to_array()
    if X.ndim == 2:
        return (X.T if _VARIABLES.fullmatch(_singular(X.dims[0])) else X).to_pandas()
    if X.ndim != 3:
        raise DataError(
            f"The array has the dimensions {listing(X.dims)}. Select or stack them down to three: "
            "individuals, time and variables."
        )
    X = X.transpose(*_in_our_order(X, individual, time))
    if not (labels := X.get_index(X.dims[0])).is_unique:
        raise DataError(f"Individual {listing(labels[labels.duplicated()])} is entered twice.")
    tables = {label: own.to_pandas() for label, own in zip(labels.tolist(), X, strict=True)}
    return tables if individual is None else pd.concat(tables, names=[X.dims[0]])


def _in_our_order(X: Any, individual: Hashable | None, time: Any) -> list[Hashable]:
    """The dimensions of individuals, time and variables: as the user says, or as they are named."""
    clues = [
        (0, lambda dim: name_key(dim) == name_key(individual)),
        (1, lambda dim: name_key(dim) in map(name_key, as_list(time))),
        (1, lambda dim: X[dim].dtype.kind in "mM" or _singular(dim) == "time"),
        (0, lambda dim: names_an_id(_singular(dim))),
        (2, lambda dim: _VARIABLES.fullmatch(_singular(dim))),
        (1, lambda dim: names_a_clock(_singular(dim))),
    ]
    left, found = list(X.dims), dict[int, Hashable]()
    for axis, fits in clues:
        if axis not in found and (fitting := list(filter(fits, left))):
            found[axis] = left.pop(left.index(fitting[0]))
    if len(left) > 1 and any(X.dims[axis] != dim for axis, dim in found.items()):
        raise DataError(
            f"The dimensions {listing(left)} of the array could be taken in either order. Name "
            "those of the individuals and of the rows, with individual= and time=."
        )
    if 1 not in found and len(left) > 1:
        mention_axes(X.to_numpy(), Report())
    return [found[axis] if axis in found else left.pop(0) for axis in range(3)]


def _singular(dim: Hashable) -> str:
    return str(dim).lower().removesuffix("s")
