"""Statistics of residual tables, in which rows that were not used are NaN."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.autocorrelation import autocorrelations
from ..core.cleaning import all_breaks
from ..core.model.design import lagged_columns
from ..results.fit import Fit

_AUTOCORRELATION_Z = 3.3
_NEGLIGIBLE_AUTOCORRELATION = 0.15
_ROWS_PER_LAG, _MOST_LAGS = 8, 40  # autocorrelations further out are mostly noise

Breaks = Sequence[np.ndarray | None]


def standardised(table: np.ndarray) -> np.ndarray:
    centred = table - np.nanmean(table, axis=0)
    # Dividing by the largest value first keeps squares of extreme units finite.
    centred /= np.maximum(np.nanmax(np.abs(centred), axis=0), np.finfo(float).tiny)
    spread = np.nanstd(centred, axis=0)
    return centred / np.where(spread > 0, spread, 1)


def standardised_residuals(fit: Fit) -> list[np.ndarray]:
    """Those of a skipped or clamped column are zero."""
    return [standardised(fit.residuals(i) * (spreads > 0)) for i, spreads in enumerate(fit.spreads)]


def breaks_of(fit: Fit) -> Breaks:
    return [all_breaks(recording) for recording in fit.population.recordings]


def used(table: np.ndarray) -> np.ndarray:
    return ~np.isnan(table).any(axis=1)


def varying(tables: Sequence[np.ndarray]) -> np.ndarray:
    """(m, p) bool: the standardised columns that are not all zero."""
    return np.array([np.nan_to_num(table).any(axis=0) for table in tables])


def mean_where(values: np.ndarray, counted: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean of the `counted` values, or zero if there are none."""
    return (values * counted).sum(axis=axis) / np.maximum(counted.sum(axis=axis), 1)


def previous_rows(table: np.ndarray, breaks: np.ndarray | None) -> np.ndarray:
    return lagged_columns(table, 1, breaks)[:, table.shape[1] :]


def persistence(tables: Sequence[np.ndarray], breaks: Breaks) -> np.ndarray:
    """(m, p) correlations of standardised columns with their previous row."""
    found = [
        autocorrelations(np.nan_to_num(table.T), 1, present=used(table), breaks=own)[:, 0]
        for table, own in zip(tables, breaks, strict=True)
    ]
    return np.clip(found, -0.99, 0.99)


def typical_autocorrelation(
    tables: Sequence[np.ndarray], breaks: Breaks
) -> tuple[np.ndarray, np.ndarray]:
    """Per variable: the root mean square over individuals, and whether it is beyond chance."""
    squares, counted = persistence(tables, breaks) ** 2, varying(tables)
    rows = np.array([used(table).sum() for table in tables])
    size = np.sqrt(mean_where(squares, counted))
    # The bound is that of a single series, since aligned individuals repeat each other.
    beyond_chance = mean_where(rows[:, None] * squares, counted) > _AUTOCORRELATION_Z**2
    return size, beyond_chance & (size > _NEGLIGIBLE_AUTOCORRELATION)


def correlogram(table: np.ndarray) -> np.ndarray:
    """(lags, p) autocorrelations of standardised columns, from lag 1.

    By Bartlett's formula, the chance correlation of two columns has the variance of n / (1 + 2 s)
    independent rows, where s is the sum of the products of their autocorrelations.
    """
    lags = int(np.clip(used(table).sum() // _ROWS_PER_LAG, 1, _MOST_LAGS))
    return autocorrelations(np.nan_to_num(table.T), lags).T


def stimulus_groups(fit: Fit) -> np.ndarray:
    groups = fit.estimate.stimulus_groups
    return np.zeros(len(fit.tables), dtype=int) if groups is None else groups


def agreement(tables: Sequence[np.ndarray], groups: np.ndarray) -> np.ndarray:
    """(m, p) mean correlation of a standardised column with that of the others in its group."""
    filled = np.nan_to_num(np.array(tables))
    present = np.array([used(table) for table in tables])[:, :, None] & varying(tables)[:, None]
    result = np.zeros((len(tables), filled.shape[2]))
    for group in np.unique(groups):
        own, there = filled[groups == group], present[groups == group]
        pairs = (there * (there.sum(axis=0) - 1)).sum(axis=1)
        result[groups == group] = (own * (own.sum(axis=0) - own)).sum(axis=1) / np.maximum(pairs, 1)
    return result
