"""The share of individuals who have an effect, from everyone's estimate and its error.

An individual's true strength is zero, or is drawn from the holders' normal distribution. Holders
may have either sign. The posterior is worked out on a grid.
"""

from __future__ import annotations

import numpy as np
from scipy.special import logsumexp, roots_hermitenorm
from scipy.stats import beta

_SHARES = np.linspace(0, 1, 51)
# Nobody, everybody and something between are equally likely beforehand.
_LOG_PRIOR = np.log(np.r_[1, np.full(len(_SHARES) - 2, 1 / (len(_SHARES) - 2)), 1])
_SIZES = 12
# The holders' deviation over their mean. With more, they would include strengths near zero.
_VARIATIONS = (0.1, 0.25, 0.45)
_NEGATIVE = {0.0: 0.4, 0.5: 0.2, 1.0: 0.4}  # their share, and its prior
_ACCIDENTS = roots_hermitenorm(5)  # a shared error in its deviations, and their weights
_QUANTILES = (0.5, 0.025, 0.975)
_FAINTEST = 2.0  # standard errors of the population's mean: a smaller effect is as good as none


def estimated_prevalence(
    estimates: np.ndarray, errors: np.ndarray, shared_error: float = 0.0
) -> np.ndarray:
    """The posterior median, and the ends of its 95% interval.

    An infinite error tells nothing. `shared_error` is one that all the estimates repeat.
    """
    known = np.isfinite(errors)
    if known.sum() < 2:
        return np.full(len(_QUANTILES), np.nan)
    estimates, errors = estimates[known], errors[known]
    least = _FAINTEST * np.sqrt(1 / (errors**-2.0).sum() + shared_error**2)
    largest = max(np.quantile(np.abs(estimates), 0.95), 2 * least)
    sizes = np.linspace(np.sqrt(least), np.sqrt(largest), _SIZES) ** 2
    accidents = zip(*_ACCIDENTS, strict=True) if shared_error else [(0.0, 1.0)]
    evidence = [
        _log_evidence(estimates - accident * shared_error, errors, sizes) + np.log(weight)
        for accident, weight in accidents
    ]
    posterior = logsumexp(evidence, axis=0) + _LOG_PRIOR
    below = np.cumsum(np.exp(posterior - logsumexp(posterior)))
    median, low, high = _SHARES[np.searchsorted(below, _QUANTILES)]
    # Even if all who were seen agree, some who were not may differ.
    _, counted_low, counted_high = counted_prevalence(median * len(errors), len(errors))
    return np.array([median, min(low, counted_low), max(high, counted_high)])


def _log_evidence(estimates: np.ndarray, errors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each of `_SHARES`, summed over the holders' possible distributions."""
    without, evidence = _log_density(estimates, 0.0, errors**2), []
    for variation in _VARIATIONS:
        variances = errors**2 + (variation * sizes[:, None]) ** 2
        up, down = (_log_density(estimates, sign * sizes[:, None], variances) for sign in (1, -1))
        top = np.maximum(np.maximum(up, down), without)
        up, down, lacking = (np.exp(each - top) for each in (up, down, without))
        for negative, weight in _NEGATIVE.items():
            holding = (1 - negative) * up + negative * down
            mixed = _SHARES[:, None, None] * holding + (1 - _SHARES[:, None, None]) * lacking
            evidence.append(np.log(mixed + 1e-300).sum(axis=2) + top.sum(axis=1) + np.log(weight))
    return logsumexp(evidence, axis=(0, 2))


def counted_prevalence(holders: float, count: int) -> np.ndarray:
    """The share, with Jeffreys's interval."""
    low, high = beta.ppf(_QUANTILES[1:], holders + 0.5, count - holders + 0.5)
    return np.array([holders / count, low if holders else 0.0, high if holders < count else 1.0])


def _log_density(values: np.ndarray, mean: np.ndarray | float, variance: np.ndarray) -> np.ndarray:
    return -((values - mean) ** 2 / variance + np.log(variance)) / 2
