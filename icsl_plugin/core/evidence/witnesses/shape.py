"""In the right direction, the effect's noise is independent of the cause.

Where the model holds, the likelihood of the residuals' shapes says so best. Elsewhere the noise's
dependence on the cause is measured directly, once the effect's mean has followed the cause along
a curve. Ties and floors imitate it, so on coarse variables it only breaks ties.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from ...model.bends import own_basis
from ...tuning import TUNING
from ..case import Case
from ..dependence import Dependence, products, waves
from ..pairs import Pairs, residual, shares_below, side_by_side
from ..reversals import SHAPE
from ..testimony import Testimony, by_misfit

# The noise as it is has this part in the strength. Allowing for its spread is surer where that
# follows the cause, but throws away most of the evidence in blurred series.
_PLAIN_SHARE = 0.25
_COARSE_SHARE = 0.1  # too little to be a second witness
_EXTREME = 2.5  # normal scores beyond this say no more of the spread
# The logarithm of a residual's size is taken above this share of the mean size, or the rows that
# fit by chance would rule it. For Gaussian noise, that flattens slopes by the second factor.
_LEAST_SIZE, _FLATTENING = 0.3, 1.6


def testify(case: Case) -> Testimony:
    claims, exact = case.claims, case.free & case.exact
    # One table gives the model's check little to go on, so its likelihood needs a second look.
    rough = case.ranked & (~exact | (case.study.count == 1))
    losses = case.reversals.losses_by_term(exact)[:, SHAPE]
    testimony = Testimony.of(claims, losses, exact & claims.total(losses).any(axis=1), exact)
    if not rough.any():
        return testimony
    sums = case.ask(_products, rough, case.study.series, by_claim=True)
    left = Dependence.of(sums, claims.total(case.study.used[claims.who])[:, None, None])
    plain, spread = (
        by_misfit(left.size[:, k], left.error[:, k].mean(axis=1), 2.0) for k in range(2)
    )
    strength = _PLAIN_SHARE * plain + (1 - _PLAIN_SHARE) * spread
    on_a_coarse_scale = _COARSE_SHARE * strength.clip(-TUNING.strongest, TUNING.strongest)
    strength = np.where(case.coarse, on_a_coarse_scale, strength)
    testimony = testimony.if_borne_out(np.where(rough, strength, np.nan))
    return testimony.unless_sound(np.where(rough, strength, np.nan))


def _products(pairs: Pairs, starts: np.ndarray) -> np.ndarray:
    """(k, 2, 2, 9, stretches) of the cause with the noise: as it is, and over its spread."""
    curve = own_basis(pairs.causes, pairs.present)
    noise = pairs.left(pairs.effects, curve)
    spread = _spread(pairs, noise)
    scaled = pairs.left(pairs.effects, curve, weights=spread**-2) / spread
    cause, *noises = (
        waves(shares_below(each, pairs.present), pairs.present)
        for each in (pairs.left(pairs.causes), noise, scaled)
    )
    return np.stack([products(cause, each, starts) for each in noises], axis=1)


def _spread(pairs: Pairs, noise: np.ndarray) -> np.ndarray:
    """How the noise grows or shrinks along the cause, as a factor of about 1."""
    place = ndtri(shares_below(pairs.causes, pairs.present)).clip(-_EXTREME, _EXTREME)
    sizes = np.abs(noise)
    logs = np.log(sizes + _LEAST_SIZE * pairs.mean(sizes) + 1e-9) * pairs.present
    trend = logs - residual(logs, side_by_side(pairs.present[:, :, None], place[:, :, None]))
    return np.exp(_FLATTENING * (trend - pairs.mean(trend)) * pairs.present)
