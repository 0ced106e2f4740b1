"""The number of lags that ``lags="auto"`` stands for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .autocorrelation import autocorrelations
from .cleaning import clean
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
    cleaned = clean(recordings, replace(options, artefacts="keep"))
    everyone = list(map(Series.of, cleaned.tables, cleaned.breaks))
    size, most = cleaned.tables[0].shape[1], affordable_lags(everyone, TUNING.most_lags)
    common = np.zeros(size, dtype=bool)
    if len(everyone) > 1 and len({len(table) for table in cleaned.tables}) == 1:
        common = common_columns((make_design(table, 0) for table in cleaned.tables), size)
    if not most or are_smooth(everyone, ~common):
        return 0
    # Taking out the offsets of short runs leaves a correlation of about this size at every lag.
    imitated = cleaned.spent.sum() / sum(map(len, cleaned.tables))
    allowed = options.constraints.candidates(most, common)[:, size:]
    return lags_needed(everyone, allowed, least_share=(2 * imitated) ** 2)


def affordable_lags(everyone: Sequence[Series], most: int) -> int:
    """Each lag costs a row at the start, and after every gap and break."""
    kept = np.zeros(1 + most)
    for own in everyone:
        first = Series(own.values[:, :1], own.breaks)
        known = ~np.isnan(np.hstack([first.values, first.past(most)]))
        kept += known.cumprod(axis=1).sum(axis=0)
    return int((kept[1:] >= TUNING.rows_kept * kept[0]).sum())


def are_smooth(everyone: Sequence[Series], columns: np.ndarray) -> bool:
    """Whether these columns were blurred or filtered, so that lags distort the same-row edges.

    What one lag leaves of such a series rises and falls together, and then swings back. So may
    that of a late effect, but a filter does it to most of the variables.
    """
    size = len(columns)
    sums, left, whole, rows = np.zeros((size, _LAGS_CHECKED)), np.zeros(size), 0.0, 0
    for own in everyone:
        roomy = np.count_nonzero(~np.isnan(own.values[:, 0])) > _ROWS_PER_VARIABLE * size
        rest = own.less(np.eye(size, dtype=bool) | roomy).values.T
        present = ~np.isnan(rest[0])
        rest, count = np.nan_to_num(rest), max(present.sum(), 1)
        each = autocorrelations(rest, _LAGS_CHECKED, present=present, breaks=own.breaks)
        squares = (rest**2).sum(axis=1) * count / max(count - size * roomy, 1)
        # Taking out the mean lowers every autocorrelation by about 1 / rows.
        sums += squares[:, None] * (each + 1 / count)
        left, rows = left + squares, rows + count
        whole += (own.values[present][:, columns] ** 2).sum()
    columns = columns & (left > 0)
    if not 0 < left[columns].sum() < (1 - _LEAST_MEMORY) * whole:
        return False
    each = sums[columns] / left[columns, None]
    typical = np.median(each, axis=0)
    beyond_chance = (typical**2).sum() - 3 * _LAGS_CHECKED / (rows * len(each))
    swings = (each[:, 1:].min(axis=1) < _OVERSHOOT).mean() > _MOST
    return bool(swings and typical[0] > 0 and beyond_chance > _SMOOTH**2)
