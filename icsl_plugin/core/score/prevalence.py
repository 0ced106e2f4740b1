"""How many of a group hold an edge, how strongly, and with which sign: a posterior on a grid.

A member's t statistic is a standard normal without the edge. With it, it is centred on a strength
that scatters about the holders' common size.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from ..compiled import inlined, kernel, merged
from ..runtime import Runtime

_SHARES = np.array([0.1, 0.25, 0.45, 0.65, 0.85, 0.99])  # the last stands for "all"
_SIZES = np.geomspace(0.06, 2.4, 17)  # a holder's typical t, over the root of its rows
# The holders' deviation over that size. With more, a holder could not be told from the others.
_VARIATIONS = np.array([0.12, 0.3])
_NEGATIVE = np.array([0.01, 0.5, 0.99])  # the share of holders with a negative strength
_OUTLIERS = 0.02  # the share of holders whose strength is unlike the others'
_LEAST_DENSITY, _AT_ONCE = 1e-25, 8  # so many such factors cannot make a product underflow
# A kind of holder has a size, a variation and a sign. The grid is (shares, kinds).
_KINDS = np.array(list(product(_SIZES, _VARIATIONS, _NEGATIVE)))
_LOT = 256  # edges that one thread takes at a time


class Prevalence(NamedTuple):
    """A number for each edge. All but the first are posterior means."""

    evidence: np.ndarray  # 2 log of the Bayes factor against nobody's holding it
    of_all: np.ndarray  # the probability that all members hold it
    share: np.ndarray
    size: np.ndarray  # a holder's typical t, over the root of its rows
    negative: np.ndarray

    @classmethod
    def of(
        cls, t: np.ndarray, rows: np.ndarray, gain: float, of_all: float, runtime: Runtime
    ) -> Prevalence:
        """From (members, edges) t statistics and their `rows`, which are 0 where t is unknown.

        `gain` is that of a typical edge, and `of_all` the prior chance that all hold one.
        """
        typical = np.log1p(gain)
        priors = _priors(typical, of_all)

        def of_lot(first: int) -> np.ndarray:
            own = [each[:, first : first + _LOT].T.copy() for each in (t, rows)]
            found, space = np.empty((len(own[0]), len(cls._fields))), np.empty((3, *priors.shape))
            _posteriors(*own, typical, priors, space, found)
            return found

        return cls(*np.concatenate(runtime.map(of_lot, range(0, t.shape[1], _LOT))).T)


def _priors(typical: float, of_all: float) -> np.ndarray:
    """Sizes are half-normal, as for one individual's edge. The grid is in their logarithms."""
    sizes, shares = _KINDS[:, 0], np.full(len(_SHARES), (1 - of_all) / (len(_SHARES) - 1))
    shares[-1] = of_all
    weights = sizes * np.maximum(np.exp(-(sizes**2) / (2 * typical)), _LEAST_DENSITY)
    return shares[:, None] * (weights / weights.sum())


@kernel
def _posteriors(
    t: np.ndarray,
    rows: np.ndarray,
    typical: float,
    priors: np.ndarray,
    space: np.ndarray,
    found: np.ndarray,
) -> None:
    """A cell's posterior is `products` × exp(`logs`). Small groups then need no logarithms."""
    products, logs, holding = space[0].reshape(-1), space[1].reshape(-1), space[2, 0]
    for edge in range(len(t)):
        for cell in range(len(products)):
            products[cell], logs[cell] = 1.0, 0.0
        squares = top = 0.0
        for i in range(t.shape[1]):
            if rows[edge, i] > 0:
                squares += t[edge, i] ** 2
                _write_densities(t[edge, i], rows[edge, i], typical, holding)
                without = _density(t[edge, i], 1.0)
                for share in range(len(_SHARES)):
                    own = space[0, share]
                    for kind in range(len(own)):
                        own[kind] *= without + _SHARES[share] * (holding[kind] - without)
            if (i + 1) % _AT_ONCE == 0:
                top = _move_to_logs(products, logs)
        total = everyone = shares = sizes = negative = 0.0
        for share in range(len(_SHARES)):
            for kind in range(len(holding)):
                weight = priors[share, kind] * space[0, share, kind]
                if space[1, share, kind] < top:
                    weight *= np.exp(space[1, share, kind] - top)
                total += weight
                sizes += weight * _KINDS[kind, 0]
                negative += weight * _KINDS[kind, 2]
                shares += weight * _SHARES[share]
                everyone += weight * (share == len(_SHARES) - 1)
        found[edge, 0] = 2 * (top + np.log(total)) + squares
        found[edge, 1], found[edge, 2] = everyone / total, shares / total
        found[edge, 3], found[edge, 4] = sizes / total, negative / total


@merged
def _write_densities(t: float, rows: float, typical: float, holding: np.ndarray) -> None:
    """Of this t, in a holder of each kind."""
    outlier = _OUTLIERS * _density(t, 1 / np.sqrt(1 + rows * typical)) + _LEAST_DENSITY
    for first in range(0, len(holding), len(_NEGATIVE)):
        centre = _KINDS[first, 0] * np.sqrt(rows)
        scale = 1 / np.sqrt(1 + (_KINDS[first, 1] * centre) ** 2)
        up, down = _density(t - centre, scale), _density(t + centre, scale)
        for sign in range(len(_NEGATIVE)):
            holding[first + sign] = (1 - _OUTLIERS) * (up + _NEGATIVE[sign] * (down - up)) + outlier


@merged
def _move_to_logs(products: np.ndarray, logs: np.ndarray) -> float:
    """Those products that near the limit of a float. Returns the largest of the logs."""
    top = -np.inf
    for cell in range(len(products)):
        if products[cell] < _LEAST_DENSITY**3:
            logs[cell] += np.log(products[cell])
            products[cell] = 1.0
        top = max(top, logs[cell])
    return top


@inlined
def _density(deviation: float, scale: float) -> float:
    """Normal with a standard deviation of 1 / `scale`, but for a constant factor."""
    exponent = (deviation * scale) ** 2 / 2
    return np.exp(-exponent) * scale if exponent < 30 else 0.0
