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
    cause = pairs.left(pairs.causes)
    effect = cause[:, ::-1]

    def noise_with(weights: np.ndarray | float) -> np.ndarray:
        weighted = cause * weights
        slope = pairs.mean(weighted * effect) / (pairs.mean(weighted * cause) + 1e-12)
        return effect - slope * cause

    noise = noise_with(1 / _nearby_variances(pairs, noise_with(1.0)))
    of_cause, of_noise = _nearby_variances(pairs, cause), _nearby_variances(pairs, noise)
    by_row = np.log(of_cause * of_noise) + cause**2 / of_cause + noise**2 / of_noise
    costs = sum_by_stretch(by_row * pairs.present, starts)
    departures = sum_by_stretch(cause * noise / of_noise, starts)
    information = sum_by_stretch(cause * cause / of_noise, starts)
    return np.stack([costs, departures**2 / (information + 1e-9)], axis=2)


def _nearby_variances(pairs: Pairs, residuals: np.ndarray) -> np.ndarray:
    """A row takes no part in its own variance, so a heavy tail does not pass for a lively time."""

    def of_neighbours(values: np.ndarray) -> np.ndarray:
        return np.maximum(_WINDOW * uniform_filter1d(values, _WINDOW, mode="constant") - values, 0)

    squares = residuals**2
    steadied = of_neighbours(squares) + _STEADYING * pairs.mean(squares) + 1e-9
    return steadied / (of_neighbours(pairs.present) + _STEADYING)
