"""ShICA-J: multiset CCA, joint diagonalisation, then one scale for everyone."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh

from .diagonalisation import diagonalise
from .factor import fit_loadings

_LARGEST_GRAM = 1000


def shica_j(tables: np.ndarray, max_iterations: int) -> tuple[np.ndarray, float]:
    """Return the (m, p, p) unmixing of centred (m, n, p) tables, and the tolerance reached.

    Raises `numpy.linalg.LinAlgError` if the tables are degenerate.
    """
    n_individuals, n_rows, n_variables = tables.shape
    if n_individuals < 2 or n_rows <= n_variables:
        raise np.linalg.LinAlgError("ShICA needs two individuals, and more rows than variables")
    with np.errstate(all="ignore"):
        unmixing, covariances = multiset_cca(tables)
        rotation, reached = diagonalise(covariances, max_iterations)
        unmixing = rotation @ unmixing
        unmixing /= fit_loadings(unmixing @ tables.swapaxes(1, 2))[:, :, None]
    if not np.isfinite(unmixing).all():
        raise np.linalg.LinAlgError("ShICA found no finite unmixing")
    return unmixing, reached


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
