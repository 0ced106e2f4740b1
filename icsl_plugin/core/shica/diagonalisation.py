"""Joint diagonalisation of covariance matrices by Pham's criterion."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .descent import minimise

_MIN_CURVATURE = 1e-4


class Diagonaliser:
    """A matrix Q, and Pham's criterion for the matrices Q C Q' (up to a constant)."""

    def __init__(self, matrix: np.ndarray, covariances: np.ndarray) -> None:
        self.matrix = matrix
        self._covariances = covariances
        self._rotated = matrix @ covariances @ matrix.T
        self._variances = np.einsum("ijj->ij", self._rotated)
        spread = np.log(self._variances).sum() / len(covariances)
        self.loss = float(spread / 2 - np.linalg.slogdet(matrix)[1])

    @cached_property
    def gradient(self) -> np.ndarray:
        gradient = np.einsum("ijk,ij->jk", self._rotated, 1 / self._variances)
        np.fill_diagonal(gradient, 0.0)
        return gradient / len(self._rotated)

    def precondition(self, direction: np.ndarray) -> np.ndarray:
        """Solve the 2 x 2 blocks that the Hessian has at an exact solution."""
        ratios = (1 / self._variances).T @ self._variances / len(self._variances)
        ratios *= 1 + _MIN_CURVATURE
        return (ratios.T * direction - direction.T) / (ratios * ratios.T - 1)

    def moved(self, step: np.ndarray) -> Diagonaliser:
        return Diagonaliser(self.matrix + step @ self.matrix, self._covariances)


def diagonalise(covariances: np.ndarray, max_iterations: int) -> tuple[np.ndarray, float]:
    """Return the Q that makes every Q C Q' most nearly diagonal, and the tolerance reached."""
    start = Diagonaliser(np.eye(covariances.shape[1]), covariances)
    best, reached = minimise(start, max_iterations)
    return best.matrix, reached
