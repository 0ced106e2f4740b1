"""The non-Gaussian term: how much better than a Gaussian some other density fits a residual.

The densities are a grid of sinh-arcsinh laws (Jones and Pewsey 2009), from heavy to light tails
and from left to right skew, all with mean 0 and variance 1. Averaging their likelihoods gives a
Bayes factor: it estimates rows × negentropy, but stays calibrated for heavy tails, and is flat
when the residual is Gaussian.
"""

from __future__ import annotations

import numpy as np

from .compiled import kernel

_TAILS = (1.0, 0.3, 0.42, 0.55, 0.68, 0.8, 0.9, 1.15, 1.5, 3.0)
_SKEWS = (0.0, -0.12, 0.12, -0.35, 0.35, -0.8, 0.8)
DENSITIES = len(_TAILS) * len(_SKEWS)
KNOTS = 129
_ODDS = 100
_PRIOR_RESIDUALS = 20  # made-up ones, spread evenly, that steady the weights in a small population
_REACH = 6.0  # knots are evenly spaced in u / (1 + |u| / _REACH), so they cover every u
_STRAY = 1e-3  # share of rows that may fall where a non-Gaussian density has no mass


def log_densities(values: np.ndarray) -> np.ndarray:
    """(len(values), DENSITIES); the first density is the Gaussian."""
    tails, skews = (grid.ravel() for grid in np.meshgrid(_TAILS, _SKEWS, indexing="ij"))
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


@kernel
def log_likelihood_ratios(
    values: np.ndarray, spread: float, rows: float, counts: np.ndarray, ratios: np.ndarray
) -> None:
    """Write each density's fit to centred `values`, against the Gaussian's, into `ratios`.

    Entries beyond the `rows` in use must be zero. `counts` (KNOTS) is scratch.
    """
    for knot in range(KNOTS):
        counts[knot] = 0.0
    # Binning first makes the cost rows + knots × densities, not rows × densities.
    for t in range(len(values)):
        at = values[t] / (_STEP * (spread + abs(values[t]) / _REACH)) + KNOTS // 2
        below = np.uint64(min(max(at, 0.0), KNOTS - 2))
        counts[below] += 1 - (at - below)
        counts[below + np.uint64(1)] += at - below
    counts[KNOTS // 2] -= len(values) - rows
    for density in range(DENSITIES):
        ratios[density] = rows * (1 + np.log(2 * np.pi)) / 2
    for knot in range(KNOTS):
        count = counts[knot]
        if count != 0:
            for density in range(DENSITIES):
                ratios[density] += count * _TABLE[knot, density]


@kernel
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


def learn_shapes(
    residuals: list[np.ndarray], rows: np.ndarray, overstatement: float = 1.0
) -> np.ndarray | None:
    """(m, DENSITIES) how often each density occurs in the other individuals' residuals.

    An individual's own (variables, n) residuals are left out, or they would vouch for whichever
    directions it has now. Returns None unless the residuals are clearly not all Gaussian.
    """
    counts, found, owners = np.empty(KNOTS), [], []
    for i, (table, used) in enumerate(zip(residuals, rows, strict=True)):
        for values, spread in zip(table, np.sqrt((table**2).sum(axis=1) / used), strict=True):
            if spread > 1e-4:
                found.append(np.empty(DENSITIES))
                owners.append(i)
                log_likelihood_ratios(values, spread, used, counts, found[-1])
    ratios = np.reshape(found, (-1, DENSITIES))
    best = ratios.max(axis=1)
    likelihoods = np.exp(ratios - best[:, None])
    factors = best / overstatement + np.log((likelihoods ** (1 / overstatement)).mean(axis=1))
    # The odds that a few, some or most of the residuals are non-Gaussian.
    shares = np.array([[1 / (len(factors) + 2)], [0.1], [0.3], [0.9]])
    odds = np.logaddexp(np.log(shares) + factors, np.log1p(-shares)).sum(axis=1)
    if odds.max() < np.log(_ODDS):
        return None
    members = np.ones(DENSITIES)
    for _ in range(10):
        posteriors = likelihoods * members / (likelihoods @ members)[:, None]
        members = posteriors.sum(axis=0) + _PRIOR_RESIDUALS / DENSITIES
    weights = np.tile(members, (len(rows), 1))
    np.subtract.at(weights, owners, posteriors)
    return weights / weights.sum(axis=1, keepdims=True)
