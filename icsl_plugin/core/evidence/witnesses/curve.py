"""In the right direction, a smooth function of the cause leaves plain noise.

Where the model holds, the likelihood of an edge's own bend says so. Elsewhere the scales of both
variables are left open: on normal scores, some rising function of the effect must be a curve of
the cause plus Gaussian noise. It fails when the effect is ordinal.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from ...model.bends import own_basis
from ...model.stretches import sum_by_stretch
from ..case import Case
from ..pairs import Pairs, normal_scores, slopes
from ..reversals import GAUSSIAN
from ..testimony import Testimony

# The rising function is a line with a soft bend at each of these normal scores.
_BENDS, _SHARPNESS = np.array([[-1.2], [0.0], [1.2]]), 2.5
_STIFFNESS = np.diag([1e-6, 0.3, 0.3, 0.3])  # so that few rows do not bend it by chance
_NEWTON_STEPS = 5
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so they break ties with no pattern


def testify(case: Case) -> Testimony:
    claims, reversals = case.claims, case.reversals
    holds = case.model_holds & (case.curved | ~case.coarse)
    exact, rough = case.free & holds & case.curved, case.free & ~holds
    testimony = Testimony.of(claims, reversals.losses_by_term(exact)[:, GAUSSIAN], exact, exact)
    if not rough.any():
        return testimony
    losses = case.ask(_losses, rough, case.normal_scores)
    losses *= case.study.worth[claims.who, None]
    strength = Testimony.of(claims, losses, rough, rough).strength
    # Ties and floors bend a line too, so there it says half as much.
    return testimony.unless_sound(np.where(case.coarse, strength / 2, strength))


def _losses(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    tie_breaks = 1e-6 * (_GOLDEN * np.arange(pairs.present.shape[2]) % 1)
    effects = normal_scores(pairs.effects + tie_breaks, pairs.present)[:, :, None]
    beyond = _SHARPNESS * (effects - _BENDS)
    pieces = np.concatenate([effects, np.logaddexp(0, beyond) / _SHARPNESS], axis=2)
    rises = np.concatenate([np.ones(effects.shape), expit(beyond)], axis=2)
    alone, given_cause = (
        _cost(pairs, pieces * pairs.present[:, :, None], rises, design)
        for design in (pairs.design(), pairs.design(own_basis(pairs.causes, pairs.present)))
    )
    gains = alone - given_cause
    return sum_by_stretch(gains[:, 0] - gains[:, 1], starts)


def _cost(pairs: Pairs, pieces: np.ndarray, rises: np.ndarray, design: np.ndarray) -> np.ndarray:
    """By row, of the likeliest sum of the `pieces` whose residual is a standard Gaussian.

    `rises` are the pieces' derivatives. The log likelihood is concave in the sum's weights.
    """
    left = pieces - slopes(pieces, design) @ design
    squares = left @ left.swapaxes(2, 3) + _STIFFNESS
    weights = np.zeros((*pieces.shape[:2], 1, len(_STIFFNESS)))
    weights[:, :, 0, 0] = np.sqrt((pairs.present.sum(axis=2) + 1e-9) / squares[:, :, 0, 0])
    for _ in range(_NEWTON_STEPS):
        shares = rises / (weights @ rises) * pairs.present[:, :, None]
        gradient = shares.sum(axis=3, keepdims=True) - squares @ weights.swapaxes(2, 3)
        step = np.linalg.solve(squares + shares @ shares.swapaxes(2, 3), gradient).swapaxes(2, 3)
        # No step may more than halve the function's slope anywhere, so it keeps rising.
        weights += step / np.maximum(-2 * (step @ shares).min(axis=3, keepdims=True), 1)
    costs = (weights @ left) ** 2 - 2 * np.log(np.maximum(weights @ rises, 1e-9))
    return costs[:, :, 0] * pairs.present
