"""The non-Gaussian term: how much better than a Gaussian some other density fits a residual.

The densities are a grid of sinh-arcsinh laws (Jones and Pewsey 2009), from heavy to light tails
and from left to right skew, all with mean 0 and variance 1. Averaging their likelihoods gives a
Bayes factor: it estimates rows × negentropy, but stays calibrated for heavy tails, and is flat
when the residual is Gaussian.

The densities are weighted by the other individuals' residuals. DirectLiNGAM's approximation of the
negentropy would overstate it for heavy tails.
"""

from __future__ import annotations

import numpy as np

from ..compiled import inlined, inner, kernel
from ..tuning import TUNING

_TAILS = (1.0, 0.3, 0.42, 0.55, 0.68, 0.8, 0.9, 1.15, 1.5, 3.0)
_SKEWS = (0.0, -0.12, 0.12, -0.35, 0.35, -0.8, 0.8)
_TAIL, _SKEW = np.repeat(_TAILS, len(_SKEWS)), np.tile(_SKEWS, len(_TAILS))
DENSITIES = len(_TAIL)
KNOTS = 129
_REACH = 6.0  # knots are evenly spaced in u / (1 + |u| / _REACH), so they cover every u
_STRAY = 1e-3  # share of rows that may fall where a non-Gaussian density has no mass


def log_densities(values: np.ndarray) -> np.ndarray:
    """(len(values), DENSITIES); the first density is the Gaussian."""
    tails, skews = _TAIL, _SKEW
    nodes, weights = np.polynomial.hermite_e.hermegauss(120)
    weights /= weights.sum()
    draws = np.sinh((np.arcsinh(nodes)[:, None] + skews) / tails)
    mean = weights @ draws
    spread = np.sqrt(weights @ (draws - mean) ** 2)
    raw = mean + spread * values[:, None]
    angle = tails * np.arcsinh(raw) - skews
    slope = spread * tails * np.cosh(angle) / np.hypot(1, raw)
    logs = np.log(slope) - (np.sinh(angle) ** 2 + np.log(2 * np.pi)) / 2
    stray = np.log(_STRAY / np.pi / (1 + values**2))[:, None]
    logs[:, 1:] = np.logaddexp(logs[:, 1:] + np.log1p(-_STRAY), stray)
    return logs


_WARPED = np.linspace(-_REACH, _REACH, KNOTS) * (1 - 1e-3)
_STEP = _WARPED[1] - _WARPED[0]
_TABLE = log_densities(_WARPED / (1 - np.abs(_WARPED) / _REACH))


@inlined
def _position(value: float, spread: float) -> tuple[np.uint64, float]:
    """The knot below a value, and how far beyond that knot it lies."""
    at = value / (_STEP * (spread + abs(value) / _REACH)) + KNOTS // 2
    below = np.uint64(min(max(at, 0.0), KNOTS - 2))
    return below, at - below


@inner
def log_likelihood_ratios(
    values: np.ndarray, rows: float, worth: float, counts: np.ndarray, ratios: np.ndarray
) -> float:
    """Write each density's fit to centred `values`, against the Gaussian's, into `ratios`.

    Entries beyond the `rows` in use must be zero. `counts` (KNOTS) is scratch. Returns the
    values' standard deviation.
    """
    squares = 0.0
    for t in range(len(values)):
        squares += values[t] * values[t]
    spread = max(np.sqrt(squares / rows), 1e-6)
    if spread < 1e-4:  # a skipped column, or an exact relation, has no shape
        worth = 0.0
    for knot in range(KNOTS):
        counts[knot] = 0.0
    # Binning first makes the cost rows + knots × densities, not rows × densities.
    for t in range(len(values)):
        below, beyond = _position(values[t], spread)
        counts[below] += 1 - beyond
        counts[below + np.uint64(1)] += beyond
    counts[KNOTS // 2] -= len(values) - rows
    for density in range(DENSITIES):
        ratios[density] = worth * rows * (1 + np.log(2 * np.pi)) / 2
    for knot in range(KNOTS):
        count = worth * counts[knot]
        if count != 0:
            for density in range(DENSITIES):
                ratios[density] += count * _TABLE[knot, density]
    return spread


@inlined
def log_average(ratios: np.ndarray, weights: np.ndarray) -> float:
    """log Σ weights × exp(ratios)."""
    best = ratios[0]
    for density in range(DENSITIES):
        best = max(best, ratios[density])
    average = 0.0
    for density in range(DENSITIES):
        if ratios[density] > best - 30:
            average += weights[density] * np.exp(ratios[density] - best)
    return best + np.log(average)


@kernel
def _judge(
    series: np.ndarray,
    rows: np.ndarray,
    worth: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    by_row: np.ndarray,
) -> None:
    """Fill `ratios`, and if `by_row` has lines, the log of each series' likeliest density."""
    for line in range(series.shape[0] * series.shape[1]):
        i, j = line // series.shape[1], line % series.shape[1]
        spread = log_likelihood_ratios(series[i, j], rows[i], worth[i], counts, ratios[i, j])
        if not len(by_row):
            continue
        best = 0
        for density in range(DENSITIES):
            if ratios[i, j, density] > ratios[i, j, best]:
                best = density
        for t in range(series.shape[2]):
            below, beyond = _position(series[i, j, t], spread)
            step = _TABLE[below + np.uint64(1), best] - _TABLE[below, best]
            by_row[i, j, t] = _TABLE[below, best] + beyond * step


_NO_ROWS = np.empty((0, 0, 0))


def shape_ratios(
    series: np.ndarray, rows: np.ndarray, worth: np.ndarray, by_row: np.ndarray = _NO_ROWS
) -> np.ndarray:
    """(owners, k, DENSITIES) `log_likelihood_ratios` of (owners, k, n) series."""
    ratios = np.empty((*series.shape[:2], DENSITIES))
    _judge(series, np.asarray(rows, dtype=float), worth, np.empty(KNOTS), ratios, by_row)
    return ratios


def scores_by_row(
    series: np.ndarray, rows: np.ndarray, worth: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Each row's share in the score of (owners, k, n) residuals, under their likeliest density.

    `weights` are (owners, DENSITIES); None makes every density Gaussian.
    """
    variances = np.maximum(np.einsum("ijt,ijt->ij", series, series) / rows[:, None], 1e-12)
    totals, used = (worth * rows)[:, None] * np.log(variances), series != 0
    if weights is None:
        by_row = series**2 * (worth[:, None] / variances)[:, :, None]
    else:
        by_row = np.empty(series.shape)
        totals -= 2 * _log_averages(shape_ratios(series, rows, worth, by_row), weights)
        by_row *= -2 * worth[:, None, None] * used
    by_row += ((totals - by_row.sum(axis=2)) / rows[:, None])[:, :, None] * used
    return by_row


def _log_averages(ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    best = ratios.max(axis=2)
    return best + np.log((np.exp(ratios - best[:, :, None]) @ weights[:, :, None])[:, :, 0])


def shape_term(ratios: np.ndarray, weights: np.ndarray) -> float:
    """The term for (owners, k, DENSITIES) ratios, under each owner's weights."""
    return float(-2 * _log_averages(ratios, weights).sum())


def learn_shapes(
    ratios: np.ndarray, overstatement: float = 1.0, skew: int = 0
) -> np.ndarray | None:
    """(owners, DENSITIES) how often each density occurs in the other owners' residuals.

    An owner's own are left out, or they would vouch for whichever directions it has now.
    Returns None unless the (owners, k, DENSITIES) ratios are clearly not all of Gaussians.
    A known sign of `skew` leaves only the densities that differ from a Gaussian in that way.
    """
    possible = ((_TAIL == 1) & (skew * _SKEW >= 0)) | (skew == 0)
    judged, ratios = ratios.any(axis=2), ratios[:, :, possible]
    best = ratios.max(axis=2)
    likelihoods = np.exp(ratios - best[:, :, None])
    factors = best / overstatement + np.log((likelihoods ** (1 / overstatement)).mean(axis=2))
    # The odds that a few, some or most of the residuals are non-Gaussian.
    shares = np.array([[1 / (judged.sum() + 2)], [0.1], [0.3], [0.9]])
    odds = np.logaddexp(np.log(shares) + factors[judged], np.log1p(-shares)).sum(axis=1)
    if odds.max() < np.log(TUNING.shape_odds):
        return None
    members = np.ones(possible.sum())
    for _ in range(10):
        owned = members * ((judged / (likelihoods @ members))[:, None] @ likelihoods)[:, 0]
        members = owned.sum(axis=0) + TUNING.made_up_residuals / len(members)
    weights = np.full((len(ratios), DENSITIES), 1e-12)
    weights[:, possible] = members - owned
    return weights / weights.sum(axis=1, keepdims=True)
