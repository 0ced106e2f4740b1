"""Other libraries' tables as pandas', or the call that would make them so."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

import pandas as pd

from ...errors import DataError
from ..frames import mention_axes
from ..names import as_list, listing, name_key, names_a_clock, names_an_id
from ..notes import Report

_VARIABLES = re.compile(r"variable|var|feature|column|region|roi|parcel|node|channel|sensor|item")
_ADVICE = {  # by a method that tells the library
    "to_data_frame": 'Pass its .to_data_frame(), with time="time", and for epochs runs="epoch" '
    "and no column 'condition'",
    "get_fdata": "Extract its regions' time series first, as with a masker from nilearn",
    "to_df": "Pass its .to_df()",
    "toarray": "Pass its .toarray()",
    "collect": "Pass its .collect()",
}


def as_pandas(X: Any, individual: Hashable | None = None, time: Any = None) -> Any:
    """What is of numpy, pandas or plain Python stays as it is."""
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
