"""In the right direction, one slope serves the calm stretches and the lively ones.

The slope of the reverse regression depends on both variances, so it changes with them. This fails
when the true slope changes too.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...autocorrelation import autocorrelations
from ...model.stretches import sum_by_stretch
from ...tuning import TUNING
from ..case import Case
from ..pairs import Pairs
from ..testimony import Testimony

_WINDOW = 21  # rows that give the variance at the middle one; from 15 to 50 does about as well
_STEADYING = 4  # rows of the overall variance that are counted among them


def testify(case: Case) -> Testimony:
    claims, study = case.claims, case.study
    heard = case.free & study.in_time_order & (case.either_end(_bursts(case)) > TUNING.clear)
    losses = np.zeros((len(claims.who), case.reversals.starts.shape[1]))
    if heard.any():
        losses = case.ask(_losses, heard, losses.shape[1:], case.normal_scores)
    sound = case.model_holds & ~case.coarse & ~case.changing & ~case.curved
    return Testimony.of(claims, losses * study.worth[claims.who, None], heard, sound)


def _bursts(case: Case) -> np.ndarray:
    """(m, p) z statistics: whether large values come in runs, beyond what memory explains."""
    study = case.study

    def of_batch(batch: slice) -> np.ndarray:
        residuals = case.graphs.residuals(batch)
        used = residuals != 0
        fresh = residuals - autocorrelations(residuals, 1) * np.roll(residuals, 1, axis=2)
        sizes = np.abs(fresh) * used
        sizes = (sizes - sizes.sum(axis=2, keepdims=True) / study.used[batch, None, None]) * used
        # In a resample, the nearest rows may be copies.
        nearby = autocorrelations(sizes, 8)[:, :, 3 * study.resampled :]
        return nearby.sum(axis=2) * np.sqrt(study.used[batch, None] / nearby.shape[2])

    return np.concatenate(study.over_batches(of_batch))


def _losses(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    costs = _cost(pairs, pairs.causes) + _cost(pairs, pairs.effects, pairs.causes[:, :, None])
    return sum_by_stretch(costs[:, 1] - costs[:, 0], starts)


def _cost(pairs: Pairs, response: np.ndarray, *regressors: np.ndarray) -> np.ndarray:
    """By row, of one weighted regression for all rows."""
    variances = _nearby_variances(pairs, pairs.left(response, *regressors))
    left = pairs.left(response, *regressors, weights=1 / variances)
    return pairs.cost(left, _nearby_variances(pairs, left))


def _nearby_variances(pairs: Pairs, residuals: np.ndarray) -> np.ndarray:
    """A row takes no part in its own variance, so a heavy tail does not pass for a lively time."""

    def of_neighbours(values: np.ndarray) -> np.ndarray:
        return np.maximum(_WINDOW * uniform_filter1d(values, _WINDOW, mode="constant") - values, 0)

    squares = residuals**2
    steadied = of_neighbours(squares) + _STEADYING * pairs.mean(squares) + 1e-9
    return steadied / (of_neighbours(pairs.present) + _STEADYING)
