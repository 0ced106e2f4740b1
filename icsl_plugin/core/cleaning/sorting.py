"""Whether the rows are in time order, or were sorted by a column (see docs/seasons.md)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from ..alignment import measure_alignment
from ..model.design import make_design
from ..runtime import Runtime
from .adjustment import Adjuster

_STEPS_WITHIN_TIES = 16  # with fewer, a further column may follow the order by chance
# The gaps between sorted values vary at least as much as their mean. A clock's steps vary less.
_EVEN_STEPS = 0.7
_DEGREE = 5  # of the curve along which other columns may follow the sorting column
_LAGS = 2
_LEVEL = 1e-3
_SLIGHT_MEMORY = 0.15  # a correlation that an imperfect curve may leave


def sorting_columns(adjusters: Sequence[Adjuster], runtime: Runtime) -> np.ndarray:
    """(p,) bool: the columns that the tables are sorted by; none if they are in time order.

    A dose or a running total never falls either. But in a sorted table the other columns follow
    that one and nothing else: given it, rows remember nothing and individuals share nothing.
    """
    found = np.zeros(len(adjusters[0].common), dtype=bool)
    if not all((adjuster.monotone & ~adjuster.common).any() for adjuster in adjusters):
        return found
    keys = [_keys(adjuster) for adjuster in adjusters]
    if not all(keys):
        return found
    rests = [_unexplained(adjuster, own) for adjuster, own in zip(adjusters, keys, strict=True)]
    if not any(np.nan_to_num(rest).any() for rest in rests):
        return found
    if not _has_memory(rests) and not _share_an_environment(rests, runtime):
        found[np.concatenate(keys)] = True
    return found


def _keys(adjuster: Adjuster) -> list[int]:
    """The columns that never turn, then those that never turn within their ties, and so on."""
    steps, keys = adjuster.steps, np.flatnonzero(adjuster.monotone).tolist()
    if any(_is_clock(steps[:, key]) for key in keys):
        return []
    while True:
        steps = steps[~steps[:, keys].any(axis=1)]
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        further = (np.minimum(rises, falls) == 0) & (rises + falls >= _STEPS_WITHIN_TIES)
        if not further.any():
            return keys
        keys += np.flatnonzero(further).tolist()


def _is_clock(steps: np.ndarray) -> bool:
    """It moves by about as much in every row, or moves after every so many rows."""
    waits = np.diff(np.flatnonzero(steps))
    on_schedule = len(waits) > 2 and waits[0] > 1 and (waits == waits[0]).all()
    return bool(on_schedule or steps.std() < _EVEN_STEPS * abs(steps.mean()))


def _unexplained(adjuster: Adjuster, keys: list[int]) -> np.ndarray:
    """(rows, p) normal scores of what curves in the keys leave; NaN in the gaps."""
    table = adjuster.adjusted(adjuster.present, 0)[0][adjuster.present]
    shares = _shares(table)
    scores = ndtri(shares)
    degree = min(_DEGREE, len(table) // 20 + 1)
    curves = [legvander(2 * shares[:, key] - 1, degree) for key in keys]
    regressors = np.hstack([*curves, scores[:, keys]])
    rest = scores - regressors @ np.linalg.lstsq(regressors, scores, rcond=None)[0]
    result = np.full(adjuster.recording.values.shape, np.nan)
    result[adjuster.present] = ndtri(_shares(rest)) * (rest.std(axis=0) > 1e-6)
    return result


def _shares(table: np.ndarray) -> np.ndarray:
    """The share of its column that lies below each value, with ties counted half."""
    shares = np.empty(table.shape)
    for j, (ranked, column) in enumerate(zip(np.sort(table, axis=0).T, table.T, strict=True)):
        shares[:, j] = ranked.searchsorted(column) + ranked.searchsorted(column, "right")
    return shares / (2 * len(table))


def _has_memory(rests: list[np.ndarray]) -> bool:
    """Whether any column follows any column of the rows just before."""
    series = np.nan_to_num(np.concatenate(rests))
    products = np.array([series[lag:].T @ series[:-lag] for lag in range(1, _LAGS + 1)])
    rows = np.count_nonzero(series.any(axis=1))
    by_chance = -ndtri(_LEVEL / (2 * products.size)) / np.sqrt(rows)
    # Fitting the curves lowers every autocorrelation by about this much.
    bias = (_DEGREE + 2) * len(rests) / rows
    return bool(
        max(products.max() / rows, -products.min() / rows - bias) > max(by_chance, _SLIGHT_MEMORY)
    )


def _share_an_environment(rests: list[np.ndarray], runtime: Runtime) -> bool:
    if len(rests) == 1 or len({len(rest) for rest in rests}) > 1:
        return False
    designs = [make_design(rest, 0) for rest in rests]
    return measure_alignment(designs, np.arange(rests[0].shape[1]), runtime).found
