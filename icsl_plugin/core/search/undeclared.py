"""Whether conditions that nobody declared to be experiments plainly are.

An intervention propagates: it moves the variables downstream, and leaves their mechanisms alone.
An offset or a change of units does the opposite. Different slopes are no sign, since people have
those too.
"""

from __future__ import annotations

import numpy as np

from ..model.moments import Moments, median_where
from ..tuning import TUNING

_PAIR = 2  # conditions must propagate: one could be a coincidence


def may_be_experiment(moments: Moments, rows: np.ndarray, variables: int) -> bool:
    """A cheap test that ordinary populations fail, most of them on means and variances alone."""
    if len(rows) <= _PAIR:
        return False
    changes = _marginal_changes(moments, rows, variables)
    plain = changes > TUNING.plain_change * _limit(rows)
    spreading = plain.sum(axis=2) >= 2
    quiet = changes.max(axis=0) < _limit(rows)
    if quiet.mean() < TUNING.least_agreeing or spreading.any(axis=0).sum() < _PAIR:
        return False

    # Given all other columns, a variable downstream of an intervention does not change.
    means, covariances, varying, _ = moments
    whole = varying[:, varying.any(axis=0)].all(axis=1)
    if whole.sum() <= _PAIR:
        whole = ~moments.lacking.any(axis=1)
    if whole.sum() <= _PAIR:
        return False
    scales = np.sqrt(np.diagonal(covariances[whole].mean(axis=0)))
    scales[scales == 0] = 1.0
    covariances = covariances / np.outer(scales, scales) + 1e-9 * np.eye(len(scales))
    contrasts = np.linalg.inv(covariances[whole].mean(axis=0))[:variables]
    variances = (contrasts @ covariances * contrasts).sum(axis=2)
    given_rest = _changes(means / scales @ contrasts.T, variances, rows)
    plain &= spreading[:, :, None]
    carried = plain & (given_rest.max(axis=0) < _limit(rows))
    # Other slopes move variances too, but leave the determinant as it was.
    volumes = np.linalg.slogdet(covariances)[1]
    # Chance moves its logarithm without bound as the columns use up the rows.
    spare = rows[:, None] - 1 - np.arange(len(scales))
    by_chance = np.where(spare.min(axis=1) > 0, (2 / np.maximum(spare, 1)).sum(axis=1), np.inf)
    swelling = (volumes - np.median(volumes)) ** 2 / by_chance
    carried[1] &= swelling.max() > TUNING.chance_change
    enough = carried.any(axis=0).sum() >= plain.any(axis=0).sum() * TUNING.propagating
    return bool(enough and carried.any(axis=(0, 2)).sum() >= _PAIR)


def shifts_propagate(moments: Moments, rows: np.ndarray, shifts: np.ndarray) -> bool:
    """Do these (m, p, SHIFTS) shifts of mechanisms explain clearly more shifts of marginals?"""
    variables = shifts.shape[1]
    changes = _marginal_changes(moments, rows, variables).max(axis=0)
    plain, quiet = changes > TUNING.plain_change * _limit(rows), changes < _limit(rows)
    shifted = shifts.any(axis=2)
    counts = shifted.sum(axis=1)
    few = (counts > 0) & (counts <= max(TUNING.few_shifts * variables, 1))
    # An offset leaves its effects where they were, so their mechanisms must shift to undo it.
    undone = (shifted & quiet).any(axis=1)
    propagating = few & (plain.sum(axis=1) > counts) & ~undone & ~shifts[:, :, 0].any(axis=1)
    propagating &= quiet.any(axis=1)
    # People who share one pattern of offsets would repeat the same coincidence.
    patterns = np.asarray(shifted)[propagating]
    unrelated = ~(patterns @ patterns.T)
    needed = max(_PAIR, (counts > 0).sum() * TUNING.propagating, undone.sum() + 1)
    mostly_shared = shifted.mean() <= max(TUNING.few_shifts, 1 / variables)
    return bool(mostly_shared and propagating.sum() >= needed and unrelated.any())


def _limit(rows: np.ndarray) -> np.ndarray:
    """(m, 1) the change in -2 log likelihood below which a value agrees with the others."""
    return np.maximum(TUNING.chance_change, TUNING.least_shift * rows)[:, None]


def _marginal_changes(moments: Moments, rows: np.ndarray, variables: int) -> np.ndarray:
    lacking = moments.lacking[:, :variables]
    variances = moments.covariances.diagonal(0, 1, 2)[:, :variables]
    variances = np.where(lacking, median_where(variances, ~lacking), variances)
    return _changes(moments.means[:, :variables], variances, rows)


def _changes(means: np.ndarray, variances: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(2, m, p) how far each mean, and each variance, is from the median condition's."""
    centre, usual = np.median([means, variances], axis=1)
    usual = np.where(usual > 0, usual, np.inf)  # a column that is mostly constant shows nothing
    ratios = np.where(usual < np.inf, np.maximum(variances / usual, 1e-12), 1.0)
    return rows[:, None] * np.array([(means - centre) ** 2 / usual, np.log(ratios) ** 2 / 2])
