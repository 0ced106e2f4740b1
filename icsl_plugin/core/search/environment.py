"""The one-factor model that ties the individuals' residuals together, variable by variable."""

from __future__ import annotations

import numpy as np

_LEAST_NOISE = 1e-8


class Environment:
    """residuals[i, j] = loadings[i, j] * s[j] + noise of variance noise[i, j]."""

    def __init__(self, residuals: np.ndarray, present: np.ndarray, shared: np.ndarray) -> None:
        self.residuals = residuals  # (m, p, n), zero in unused rows
        self.present = present.astype(float)  # (m, n)
        self.rows = self.present.sum(axis=1, keepdims=True)
        self.shared = shared  # (p,) False for the variables that have no environment
        half = np.maximum(self._variances() / 2, _LEAST_NOISE)
        self.loadings = np.sqrt(half) * shared
        self.noise = half
        self._pool()

    def _variances(self) -> np.ndarray:
        return np.einsum("ijt,ijt->ij", self.residuals, self.residuals) / self.rows

    def _pool(self) -> None:
        # These running sums are all that an individual needs from the others.
        weights = self.loadings / self.noise
        self.evidence = np.einsum("ij,ijt->jt", weights, self.residuals)
        self.precision = 1 + (weights * self.loadings).T @ self.present

    @property
    def mean(self) -> np.ndarray:
        """(p, n) posterior mean of the environment."""
        return self.evidence / self.precision

    def refresh(self, steps: int, prior_rows: float = 0.0) -> None:
        """Take EM steps on the loadings and noise variances."""
        variances = self._variances()
        for _ in range(steps):
            mean = self.mean
            second = mean**2 + 1 / self.precision
            power = self.present @ second.T / self.rows
            overlap = np.einsum("ijt,jt->ij", self.residuals, mean) / self.rows
            loadings = overlap / power
            noise = variances - loadings * overlap
            self.noise = np.maximum(noise + prior_rows * variances / self.rows, _LEAST_NOISE)
            # Rescaling to unit variance (parameter expansion) spares EM its slowest direction.
            self.loadings = loadings * np.sqrt(second.mean(axis=1))
            self._pool()

    def without(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        """The evidence and precision of everyone but individual i."""
        weights = (self.loadings[i] / self.noise[i])[:, None]
        evidence = self.evidence - weights * self.residuals[i]
        precision = self.precision - weights * self.loadings[i][:, None] * self.present[i]
        return evidence, np.maximum(precision, 1.0)

    def replace(
        self, i: int, residuals: np.ndarray, loadings: np.ndarray, noise: np.ndarray
    ) -> None:
        evidence, precision = self.without(i)
        noise = np.maximum(noise, _LEAST_NOISE)
        weights = (loadings / noise)[:, None]
        self.evidence = evidence + weights * residuals
        self.precision = precision + weights * loadings[:, None] * self.present[i]
        self.residuals[i], self.loadings[i], self.noise[i] = residuals, loadings, noise

    def reset(self, residuals: list[np.ndarray]) -> None:
        self.residuals[:] = residuals
        self._pool()

    def in_model_units(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (n, p) environment, the loadings, and the noise as a multiple of its variance."""
        signs = np.where(self.loadings.sum(axis=0) < 0, -1.0, 1.0)
        # An individual may take no part in a component; its noise ratio must stay finite.
        least = 1e-3 * np.sqrt(self.noise)
        loadings = np.where(np.abs(self.loadings) < least, least, self.loadings * signs)
        mean, noise = self.mean * signs[:, None], self.noise / loadings**2
        # A column that is the same in everyone is its own environment.
        observed = ~self.shared
        own = self.residuals[:, observed]
        own = own * np.where((own * own[0]).sum(axis=2, keepdims=True) < 0, -1.0, 1.0)
        mean[observed] = own.sum(axis=0) / np.maximum(self.present.sum(axis=0), 1)
        loadings[:, observed], noise[:, observed] = 1.0, 0.0
        return mean.T, loadings, noise

    def deviances(self) -> np.ndarray:
        """(p,) -2 log likelihood of the residuals, up to a constant."""
        private = self.rows * (np.log(self.noise) + self._variances() / self.noise)
        pooled = np.log(self.precision) - self.evidence**2 / self.precision
        return private.sum(axis=0) + pooled.sum(axis=1)
