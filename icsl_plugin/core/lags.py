"""The number of lags that ``lags="auto"`` stands for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .autocorrelation import autocorrelations
from .cleaning import clean_with_steps
from .delays import Series, lags_needed
from .model.design import common_columns, make_design
from .tuning import TUNING
from .types import Options, Recording

_LAGS_CHECKED = 5  # rows over which a filter's overshoot shows
# What one lag leaves of an autoregression has autocorrelations of a total size under 0.05. Of
# simulated BOLD it is over 0.15, and they swing below zero.
_SMOOTH, _OVERSHOOT = 0.08, -0.03
_MOST = 0.6  # of the variables
_ROWS_PER_VARIABLE = 10  # with fewer, a variable is regressed on its own past alone
_LEAST_MEMORY = 0.05  # the share of the variance that one lag explains of a smooth series


def choose_lags(recordings: Sequence[Recording], options: Options) -> int:
    """As many as the data show a use for, and none where they would only describe a filter."""
    # An event whose effect comes rows later looks like a spike until the lags are known.
    cleaned = clean_with_steps(recordings, replace(options, artefacts="keep"))
    everyone = list(map(Series.of, cleaned.tables, cleaned.breaks))
    size, most = cleaned.tables[0].shape[1], affordable_lags(everyone, TUNING.most_lags)
    common = np.zeros(size, dtype=bool)
    if len(everyone) > 1 and len({len(table) for table in cleaned.tables}) == 1:
        common = common_columns((make_design(table, 0) for table in cleaned.tables), size)
    if not (most and cleaned.in_time_order) or are_smooth(everyone, ~common):
        return 0
    allowed = options.constraints.candidates(most, common)[:, size:]
    return lags_needed(everyone, allowed, imitated_share(recordings))


def imitated_share(recordings: Sequence[Recording]) -> float:
    """Taking out the offsets of short runs leaves a correlation of 1 / rows at every lag."""
    runs = sum(1 if own.runs is None else len(np.unique(own.runs)) for own in recordings)
    return (2 * runs / sum(len(own.values) for own in recordings)) ** 2


def affordable_lags(everyone: Sequence[Series], most: int) -> int:
    """Each lag costs a row at the start, and after every gap and break."""
    kept = np.zeros(1 + most)
    for own in everyone:
        first = Series(np.fmax.reduce(own.values, axis=1, keepdims=True), own.breaks)
        known = ~np.isnan(np.hstack([first.values, first.past(most)]))
        kept += known.cumprod(axis=1).sum(axis=0)
    return int((kept[1:] >= TUNING.rows_kept * kept[0]).sum())


def are_smooth(everyone: Sequence[Series], columns: np.ndarray) -> bool:
    """Whether these columns were blurred or filtered, so that lags distort the same-row edges.

    What one lag leaves of such a series rises and falls together, and then swings back. So may
    that of a late effect, but a filter does it to most of the variables.
    """
    size = len(columns)
    sums, left, whole, rows = np.zeros((size, _LAGS_CHECKED)), np.zeros(size), 0.0, 0.0
    for own in everyone:
        roomy = (~np.isnan(own.values)).all(axis=1).sum() > _ROWS_PER_VARIABLE * size
        rest = own.less(np.eye(size, dtype=bool) | roomy).values.T
        present = ~np.isnan(rest)
        rest, count = np.nan_to_num(rest), max(present.sum() / size, 1)
        each = autocorrelations(rest, _LAGS_CHECKED, present=present, breaks=own.breaks)
        squares = (rest**2).sum(axis=1) * count / max(count - size * roomy, 1)
        # Taking out the mean lowers every autocorrelation by about 1 / rows.
        sums += squares[:, None] * (each + 1 / count)
        left, rows = left + squares, rows + count
        whole += (own.values.T[present & columns[:, None]] ** 2).sum()
    columns = columns & (left > 0)
    if not 0 < left[columns].sum() < (1 - _LEAST_MEMORY) * whole:
        return False
    each = sums[columns] / left[columns, None]
    typical = np.median(each, axis=0)
    beyond_chance = (typical**2).sum() - 3 * _LAGS_CHECKED / (rows * len(each))
    swings = (each[:, 1:].min(axis=1) < _OVERSHOOT).mean() > _MOST
    # Noise of measurement cancels the first correlation, and leaves the slower swing.
    under_noise = typical[:2].sum() > 0 and typical[3:].sum() < _OVERSHOOT
    return bool((under_noise or (swings and typical[0] > 0)) and beyond_chance > _SMOOTH**2)
