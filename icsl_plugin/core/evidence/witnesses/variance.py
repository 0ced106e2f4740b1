"""In the right direction, one slope serves the calm stretches and the lively ones.

The slope of the reverse regression depends on both variances, so it changes with them. This fails
when the true slope changes too.
"""

from __future__ import annotations

import numpy as np

from ...autocorrelation import autocorrelations
from ...compiled import inner, kernel
from ...tuning import TUNING
from ..case import Case
from ..pairs import Pairs
from ..testimony import Testimony, by_misfit, weaker

_WINDOW = 21  # rows that give the variance at the middle one; 31 and 51 do about as well
_NEARBY, _COPIES = 8, 3  # rows
_STEADYING = 4  # rows of the overall variance that are counted among them
_SCALE = 1.6  # on the weaker of two measures, which is right more often than either


def testify(case: Case) -> Testimony:
    claims, study = case.claims, case.study
    heard = case.ranked & study.in_time_order & (case.either_end(_bursts(case)) > TUNING.clear)
    if not heard.any():
        return Testimony.of(claims, case.evenly(np.zeros(len(claims.who))), heard, heard)
    found = case.ask(_costs_and_misfits, heard, case.normal_scores)
    costs, misfits = found[:, :, 0] * study.worth[claims.who, None, None], found[:, :, 1]
    sound = case.exact & ~case.changing & ~case.curved
    testimony = Testimony.of(claims, costs[:, 1] - costs[:, 0], heard, sound)
    by_chance = (costs.shape[2] - 1) * claims.sizes
    misfits = claims.total(misfits.sum(axis=2)) - by_chance[:, None]
    checked = _SCALE * weaker(testimony.strength, by_misfit(misfits, np.sqrt(2 * by_chance), 2.0))
    return testimony.unless_sound(checked)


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
        nearby = autocorrelations(sizes, _NEARBY)[:, :, _COPIES * study.resampled :]
        return nearby.sum(axis=2) * np.sqrt(study.used[batch, None] / nearby.shape[2])

    return np.concatenate(study.over_batches(of_batch))


def _costs_and_misfits(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    """(k, 2, 2, stretches) The misfit is the squared t of each stretch's departure in slope."""
    ends, present = map(np.ascontiguousarray, (pairs.left(pairs.causes), pairs.present[:, 0]))
    sums, space = np.zeros((len(ends), 2, 3, starts.shape[1])), np.empty((3, ends.shape[2]))
    _sum_up(ends, present, starts, space, sums)
    costs, departures, information = np.moveaxis(sums, 2, 0)
    return np.stack([costs, departures**2 / (information + 1e-9)], axis=2)


@kernel
def _sum_up(
    ends: np.ndarray, present: np.ndarray, starts: np.ndarray, space: np.ndarray, sums: np.ndarray
) -> None:
    """By stretch: the cost, the departure from the slope, and the information on it."""
    noise, cause_weights, noise_weights = space[0], space[1], space[2]
    for line in range(2 * len(ends)):
        k, way = line // 2, line % 2
        cause, effect = ends[k, way], ends[k, 1 - way]
        _write_precisions(cause, present[k], cause_weights)
        for weights in (present[k], noise_weights):  # least squares, and then weighted
            products, squares = 0.0, 1e-9
            for t in range(len(noise)):
                products += weights[t] * cause[t] * effect[t]
                squares += weights[t] * cause[t] * cause[t]
            for t in range(len(noise)):
                noise[t] = effect[t] - products / squares * cause[t]
            _write_precisions(noise, present[k], noise_weights)
        stretch = 0
        for t in range(len(noise)):
            stretch += stretch + 1 < starts.shape[1] and t == starts[k, stretch + 1]
            cost = cause[t] ** 2 * cause_weights[t] + noise[t] ** 2 * noise_weights[t]
            cost -= np.log(cause_weights[t] * noise_weights[t])
            sums[k, way, 0, stretch] += cost * present[k, t]
            sums[k, way, 1, stretch] += cause[t] * noise[t] * noise_weights[t]
            sums[k, way, 2, stretch] += cause[t] * cause[t] * noise_weights[t]


@inner
def _write_precisions(residual: np.ndarray, present: np.ndarray, precisions: np.ndarray) -> None:
    """A row takes no part in its own variance, so a heavy tail does not pass for a lively time."""
    squares = rows = 0.0
    for t in range(len(residual)):
        squares += residual[t] * residual[t]
        rows += present[t]
    steadying, reach = _STEADYING * squares / max(rows, 1.0) + 1e-9, _WINDOW // 2
    squares = rows = 0.0  # now those in the window
    for t in range(-reach, len(residual)):
        if t + reach < len(residual):
            squares, rows = squares + residual[t + reach] ** 2, rows + present[t + reach]
        if t > reach:
            squares, rows = squares - residual[t - reach - 1] ** 2, rows - present[t - reach - 1]
        if t >= 0:
            nearby = max(squares - residual[t] ** 2, 0.0)
            precisions[t] = (rows - present[t] + _STEADYING) / (nearby + steadying)
