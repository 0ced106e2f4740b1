"""Whether a cycle is a task's block design, which is the shared environment and must stay.

A season acts on many variables directly, and so links them falsely. A stimulus has the same phase
in everyone and enters at a few variables, and the graph passes it on to the rest.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..autocorrelation import autocorrelations
from .adjustment import Adjuster
from .extremes import Screened
from .waves import Season, frequencies, waves

_EVERYDAY_PERIODS = (7, 365.25)  # in undated rows, these are far more often days than scans
_IN_STEP = 0.5  # of the cycle's power, in the mean over individuals
_SLIGHT = 0.02  # of a variable's own noise: so little of a cycle makes no edge
_PASSED_ON = 0.1  # the cycle that enters directly, as a share of all that the variables show
_SMOOTH = 0.2  # scans follow the one before by more than this, once the cycle is out
_RIDGE = 0.02
_DESIGN_HARMONICS = 7  # of its blocks, that a stimulus column may leave unexplained
_REPEATED = 0.015  # of a column's range
_REPEATING_ROWS = 0.5  # convolving and filtering change the first and the last blocks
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
        _measure(each.deviations[rows].clip(-each.limit, each.limit), rows - origin, lines)
        for adjuster, each in zip(adjusters, screened, strict=True)
        for rows in adjuster.stretches
        for origin in rows[:1] * adjuster.runs_have_own_phase
        if len(rows) > 2 * (len(lines) + each.deviations.shape[1])
    ]
    if not measures:
        return False
    shown, direct, memory = map(np.array, zip(*measures, strict=True))
    shared = (shown.mean(axis=0) ** 2).sum(axis=0)
    if shared.sum() < _IN_STEP * (shown**2).mean(axis=0).sum():
        return False
    entries = (direct.mean(axis=0) ** 2).sum(axis=0)
    if len(direct) > 1:
        entries -= direct.var(axis=0, ddof=1).sum(axis=0) / len(direct)
    # The causes of a variable where it enters seem to get it too, but do not show it.
    entries = np.sort(np.minimum(entries, shared).clip(0))[::-1]
    has_one_entry = entries[1:].sum() < min(_SLIGHT, entries[0] / 10)
    has_few_entries = entries.sum() ** 2 < len(entries) / 2 * (entries @ entries)
    is_passed_on = has_few_entries and entries.sum() < _PASSED_ON * shared.sum()
    # A season that raises a whole chain can look passed on, so this needs rows like a scan's too.
    return bool(has_one_entry or (is_passed_on and memory.mean() > _SMOOTH))


def _is_everyday(season: Season, calendar: Sequence[float]) -> bool:
    """No task's blocks last a day."""
    if calendar:
        return season.period >= min(calendar)
    return bool(np.isclose(season.period, _EVERYDAY_PERIODS, rtol=0.02).any())


def _measure(values: np.ndarray, times: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, ...]:
    """The cycle in each variable and in what the others leave of it, then the rest's memory.

    The first two are (waves, p), in units of noise.
    """
    regressors = np.column_stack([np.ones(len(times)), np.sqrt(2) * waves(times, lines)])
    slopes = np.linalg.lstsq(regressors, values, rcond=1e-6)[0]
    rest = values - regressors @ slopes
    spreads = np.maximum(rest.std(axis=0), 1e-3)
    shown, rest = slopes[1:] / spreads, rest / spreads
    precision = np.linalg.inv(rest.T @ rest / len(rest) + _RIDGE * np.eye(len(spreads)))
    return shown, shown @ precision / np.sqrt(precision.diagonal()), autocorrelations(rest.T, 1)


def is_in_design(season: Season, adjuster: Adjuster, calendar: Sequence[float]) -> bool:
    """Whether a stimulus column cycles at this period, or at a multiple of it."""
    rows = adjuster.stretches[0]
    if _is_everyday(season, calendar) or len(rows) < 2:
        return False
    values = adjuster.recording.values[rows]
    values = values - values.mean(axis=0)
    periods = season.period * np.arange(1, _DESIGN_HARMONICS + 1)
    products = waves(rows, 1 / periods).T @ values
    powers = 2 * (products[::2] ** 2 + products[1::2] ** 2) / len(rows)
    cycling = np.argwhere(powers > _DESIGN_SHARE * (values**2).sum(axis=0))
    return any(_is_stimulus_column(adjuster, j, round(periods[k])) for k, j in cycling)


def _is_stimulus_column(adjuster: Adjuster, column: int, period: int) -> bool:
    """It is no counter, and is identical in everyone or repeats as no measurement does."""
    values, steps = adjuster.complete[:, column], adjuster.steps[:, column]
    if adjuster.monotone[column] or np.mean(steps == 1) > 0.5:
        return False
    repeats = np.abs(values[period:] - values[:-period]) < _REPEATED * np.ptp(values)
    return bool(adjuster.common[column] or repeats.sum() > _REPEATING_ROWS * len(repeats))
