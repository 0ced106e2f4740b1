"""Bring the user's data to a Population."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .population import Population


def as_population(
    X: Any,
    *,
    individual: Hashable | None = None,
    time: Hashable | None = None,
    missing: str = "raise",
    lags: int = 0,
    aligned: bool | None = None,
    method: str = "search",
) -> Population:
    if isinstance(X, Population):
        return X
    if isinstance(X, pd.DataFrame):
        labels = [name for name in (individual, time) if name is not None]
        X = {key: rows.drop(columns=labels) for key, rows in X.groupby(individual, sort=False)}
    tables = dict(X) if isinstance(X, Mapping) else dict(enumerate(X))
    first = next(iter(tables.values()))
    named = isinstance(first, pd.DataFrame)
    names = first.columns if named else [f"x{j}" for j in range(first.shape[1])]
    arrays = tuple(np.array(table, dtype=float) for table in tables.values())
    return Population(arrays, tuple(tables), tuple(map(str, names)), named)
