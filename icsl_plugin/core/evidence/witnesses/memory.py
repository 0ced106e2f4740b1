"""In the right direction, each variable's own past suffices.

The cause needs nothing of the effect's past, and the effect nothing of the cause's beyond its
present value. The effect may remember its own state, or its own drive. Blur and noise of
measurement, as in BOLD, make both directions need both pasts, and further ones.

This witness has a check of its own. It is sound only if one direction, and not the other, leaves
nothing to explain.
"""

from __future__ import annotations

import numpy as np

from ...compiled import kernel
from ...model.study import Study
from ...tuning import TUNING
from ..case import Case
from ..pairs import Pairs
from ..testimony import Testimony, by_misfit

# The six series of a pair: cause and effect in this row, in the last, and in the one before.
_X, _Y, _LAST_X, _LAST_Y, _EARLIER_X, _EARLIER_Y = range(6)
_TURNED = [_Y, _X, _LAST_Y, _LAST_X, _EARLIER_Y, _EARLIER_X]
_STATE, _DRIVE, _BOTH_PASTS, _FURTHER_PASTS = range(4)
_MORE_SLOPES = 2, 4  # that both pasts bring, and the further ones
# What the further pasts explain counts for this much of a misfit. At none, blur passes for a
# direction; at all of it, a long memory silences the witness.
_FURTHER = 0.25
_SCALE = 4.0  # as in `by_misfit`


def testify(case: Case) -> Testimony:
    claims = case.claims
    correlations, neighbours = _correlations_with_the_last_row(case.study)
    heard = case.ranked & (case.either_end(correlations * np.sqrt(neighbours)) > TUNING.clear)
    if not heard.any():
        return Testimony.of(claims, case.evenly(np.zeros(len(claims.who))), heard, heard)
    others = case.other_parents & ~case.past_of_the_ends
    costs = case.ask(_costs, heard, case.normal_scores, others=others)  # (entries, 2, 4)
    totals = claims.total(costs)
    form = totals[:, :, [_STATE, _DRIVE]].argmin(axis=2)[claims.claim]
    own_past = np.take_along_axis(costs, form[:, :, None], axis=2)[:, :, 0]

    by_chance, further_by_chance = np.outer(_MORE_SLOPES, claims.sizes)[:, :, None]
    misfits = claims.total(own_past) - totals[:, :, _BOTH_PASTS] - by_chance
    further = totals[:, :, _BOTH_PASTS] - totals[:, :, _FURTHER_PASTS] - further_by_chance
    error = np.sqrt(2 * (by_chance + further_by_chance))
    fits = (misfits + further < TUNING.clear * error).any(axis=1)
    # If both directions fit, their difference is chance.
    fits &= (misfits > TUNING.clear * np.sqrt(2 * by_chance)).any(axis=1)
    error = np.sqrt(2 * (by_chance + _FURTHER**2 * further_by_chance))[:, 0]
    strength = by_misfit(misfits + _FURTHER * further, error, _SCALE)

    most = _most_strength(case, correlations, neighbours)
    losses = case.evenly(own_past[:, 1] - own_past[:, 0])
    testimony = Testimony.of(claims, losses, heard, fits & ~case.coarse & (most > TUNING.speaking))
    return testimony.unless_sound(np.where(heard, strength.clip(-most, most), np.nan))


def _most_strength(case: Case, correlations: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(claims,) by how often the slower end starts afresh within the recordings.

    A series that wanders, as a price does, has a present value that stands in for its last, so an
    effect from one row to the next would pass for one within the row.
    """
    (who, effects, causes), forgetting = case.claims.at, (1 - correlations) / (1 + correlations)
    of_the_slower = np.minimum(forgetting[who, causes], forgetting[who, effects])
    return np.sqrt(case.claims.total(neighbours[who, 0] * of_the_slower)) / 2


def _correlations_with_the_last_row(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """(m, p) of each variable, and the (m, 1) pairs of rows that they rest on."""

    def of_block(i: int) -> np.ndarray:
        values = study.series[: study.variables, study.block(i)]
        follows = study.follows[study.block(i)][1:]
        now, before = values[:, 1:], values[:, :-1]
        return 2 * (now * before) @ follows / ((now**2 + before**2) @ follows + 1e-9)

    neighbours = np.add.reduceat(study.follows, study.borders[:-1], dtype=float)
    return np.array([of_block(i) for i in range(study.count)]), neighbours[:, None]


def _costs(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    """(k, 2, 4) of both ends together, with each kind of past."""
    covariances, rows = _covariances(pairs)
    both_ways = np.stack([covariances, covariances[:, _TURNED][:, :, _TURNED]], axis=1)

    def left(response: int, *regressors: int) -> np.ndarray:
        return _given(both_ways, [response], list(regressors))[:, :, 0, 0]

    def with_pasts(*pasts: int) -> np.ndarray:
        return left(_X, *pasts) * left(_Y, _X, *pasts)

    variances = [
        left(_X, _LAST_X) * left(_Y, _X, _LAST_Y),
        left(_X, _LAST_X) * _new_in_the_drive(both_ways),
        with_pasts(_LAST_X, _LAST_Y),
        with_pasts(_LAST_X, _LAST_Y, _EARLIER_X, _EARLIER_Y),
    ]
    return rows[:, None, None] * np.log(np.maximum(np.stack(variances, axis=2), 1e-300))


def _covariances(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """(k, 6, 6) given the other parents and their last row; and the (k,) rows that are left."""
    others, usable = pairs.others[:, 0], pairs.follows[:, 0, 2:] * pairs.follows[:, 0, 1:-1]
    size = 6 + 2 * others.shape[1] + 1
    products, space = np.empty((len(usable), size, size)), np.empty((size, usable.shape[1]))
    _write_products(*map(np.ascontiguousarray, (pairs.causes, others, usable)), space, products)
    products += 1e-6 * np.eye(size)
    covariances = _given(products, list(range(6)), list(range(6, size)))
    spent = 4 + 2 * others.any(axis=2).sum(axis=1)  # on the constant, the ends and the others
    return covariances, np.maximum(usable.sum(axis=1) - spent, 0)


@kernel
def _write_products(
    ends: np.ndarray, others: np.ndarray, usable: np.ndarray, series: np.ndarray, into: np.ndarray
) -> None:
    """Of the six series, each other parent and its last row, and a constant; in the usable rows."""
    for k in range(len(into)):
        for a in range(len(series)):
            if a < 6:
                values = ends[k, a % 2, 2 - a // 2 :]
            else:
                values = others[k, a // 2 - 3, 2 - a % 2 :] if a < len(series) - 1 else usable[k]
            for t in range(usable.shape[1]):
                series[a, t] = values[t] * usable[k, t]
            for b in range(a + 1):
                total = 0.0
                for t in range(usable.shape[1]):
                    total += series[a, t] * series[b, t]
                into[k, a, b] = into[k, b, a] = total


def _given(covariances: np.ndarray, kept: list[int], regressors: list[int]) -> np.ndarray:
    """The covariances of what is left of the `kept` series."""
    lines, others = covariances[..., kept, :], covariances[..., regressors, :]
    slopes = np.linalg.solve(others[..., regressors], others[..., kept])
    return lines[..., kept] - lines[..., regressors] @ slopes


def _new_in_the_drive(covariances: np.ndarray) -> np.ndarray:
    """The variance of (y - slope x) less memory times its last row, by Cochrane and Orcutt."""
    x, y, last_x, last_y = np.eye(6)[[_X, _Y, _LAST_X, _LAST_Y]]

    def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first[..., None, :] @ covariances @ second[..., None])[..., 0]

    def regress(response: np.ndarray, regressor: np.ndarray) -> np.ndarray:
        return product(response, regressor) / product(regressor, regressor)

    slope = regress(y, x)
    for _ in range(3):
        memory = regress(y - slope * x, last_y - slope * last_x)
        slope = regress(y - memory * last_y, x - memory * last_x)
    new = y - memory * last_y - slope * (x - memory * last_x)
    return product(new, new)[..., 0]
