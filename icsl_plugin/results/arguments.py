"""Check what the user hands to a graph's `predict` and `simulate`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..data.categories import Labels, as_codes
from ..errors import DataError, ICSLError


def as_table(
    X: Any, names: list[str], causes: np.ndarray, categories: Sequence[Labels]
) -> np.ndarray:
    """(rows, p) in the graph's order. Only the `causes`, given by position, are read."""
    if not isinstance(X, pd.DataFrame) and (np.ndim(X) != 2 or np.shape(X)[1] != len(names)):
        raise DataError(
            f"predict() takes one individual's table, of shape (rows, {len(names)}); got shape "
            f"{np.shape(X)}."
        )
    frame = pd.DataFrame(X).rename(columns=str)
    if list(frame) == list(map(str, range(len(names)))) and not set(frame) & set(names):
        frame = frame.set_axis(names, axis=1)
    table = np.full((len(frame), len(names)), np.nan)
    if lacking := [names[j] for j in causes if names[j] not in frame]:
        raise DataError(
            f"X lacks the causes {', '.join(map(repr, lacking))}. Use the graph's names for the "
            "columns, or pass an array to match them by position."
        )
    for j in causes:
        if isinstance(column := frame[names[j]], pd.DataFrame):
            raise DataError(f"X has several columns called {names[j]!r}. Keep one.")
        if categories[j]:
            table[:, j] = as_codes(column, categories[j], names[j])
            continue
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        bad = column.notna().to_numpy() & ~np.isfinite(numbers)
        if bad.any() or column.dtype.kind in "mMc":
            row = int(bad.argmax())
            raise DataError(
                f"Column {names[j]!r} holds {column.iloc[row]!r} in row {frame.index[row]}. Give "
                "finite numbers, and NaN for a missing one."
            )
        table[:, j] = numbers
    return table


def as_intervention(
    do: Any, names: list[str], rows: int, categories: Sequence[Labels]
) -> dict[int, np.ndarray]:
    """Each variable that is set, by position, with its value in every row."""
    if not isinstance(do, Mapping | pd.Series | pd.DataFrame):
        raise ICSLError(f"Write do={{variable: value}}; got {do!r}.")
    values = {}
    for name, value in do.items():
        if str(name) in names:
            position = names.index(str(name))
        elif isinstance(name, Integral) and 0 <= int(name) < len(names):
            position = int(name)
        else:
            known = ", ".join(map(repr, names[:20])) + (", ..." if names[20:] else "")
            raise ICSLError(f"do names {name!r}, which is not a variable. Use {known}")
        if labels := categories[position]:
            value = as_codes(value if np.ndim(value) else [value], labels, names[position])
        try:
            values[position] = np.broadcast_to(np.asarray_chkfinite(np.asarray(value, float)), rows)
        except (TypeError, ValueError):
            raise ICSLError(
                f"do[{name!r}] must be one {'level' if labels else 'finite number'}, or "
                f"{rows} of them, one for each row."
            ) from None
    return values
