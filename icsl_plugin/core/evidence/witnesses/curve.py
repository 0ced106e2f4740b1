"""In the right direction, a smooth function of the cause leaves plain noise.

Where the model holds, the likelihood of an edge's own bend says so. Elsewhere the scales of both
variables are left open: on normal scores, some rising function of the effect must be a curve of
the cause plus Gaussian noise. A value that many rows share stands for a whole range of that
function, so a variable with few levels is treated alike at either end.
"""

from __future__ import annotations

import numpy as np
from scipy.special import log_ndtr, ndtri

from ...model.bends import own_basis
from ...model.stretches import sum_by_stretch
from ..case import Case
from ..pairs import Pairs, rank_ranges, side_by_side, slopes
from ..reversals import GAUSSIAN
from ..testimony import Testimony

# The rising function is a line with a soft bend at each of these normal scores.
_BENDS, _SHARPNESS = np.array([[-1.2], [0.0], [1.2]]), 2.5
_STIFFNESS = 0.3  # a ridge on the bends, so that few rows do not bend it by chance
_FAR = 6.0  # a normal score that stands for infinity
_NEWTON_STEPS = 4


def testify(case: Case) -> Testimony:
    claims, exact = case.claims, case.free & case.curved & case.model_holds
    losses = case.reversals.losses_by_term(exact)[:, GAUSSIAN]
    testimony = Testimony.of(claims, losses, exact, exact)
    rough = case.ranked & np.where(exact, case.study.count == 1, ~case.exact)
    if not rough.any():
        return testimony
    losses = case.ask(_losses, rough, case.normal_scores) * case.study.worth[claims.who, None]
    # Floors and steps bend a line too, so there it is right less often.
    strength = Testimony.of(claims, losses, rough, rough).strength / (1 + case.coarse)
    return testimony.if_borne_out(strength).unless_sound(strength)


def _losses(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    lower, upper = (_pieces(ndtri(share)) for share in rank_ranges(pairs.effects, pairs.present))
    curve = own_basis(pairs.causes, pairs.present)
    alone, given_the_cause = (
        _cost(pairs, lower, upper, each) for each in (pairs.design(), pairs.design(curve))
    )
    gains = alone - given_the_cause
    return sum_by_stretch(gains[:, 0] - gains[:, 1], starts)


def _pieces(scores: np.ndarray) -> np.ndarray:
    """(k, 2, 4, n) the functions of which the rising one is a weighted sum."""
    scores = scores.clip(-_FAR, _FAR)[:, :, None]
    bends = np.logaddexp(0, _SHARPNESS * (scores - _BENDS)) / _SHARPNESS
    return np.concatenate([scores, bends], axis=2)


def _cost(pairs: Pairs, lower: np.ndarray, upper: np.ndarray, design: np.ndarray) -> np.ndarray:
    """By row, of an ordinal probit regression whose cut points are a sum of the pieces.

    `lower` and `upper` are the pieces at the two ends of each row's range. The log likelihood is
    concave in the weights, so a few of Newton's steps from least squares reach its top.
    """
    lower, upper = (side_by_side(end, -design) for end in (lower, upper))
    present, weights = pairs.present[:, :, None], _first_weights(pairs, design)
    ridge = np.diag([1e-3, *[_STIFFNESS] * len(_BENDS), *[1e-2] * design.shape[2]])
    for _ in range(_NEWTON_STEPS):
        low, high = weights @ lower, weights @ upper
        log_chance = _log_chance_between(low, high)
        at_low, at_high = (
            np.exp(-end * end / 2 - log_chance) / np.sqrt(2 * np.pi) * present
            for end in (low, high)
        )
        gradients = at_high * upper - at_low * lower
        curvature = (
            _gram(gradients, 1.0) + _gram(upper, high * at_high) - _gram(lower, low * at_low)
        )
        gradient = gradients.sum(axis=3, keepdims=True) - ridge @ weights.swapaxes(2, 3)
        step = np.linalg.solve(curvature + ridge, gradient).swapaxes(2, 3)
        # No step may more than halve a range, so the function keeps rising.
        shrinking = (step @ lower - step @ upper) / (high - low) * present
        weights += step / np.maximum(2 * shrinking.max(axis=3, keepdims=True), 1)
    return -2 * _log_chance_between(weights @ lower, weights @ upper)[:, :, 0] * pairs.present


def _first_weights(pairs: Pairs, design: np.ndarray) -> np.ndarray:
    """(k, 2, 1, pieces + regressors) for a straight function, by least squares."""
    fitted = slopes(pairs.effects[:, :, None], design)
    variance = pairs.mean((pairs.effects - (fitted @ design)[:, :, 0]) ** 2)
    straight = np.broadcast_to(np.eye(1 + len(_BENDS))[0], (*fitted.shape[:3], 1 + len(_BENDS)))
    return np.concatenate([straight, fitted], axis=3) / np.sqrt(variance + 0.01)[..., None]


def _log_chance_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For a standard Gaussian. It is taken in the lower tail, where it is exact."""
    flipped = low + high > 0
    below, above = log_ndtr(np.where(flipped, [-high, -low], [low, high]))
    return above + np.log(-np.expm1(np.minimum(below - above, -1e-12)))


def _gram(columns: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    return (weights * columns) @ columns.swapaxes(2, 3)
