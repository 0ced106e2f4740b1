"""Stamps that start again: times of day at midnight, dates at New Year, years at a century.

Where they do, the order of the rows in the file decides.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

Series = Sequence[np.ndarray]  # for each individual, day or run, its rows in the file's order


def is_in_order(values: np.ndarray, series: Series) -> bool:
    """Whether each series runs forwards or backwards."""
    steps = (np.diff(values[rows]) for rows in series)
    return all((own >= 0).all() or (own <= 0).all() for own in steps)


def count_laps(values: np.ndarray, series: Series) -> np.ndarray | None:
    """1 for the rows after their series starts again, and 0 for the others.

    None unless the file is in order, oldest or newest first, but for one such start in a series.
    """
    steps = np.concatenate([np.diff(values[rows]) for rows in series])
    newest_first = (steps < 0).sum() > (steps > 0).sum()
    laps = np.zeros(len(values), dtype=int)
    for given in series:
        rows = given[::-1] if newest_first else given
        laps[rows[1:]] = (np.diff(values[rows]) < 0).cumsum()
        if laps[rows[-1]] > (values[rows[-1]] < values[rows[0]]):
            return None
    return laps


def unwrap(values: np.ndarray, period: float, series: Series) -> np.ndarray | None:
    """How many periods to add to each value, to follow the file. None if that has no order."""
    if is_in_order(values, series):
        return np.zeros(len(values), dtype=int)
    if (laps := count_laps(values, series)) is None:
        return None
    # Someone who begins just after midnight belongs with those who began just before it.
    starts = np.array([values[rows][laps[rows] == 0].min() for rows in series])
    earliest = after_widest_gap(starts, period)
    for rows, start in zip(series, starts, strict=True):
        laps[rows] += start < earliest
    return laps


def after_widest_gap(values: np.ndarray, period: float) -> float:
    """The value that follows the longest empty stretch of the cycle; in a tie, the lowest."""
    distinct = np.unique(values)
    return distinct[np.diff(distinct, prepend=distinct[-1] - period).round(6).argmax()]
