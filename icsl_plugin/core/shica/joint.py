"""ShICA-J: multiset CCA, joint diagonalisation, then one scale for everyone."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh

from .diagonalisation import diagonalise

TOLERANCE = 1e-4
MAX_ITERATIONS = 2000
_LARGEST_GRAM = 1000
_SCALING_STEPS = 20
_MIN_LOADING = 0.05


def shica_j(tables: np.ndarray, max_iterations: int) -> tuple[np.ndarray, float]:
    """Return the (m, p, p) unmixing of centred (m, n, p) tables, and the tolerance reached."""
    unmixing, covariances = multiset_cca(tables)
    rotation, reached = diagonalise(covariances, TOLERANCE, max_iterations)
    unmixing = rotation @ unmixing
    return unmixing / _loadings(unmixing @ tables.swapaxes(1, 2))[:, :, None], reached


def multiset_cca(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the maps to the components that agree most, and those components' covariances."""
    n_individuals, n_rows, n_variables = tables.shape
    columns = tables.swapaxes(1, 2)
    whiteners = np.linalg.inv(np.linalg.cholesky(columns @ tables / n_rows))
    stack = (whiteners @ columns).reshape(-1, n_rows)
    blocks = _leading_directions(stack, n_variables).reshape(n_individuals, -1, n_variables)
    maps = blocks.swapaxes(1, 2)
    return maps @ whiteners, maps @ blocks


def _leading_directions(stack: np.ndarray, count: int) -> np.ndarray:
    """The first left singular vectors, at a cost that is linear in each side once both are long."""
    size = min(stack.shape)
    if size > _LARGEST_GRAM:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(stack, count, n_iter=10, transpose=False, random_state=0)[0]
    largest = (size - count, size - 1)
    if size == len(stack):
        return eigh(stack @ stack.T, subset_by_index=largest, check_finite=False)[1]
    directions = stack @ eigh(stack.T @ stack, subset_by_index=largest, check_finite=False)[1]
    return directions / np.linalg.norm(directions, axis=0)


def _loadings(components: np.ndarray) -> np.ndarray:
    """The (m, p) loadings whose products best match the covariances between individuals.

    Each step solves every individual's least squares with the others held fixed.
    """
    spread = np.sqrt(np.mean(components**2, axis=2))
    scaled = (components / spread[:, :, None]).swapaxes(0, 1)  # (p, m, n)
    loadings = np.full((*scaled.shape[:2], 1), 0.7)
    for _ in range(_SCALING_STEPS):
        pooled = scaled.swapaxes(1, 2) @ loadings
        with_others = scaled @ pooled / scaled.shape[2] - loadings
        best = with_others / (np.sum(loadings**2, axis=1, keepdims=True) - loadings**2)
        # Everyone moves at once, so a full step would overshoot.
        loadings = np.clip((loadings + best) / 2, _MIN_LOADING, 1.0)
    return loadings[:, :, 0].T * spread
