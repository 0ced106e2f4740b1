"""The strengths that change within a recording, in the user's labels and units."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.types import Estimate
from ..data.population import Population
from ..data.row_times import row_stamps
from .equations import Equations


def change_table(population: Population, estimate: Estimate) -> pd.DataFrame:
    places, strengths = estimate.listed_changes()
    who, lags, effects, causes, rows = places.T
    names = np.array(population.variables, object)
    table = pd.DataFrame(
        {
            "individual": pd.Series(population.individuals).array.take(who),
            "time": times_of(population, who, rows),
            "effect": names[effects],
            "cause": names[causes],
            "before": strengths[:, 0],
            "after": strengths[:, 1],
            "lag": lags,
        }
    )
    return table.take(np.lexsort((rows, who))).reset_index(drop=True)


def times_of(
    population: Population, who: np.ndarray, rows: np.ndarray
) -> Sequence[Any] | np.ndarray:
    """The stamps of these individuals' rows, or else their numbers."""
    times = row_stamps(population) if len(rows) else None
    return rows if times is None else [times[i][row] for i, row in zip(who, rows, strict=True)]


def earlier_effects(estimate: Estimate, position: int, columns: np.ndarray) -> np.ndarray:
    """(rows, p) what earlier strengths add to the last ones, in one individual's lagged columns.

    It is centred over the complete rows.
    """
    size, (places, strengths) = estimate.orders.shape[1], estimate.listed_changes()
    added, own = np.zeros((len(columns), size)), places[:, 0] == position
    used = ~np.isnan(columns).any(axis=1)
    for (_, lag, effect, cause, row), (before, after) in zip(
        places[own], strengths[own], strict=True
    ):
        values = columns[:, lag * size + cause]
        term = (before - after) * (values - values[used].mean()) * (np.arange(len(used)) < row)
        added[:, effect] += term - term[used].mean()
    return added


def with_own_noise(
    equations: Equations,
    estimate: Estimate,
    who: Sequence[int],
    residuals: Callable[[int], np.ndarray],
) -> Equations:
    """Equations hold the last strengths. What earlier ones did in their rows is no noise."""
    places, noise = estimate.listed_changes()[0], list(equations.noise)
    effects = np.unique(places[np.isin(places[:, 0], who), 2])
    tables = [
        own[~np.isnan(own).any(axis=1)] for own in map(residuals, who if effects.size else ())
    ]
    for effect in effects:
        varying = [own[:, effect] for own in tables if own[:, effect].any()]
        pooled = np.concatenate([own / own.std() for own in varying])
        noise[effect] = np.sort(pooled) * np.median([own.std() for own in varying])
    return replace(equations, noise=noise)
