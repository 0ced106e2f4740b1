"""ShICA-J: multiset CCA, joint diagonalisation, then one scale for everyone.

The diagonalisation uses the covariances that each individual leaves unexplained. Of a component
with noise variance Σ, the share 1 / (1 + Σ) is explained and Σ / (1 + Σ) is not. Both sets of
matrices have the same axes, but at moderate or low noise the second differs between components by
much larger ratios, so the same rows fix the axes better.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh

from .diagonalisation import diagonalise
from .factor import MIN_NOISE, fit_loadings

_LARGEST_GRAM = 1000
_MIN_OWN_VARIANCE = 1e-13


def shica_j(tables: np.ndarray, max_iterations: int) -> tuple[np.ndarray, float]:
    """Return the (m, p, p) unmixing of standardised (m, n, p) tables, and the tolerance reached.

    Raises `numpy.linalg.LinAlgError` if the tables are degenerate.
    """
    n_individuals, n_rows, n_variables = tables.shape
    if n_individuals < 2 or n_rows <= n_variables:
        raise np.linalg.LinAlgError("ShICA needs two individuals, and more rows than variables")
    with np.errstate(all="ignore"):
        unmixing, unexplained = multiset_cca(tables)
        # Richard et al. diagonalise the explained covariances. The unexplained ones have the
        # same axes, and differ between components by larger ratios, so they fix the axes better.
        identity = np.eye(n_variables)
        covariances = np.concatenate([unexplained + MIN_NOISE * identity, [identity]])
        rotation, reached = diagonalise(covariances, max_iterations)
        unmixing = rotation @ unmixing
        unmixing /= fit_loadings(unmixing @ tables.swapaxes(1, 2))[:, :, None]
    if not np.isfinite(unmixing).all():
        raise np.linalg.LinAlgError("ShICA found no finite unmixing")
    return unmixing, reached


def multiset_cca(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the p uncorrelated signals on which the individuals agree most.

    Return each individual's (p, p) regression for those signals, and the covariance of what it
    leaves unexplained.
    """
    n_individuals, n_rows, n_variables = tables.shape
    columns = tables.swapaxes(1, 2)
    factors = np.linalg.cholesky(columns @ tables)
    if np.einsum("ijj->ij", factors).min() ** 2 < _MIN_OWN_VARIANCE * n_rows:
        raise np.linalg.LinAlgError("a column is a linear combination of the others")
    whiteners = np.linalg.inv(factors)
    stack = (whiteners @ columns).reshape(-1, n_rows)
    signals = _leading_signals(stack, n_variables)
    correlations = (stack @ signals).reshape(n_individuals, n_variables, n_variables)
    maps = correlations.swapaxes(1, 2)
    return np.sqrt(n_rows) * maps @ whiteners, np.eye(n_variables) - maps @ correlations


def _leading_signals(stack: np.ndarray, count: int) -> np.ndarray:
    """The first right singular vectors, at a cost linear in each side once both are long."""
    size = min(stack.shape)
    if size > _LARGEST_GRAM:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(stack, count, n_iter=10, transpose=False, random_state=0)[2].T
    largest = (size - count, size - 1)
    if size == stack.shape[1]:
        return eigh(stack.T @ stack, subset_by_index=largest, check_finite=False)[1]
    signals = stack.T @ eigh(stack @ stack.T, subset_by_index=largest, check_finite=False)[1]
    return signals / np.linalg.norm(signals, axis=0)
