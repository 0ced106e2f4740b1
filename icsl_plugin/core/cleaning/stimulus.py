"""Whether a cycle is a task's block design, which is the shared environment and must stay.

A season acts on many variables directly, and so links them falsely. A stimulus has the same phase
in everyone and enters at a few variables, and the graph passes it on to the rest.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .adjustment import Adjuster
from .extremes import Screened
from .waves import Season, frequencies, waves

_EVERYDAY_PERIODS = (7, 365.25)  # in undated rows, these are far more often days than scans
_IN_STEP = 0.5  # of the cycle's power, in the mean over individuals
_SLIGHT = 0.03  # of a variable's own noise: so little of a cycle makes no edge
_PASSED_ON = 0.15  # the cycle that enters directly, as a share of all that the variables show
_RIDGE = 0.02
_DESIGN_SHARE = 0.3  # of a stimulus column's variance at one frequency; on and off has 0.8


def is_stimulus(
    season: Season,
    adjusters: Sequence[Adjuster],
    screened: Sequence[Screened],
    calendar: Sequence[float],
) -> bool:
    if _is_everyday(season, calendar):
        return False
    lines = frequencies([season])
    measures = [
        _amplitudes(each.deviations[rows].clip(-each.limit, each.limit), rows - origin, lines)
        for adjuster, each in zip(adjusters, screened, strict=True)
        for rows in adjuster.stretches
        for origin in rows[:1] * adjuster.runs_have_own_phase
        if len(rows) > 2 * (len(lines) + each.deviations.shape[1])
    ]
    if not measures:
        return False
    shown, direct = np.array(measures).swapaxes(0, 1)
    shared = (shown.mean(axis=0) ** 2).sum(axis=0)
    if shared.sum() < _IN_STEP * (shown**2).mean(axis=0).sum():
        return False
    entries = (direct.mean(axis=0) ** 2).sum(axis=0)
    if len(direct) > 1:
        entries -= direct.var(axis=0, ddof=1).sum(axis=0) / len(direct)
    # The causes of a variable where it enters seem to get it too, but do not show it.
    entries = np.sort(np.minimum(entries, shared).clip(0))[::-1]
    has_one_entry = entries[1:].max(initial=0) < min(_SLIGHT, entries[0] / 10)
    has_few_entries = entries.sum() ** 2 < len(entries) / 2 * (entries @ entries)
    return bool(has_one_entry or (has_few_entries and entries.sum() < _PASSED_ON * shared.sum()))


def _is_everyday(season: Season, calendar: Sequence[float]) -> bool:
    """No task's blocks last a day."""
    if calendar:
        return season.period >= min(calendar)
    return bool(np.isclose(season.period, _EVERYDAY_PERIODS, rtol=0.02).any())


def _amplitudes(values: np.ndarray, times: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """(2, waves, p) in units of noise: in each variable, and in what the others leave of it."""
    regressors = np.column_stack([np.ones(len(times)), np.sqrt(2) * waves(times, lines)])
    slopes = np.linalg.lstsq(regressors, values, rcond=1e-6)[0]
    rest = values - regressors @ slopes
    spreads = np.maximum(rest.std(axis=0), 1e-3)
    shown, rest = slopes[1:] / spreads, rest / spreads
    precision = np.linalg.inv(rest.T @ rest / len(rest) + _RIDGE * np.eye(len(spreads)))
    return np.array([shown, shown @ precision / np.sqrt(precision.diagonal())])


def is_in_design(season: Season, adjuster: Adjuster, calendar: Sequence[float]) -> bool:
    """Whether a column that everyone has in common cycles at this period, or a multiple of it."""
    rows = adjuster.stretches[0]
    columns = adjuster.recording.values[np.ix_(rows, adjuster.common & ~adjuster.monotone)]
    if not columns.size or _is_everyday(season, calendar):
        return False
    columns = columns - columns.mean(axis=0)
    products = waves(rows, 1 / (season.period * np.arange(1, 8))).T @ columns
    powers = 2 * (products[::2] ** 2 + products[1::2] ** 2) / len(rows)
    return bool((powers > _DESIGN_SHARE * (columns**2).sum(axis=0)).any())
