"""The memory term: how much of a residual its own last row explains.

A sum of drives with unlike memories is harder to foresee than its parts, so the term is lowest in
the right direction, as the non-Gaussian term is.
"""

from __future__ import annotations

import numpy as np

from ..autocorrelation import autocorrelations
from ..compiled import inlined

_LEAST_NEW = 1e-3  # of a residual's variance, however smooth it is


def memory_term(residuals: np.ndarray, rows: np.ndarray) -> float:
    """For (k, p, n) residuals, which are worth (k,) rows."""
    new = np.maximum(1 - autocorrelations(residuals, 1)[:, :, 0] ** 2, _LEAST_NEW)
    return float(rows @ np.log(new).sum(axis=1))


@inlined
def memory_cost(residual: np.ndarray, rows: float) -> float:
    """The same for one residual, within a kernel."""
    squares, products = residual[0] * residual[0] + 1e-300, 0.0
    for t in range(1, len(residual)):
        squares += residual[t] * residual[t]
        products += residual[t] * residual[t - 1]
    return rows * np.log(max(1 - (products / squares) ** 2, _LEAST_NEW))
