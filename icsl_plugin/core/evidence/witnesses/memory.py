"""In the right direction, each variable's own past suffices.

The cause needs nothing of the effect's past, and the effect nothing of the cause's beyond its
present value. The effect may remember its own state, or its own drive. Blur and noise of
measurement, as in BOLD, make both directions need both pasts, and further ones.
"""

from __future__ import annotations

import numpy as np

from ...model.stretches import sum_by_stretch
from ...tuning import TUNING
from ..case import Case
from ..pairs import Pairs, residual, side_by_side, slopes
from ..testimony import Testimony, by_misfit

_STATE, _DRIVE, _BOTH_PASTS, _FURTHER_PASTS = range(4)
_MORE_SLOPES = 2, 4  # that both pasts bring, and the further ones
# What the further pasts explain counts for this much of a misfit. At none, blur passes for a
# direction; at all of it, a long memory silences the witness.
_FURTHER = 0.25


def testify(case: Case) -> Testimony:
    claims, stretches = case.claims, case.reversals.starts.shape[1]
    heard = case.free & (case.either_end(_remembering(case)) > TUNING.clear)
    if not heard.any():
        return Testimony.of(claims, np.zeros((len(claims.who), stretches)), heard, heard)
    others = case.other_parents & ~case.past_of_the_ends
    costs = case.ask(_costs, heard, case.normal_scores, others=others)
    totals = claims.total(costs.sum(axis=3))  # (claims, 2, 4)
    form = totals[:, :, [_STATE, _DRIVE]].argmin(axis=2)[claims.claim]
    own_past = np.take_along_axis(costs, form[:, :, None, None], axis=2)[:, :, 0]

    by_chance, further_by_chance = np.outer(_MORE_SLOPES, claims.sizes)[:, :, None]
    misfits = claims.total(own_past.sum(axis=2)) - totals[:, :, _BOTH_PASTS] - by_chance
    further = totals[:, :, _BOTH_PASTS] - totals[:, :, _FURTHER_PASTS] - further_by_chance
    error = np.sqrt(2 * (by_chance + further_by_chance))
    fits = (misfits + further < TUNING.clear * error).any(axis=1)
    testimony = Testimony.of(claims, own_past[:, 1] - own_past[:, 0], heard, fits & ~case.coarse)
    error = np.sqrt(2 * (by_chance + _FURTHER**2 * further_by_chance))[:, 0]
    strength = by_misfit(misfits + _FURTHER * further, error)
    return testimony.unless_sound(np.where(heard, strength, np.nan))


def _remembering(case: Case) -> np.ndarray:
    """(m, p) z statistics of each variable's correlation with the row before."""
    study = case.study
    values = study.series[: study.variables]
    products = values[:, 1:] * values[:, :-1] * study.follows[1:]
    sums = np.add.reduceat(products, study.borders[:-1], axis=1).T
    pairs = np.add.reduceat(study.follows, study.borders[:-1], dtype=float)
    return sums / np.sqrt(pairs[:, None] + 1)


def _costs(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    """(k, 2, 4, stretches) of both ends, with each kind of past."""
    pairs = pairs._replace(present=pairs.follows * np.roll(pairs.follows, 1, axis=2))
    design = pairs.design(np.roll(pairs.others, 1, axis=3))
    by_lag = np.stack([np.roll(pairs.causes, lag, axis=2) for lag in range(3)], axis=2)
    by_lag *= pairs.present[:, :, None]
    cause = by_lag - slopes(by_lag, design) @ design
    effect = cause[:, ::-1]

    def cost(response: np.ndarray, *regressors: np.ndarray) -> np.ndarray:
        return pairs.cost(residual(response[:, :, 0], side_by_side(*regressors)))

    def with_both_pasts(lags: int) -> np.ndarray:
        pasts = cause[:, :, 1 : 1 + lags], effect[:, :, 1 : 1 + lags]
        return cost(cause, *pasts) + cost(effect, cause[:, :, :1], *pasts)

    of_cause = cost(cause, cause[:, :, 1:2])
    state = of_cause + cost(effect, cause[:, :, :1], effect[:, :, 1:2])
    drive = of_cause + pairs.cost(_fresh_drive(cause, effect))
    costs = np.stack([state, drive, with_both_pasts(1), with_both_pasts(2)], axis=2)
    return sum_by_stretch(costs, starts)


def _fresh_drive(cause: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """What is new in the effect's residual at each row, by Cochrane and Orcutt's iteration."""
    slope = slopes(effect[:, :, :1], cause[:, :, :1])
    for _ in range(3):
        drive = effect - slope * cause
        memory = slopes(drive[:, :, :1], drive[:, :, 1:2])
        new_effect, new_cause = (end[:, :, :1] - memory * end[:, :, 1:2] for end in (effect, cause))
        slope = slopes(new_effect, new_cause)
    return (new_effect - slope * new_cause)[:, :, 0]
