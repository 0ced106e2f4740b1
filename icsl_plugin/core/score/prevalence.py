"""How many of a group hold an edge, how strongly, and with which sign: a posterior on a grid.

A member's t statistic is a standard normal without the edge. With it, it is centred on a strength
that scatters about the holders' common size.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import inlined, kernel

_SHARES = np.array([0.1, 0.25, 0.45, 0.65, 0.85, 0.99])  # the last stands for "all"
_SIZES = np.geomspace(0.06, 2.4, 17)  # a holder's typical t, over the root of its rows
# The holders' deviation over that size. With more, a holder could not be told from the others.
_VARIATIONS = np.array([0.12, 0.3])
_NEGATIVE = np.array([0.01, 0.5, 0.99])  # the share of holders with a negative strength
_OUTLIERS = 0.02  # the share of holders whose strength is unlike the others'
_GRID = len(_SIZES), len(_VARIATIONS), len(_NEGATIVE), len(_SHARES)
_LEAST_DENSITY, _AT_ONCE = 1e-25, 8  # so many such factors cannot make a product underflow


class Prevalence(NamedTuple):
    """A number for each edge. All but the first are posterior means."""

    evidence: np.ndarray  # 2 log of the Bayes factor against nobody's holding it
    of_all: np.ndarray  # the probability that all members hold it
    share: np.ndarray
    size: np.ndarray  # a holder's typical t, over the root of its rows
    negative: np.ndarray

    @classmethod
    def of(cls, t: np.ndarray, rows: np.ndarray, gain: float, of_all: float) -> Prevalence:
        """From (members, edges) t statistics and their `rows`, which are 0 where t is unknown.

        `gain` is that of a typical edge, and `of_all` the prior chance that all hold one.
        """
        found, space = np.empty((len(cls._fields), t.shape[1])), np.empty((3, *_GRID))
        _posteriors(t.T.copy(), rows.T.copy(), np.log1p(gain), of_all, space, found)
        return cls(*found)


@kernel
def _posteriors(
    t: np.ndarray,
    rows: np.ndarray,
    typical: float,
    of_all: float,
    space: np.ndarray,
    found: np.ndarray,
) -> None:
    """A cell's posterior is `products` × exp(`logs`). Small groups then need no logarithms."""
    priors, products, logs = space[0], space[1], space[2]
    _write_priors(typical, of_all, priors)
    for edge in range(len(t)):
        for cell in np.ndindex(_GRID):
            products[cell], logs[cell] = priors[cell], 0.0
        squares = top = 0.0
        for i in range(t.shape[1]):
            if rows[edge, i] > 0:
                squares += t[edge, i] ** 2
                _observe(t[edge, i], rows[edge, i], typical, products)
            if (i + 1) % _AT_ONCE == 0:
                top = _move_to_logs(products, logs)
        total = everyone = shares = sizes = negative = 0.0
        for cell in np.ndindex(_GRID):
            weight = products[cell] * (np.exp(logs[cell] - top) if logs[cell] < top else 1.0)
            total += weight
            sizes += weight * _SIZES[cell[0]]
            negative += weight * _NEGATIVE[cell[2]]
            shares += weight * _SHARES[cell[3]]
            everyone += weight * (cell[3] == len(_SHARES) - 1)
        found[0, edge] = 2 * (top + np.log(total)) + squares
        found[1, edge], found[2, edge] = everyone / total, shares / total
        found[3, edge], found[4, edge] = sizes / total, negative / total


@inlined
def _write_priors(typical: float, of_all: float, priors: np.ndarray) -> None:
    """Sizes are half-normal, as for one individual's edge. The grid is in their logarithms."""
    total = 0.0
    for cell in np.ndindex(_GRID):
        priors[cell] = _SIZES[cell[0]] * max(_density(_SIZES[cell[0]], typical), _LEAST_DENSITY)
        priors[cell] *= of_all if cell[3] == len(_SHARES) - 1 else (1 - of_all) / (len(_SHARES) - 1)
        total += priors[cell]
    for cell in np.ndindex(_GRID):
        priors[cell] /= total


@inlined
def _observe(t: float, rows: float, typical: float, products: np.ndarray) -> None:
    without = _density(t, 1.0)
    outlier = _OUTLIERS * _density(t, 1 + rows * typical) + _LEAST_DENSITY
    for size in range(len(_SIZES)):
        centre = _SIZES[size] * np.sqrt(rows)
        for variation in range(len(_VARIATIONS)):
            variance = 1 + (_VARIATIONS[variation] * centre) ** 2
            up, down = _density(t - centre, variance), _density(t + centre, variance)
            for sign in range(len(_NEGATIVE)):
                holding = (1 - _OUTLIERS) * (up + _NEGATIVE[sign] * (down - up)) + outlier
                for share in range(len(_SHARES)):
                    mixed = without + _SHARES[share] * (holding - without)
                    products[size, variation, sign, share] *= mixed


@inlined
def _move_to_logs(products: np.ndarray, logs: np.ndarray) -> float:
    """Those products that near the limit of a float. Returns the largest of the logs."""
    top = -np.inf
    for cell in np.ndindex(_GRID):
        if products[cell] < _LEAST_DENSITY**3:
            logs[cell] += np.log(products[cell])
            products[cell] = 1.0
        top = max(top, logs[cell])
    return top


@inlined
def _density(deviation: float, variance: float) -> float:
    """Normal, but for a constant factor."""
    exponent = deviation**2 / (2 * variance)
    return np.exp(-exponent) / np.sqrt(variance) if exponent < 30 else 0.0
