"""What goes into the core, and what comes out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .constraints import Constraints

METHODS = ("search", "j", "ml", "shica")


@dataclass(frozen=True)
class Options:
    """Everything besides the data that decides the result."""

    constraints: Constraints
    method: str = "search"
    aligned: bool | None = None  # None: test for a shared environment
    lags: int = 0
    sparsity: float = 1.0
    share_structure: bool = True  # False: no edge is favoured for being common


@dataclass(frozen=True, eq=False)
class Estimate:
    """The graphs of m individuals over p variables, in the user's units."""

    method: str
    adjacency: np.ndarray  # (m, p, p)
    standard_errors: np.ndarray  # (m, p, p), zero where there is no edge
    undecided: np.ndarray  # (m, p, p) bool: edges that fit about as well reversed
    orders: np.ndarray  # (m, p)
    lagged: np.ndarray  # (m, lags, p, p)
    lagged_errors: np.ndarray  # (m, lags, p, p)
    rows_used: np.ndarray  # (m,)
    common_columns: np.ndarray  # (p,) bool: identical in everyone, so treated as roots
    aligned: bool  # a shared environment was used, and was found or vouched for
    alignment_p_value: float | None  # None when the rows could not be paired
    alignment_correlation: float | None  # mean correlation between individuals
    # The next three are None if unaligned. Residual j of individual i is
    # loadings[i, j] * (environment[:, j] + noise of variance noise_variances[i, j]).
    environment: np.ndarray | None  # (n, p); zero, the prior mean, in rows nobody has
    loadings: np.ndarray | None  # (m, p)
    noise_variances: np.ndarray | None  # (m, p)

    def strengths_by_lag(self) -> np.ndarray:
        """(m, 1 + lags, p, p), with the same-row edges at lag 0."""
        return np.concatenate([self.adjacency[:, None], self.lagged], axis=1)


@dataclass(frozen=True, eq=False)
class Solution:
    """What a method returns: as `Estimate`, but standardised, and with lags side by side."""

    method: str
    coefficients: np.ndarray  # (m, p, (lags + 1) * p)
    errors: np.ndarray
    undecided: np.ndarray
    orders: np.ndarray
    environment: np.ndarray | None = None
    loadings: np.ndarray | None = None
    noise: np.ndarray | None = None
