"""Statistics of residual tables, in which rows that were not used are NaN."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..results.fit import Fit

_AUTOCORRELATION_Z = 3.3
_NEGLIGIBLE_AUTOCORRELATION = 0.15


def standardised(table: np.ndarray) -> np.ndarray:
    centred = table - np.nanmean(table, axis=0)
    # Dividing by the largest value first keeps squares of extreme units finite.
    centred /= np.maximum(np.nanmax(np.abs(centred), axis=0), np.finfo(float).tiny)
    spread = np.nanstd(centred, axis=0)
    return centred / np.where(spread > 0, spread, 1)


def standardised_residuals(fit: Fit) -> list[np.ndarray]:
    return [standardised(fit.residuals(i)) for i in range(len(fit.population.tables))]


def used(table: np.ndarray) -> np.ndarray:
    return ~np.isnan(table).any(axis=1)


def autocorrelations(tables: Sequence[np.ndarray]) -> np.ndarray:
    """(m, p) correlations of standardised columns with their previous row."""
    products = [table[1:] * table[:-1] for table in tables]
    means = [np.nansum(each, axis=0) / max(used(each).sum(), 1) for each in products]
    return np.clip(means, -0.99, 0.99)


def typical_autocorrelation(tables: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Per variable: the root mean square over individuals, and whether it is beyond chance."""
    squares = autocorrelations(tables) ** 2
    rows = np.array([used(table).sum() for table in tables])
    size = np.sqrt(squares.mean(axis=0))
    # The bound is that of a single series, since aligned individuals repeat each other.
    beyond_chance = (rows[:, None] * squares).mean(axis=0) > _AUTOCORRELATION_Z**2
    return size, beyond_chance & (size > _NEGLIGIBLE_AUTOCORRELATION)


def agreement(tables: Sequence[np.ndarray]) -> np.ndarray:
    """(m, p) mean correlation of a standardised column with the same column of the others."""
    total = sum(np.nan_to_num(table) for table in tables)
    present = sum(used(table).astype(int) for table in tables)
    return np.array(
        [
            np.nansum(table * (total - table), axis=0) / max((used(table) * (present - 1)).sum(), 1)
            for table in tables
        ]
    )
