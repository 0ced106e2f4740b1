"""Relations that rise and then fall. No floor, step or skew can make one out of a straight line."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..tuning import TUNING

_SPLITS = (0.3, 0.5, 0.7)  # quantiles of the cause at which the turn is looked for


def turning_pairs(tables: Sequence[np.ndarray], worth: np.ndarray) -> np.ndarray:
    """(p, p) whether a variable clearly both rises and falls over the range of another.

    This is the test by two lines (Simonsohn, 2018), on each individual's (p, rows) table. The turn
    must be clear in all of them together, or twice as clear in one.
    """
    total, in_one = np.zeros(1), np.zeros(1, dtype=bool)
    for t in map(_slopes_on_both_sides, tables, worth):
        total, in_one = total + t, in_one | _oppose(t, 2 * TUNING.clear)
    return in_one | _oppose(total / np.sqrt(len(tables)), TUNING.clear)


def _oppose(t: np.ndarray, bar: float) -> np.ndarray:
    below, above = t
    return ((below * above < 0) & (np.minimum(np.abs(below), np.abs(above)) > bar)).any(axis=0)


def _slopes_on_both_sides(values: np.ndarray, worth: float) -> np.ndarray:
    """(2, splits, p, p) the t statistics of each effect on each cause, below and above a split."""
    splits = np.quantile(values, _SPLITS, axis=1, method="lower")[:, :, None]
    on_side = np.array([values <= splits, values >= splits])
    rows = on_side.sum(axis=-1, keepdims=True)
    causes = on_side * (values - (on_side * values).sum(axis=-1, keepdims=True) / rows)
    causes /= np.sqrt((causes**2).sum(axis=-1, keepdims=True) + 1e-9)
    # The effects are standardised, so a sum of products with a unit vector is about a t statistic.
    return np.sqrt(worth) * (causes @ values.T).swapaxes(-1, -2)
