"""The one-factor model that ties the individuals' residuals together, variable by variable."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .compiled import inlined, kernel

_LEAST_NOISE = 1e-8
_LEAST_PRIVATE_SHARE = 0.1  # of what the others cannot explain; more extreme values come from EM


class Environment(NamedTuple):
    """residuals[i, j] = loadings[i, j] * s[j] + private noise of variance noise[i, j]."""

    residuals: np.ndarray  # (m, p, n), zero in unused rows
    present: np.ndarray  # (m, n), 1 in the rows in use and 0 elsewhere
    loadings: np.ndarray  # (m, p)
    noise: np.ndarray  # (m, p)
    # These running sums are all that one individual needs from the others.
    evidence: np.ndarray  # (p, n) Σ_i residual × loading / noise
    precision: np.ndarray  # (p, n) 1 + Σ_i loading² / noise

    @classmethod
    def of(cls, residuals: np.ndarray, present: np.ndarray, shared: np.ndarray) -> Environment:
        """A first fit. The variables not masked by `shared` have no environment."""
        rows = present.sum(axis=1, keepdims=True)
        half = np.maximum(np.einsum("ijt,ijt->ij", residuals, residuals) / rows / 2, _LEAST_NOISE)
        sums = np.empty((2, *residuals.shape[1:]))
        environment = cls(residuals, present.astype(float), np.sqrt(half) * shared, half, *sums)
        # One row's worth of prior keeps a single individual from becoming the factor.
        refresh(environment, 5, 1.0)
        return environment

    @property
    def mean(self) -> np.ndarray:
        """(p, n) posterior mean of s."""
        return self.evidence / self.precision

    def deviances(self) -> np.ndarray:
        """(p,) -2 log likelihood of the residuals, up to a constant."""
        squares = np.einsum("ijt,ijt->ij", self.residuals, self.residuals)
        private = self.present.sum(axis=1) @ np.log(self.noise) + (squares / self.noise).sum(axis=0)
        return private + (np.log(self.precision) - self.evidence * self.mean).sum(axis=1)

    def in_model_units(self, common: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (n, p) environment, the loadings, and the noise as a multiple of its variance."""
        signs = np.where(self.loadings.sum(axis=0) < 0, -1.0, 1.0)
        # An individual may take no part in a component; its noise ratio must stay finite.
        least = 1e-3 * np.sqrt(self.noise)
        loadings = np.where(np.abs(self.loadings) < least, least, self.loadings * signs)
        mean, noise = self.mean * signs[:, None], self.noise / loadings**2
        # A column that is the same in everyone is its own environment.
        own = self.residuals[:, common]
        flips = np.where((own * own[0]).sum(axis=2) < 0, -1.0, 1.0)
        mean[common] = (own * flips[:, :, None]).sum(axis=0) / np.maximum(
            self.present.sum(axis=0), 1
        )
        loadings[:, common], noise[:, common] = flips, 0.0
        return mean.T, loadings, noise


class View(NamedTuple):
    """The environment as one individual sees it: from everybody else's residuals."""

    values: np.ndarray  # (p, n) the posterior mean, standardised over the individual's rows
    cross: np.ndarray  # (p, candidates) its correlation with each candidate
    spread: np.ndarray  # (p,) the standard deviation that was divided out
    doubt: np.ndarray  # (p,) the mean posterior variance


@inlined
def _count(environment: Environment, i: int, j: int, sign: float) -> None:
    """Add one residual series to the running sums, or take it out."""
    weight = sign * environment.loadings[i, j] / environment.noise[i, j]
    certainty = weight * environment.loadings[i, j]
    for t in range(environment.present.shape[1]):
        environment.evidence[j, t] += weight * environment.residuals[i, j, t]
        environment.precision[j, t] += certainty * environment.present[i, t]


@kernel
def refresh(environment: Environment, steps: int, prior_rows: float) -> None:
    """Take EM steps on the loadings and noise variances, and renew the running sums."""
    count, variables, length = environment.residuals.shape
    for j in range(variables):
        # Between two poolings, these two rows hold the posterior's first and second moments.
        first, second = environment.evidence[j], environment.precision[j]
        for step in range(steps + 1):
            for t in range(length):
                first[t], second[t] = 0.0, 1.0
            for i in range(count):
                _count(environment, i, j, 1.0)
            if step == steps:
                break
            variance = 0.0
            for t in range(length):
                first[t] /= second[t]
                second[t] = first[t] * first[t] + 1 / second[t]
                variance += second[t] / length
            for i in range(count):
                rows = squares = overlap = power = 0.0
                for t in range(length):
                    residual = environment.residuals[i, j, t]
                    rows += environment.present[i, t]
                    squares += residual * residual
                    overlap += residual * first[t]
                    power += environment.present[i, t] * second[t]
                noise = (squares - overlap * overlap / power + prior_rows * squares / rows) / rows
                environment.noise[i, j] = max(noise, _LEAST_NOISE)
                # Rescaling to unit variance (parameter expansion) skips EM's slowest direction.
                environment.loadings[i, j] = overlap / power * np.sqrt(variance)


@kernel
def look(environment: Environment, i: int, columns: np.ndarray, rows: float, view: View) -> None:
    """Fill `view` for individual i, whose data are `columns`."""
    present, length = environment.present[i], columns.shape[1]
    for j in range(len(view.values)):
        values = view.values[j]
        weight = environment.loadings[i, j] / environment.noise[i, j]
        certainty = weight * environment.loadings[i, j]
        mean = doubt = squares = 0.0
        for t in range(length):
            variance = present[t] / max(environment.precision[j, t] - certainty, 1.0)
            others = environment.evidence[j, t] - weight * environment.residuals[i, j, t]
            values[t] = others * variance
            mean += values[t]
            doubt += variance
        for t in range(length):
            values[t] -= present[t] * mean / rows
            squares += values[t] * values[t]
        spread = np.sqrt(squares / rows)
        scale = 1 / spread if spread > 1e-6 else 0.0
        for t in range(length):
            values[t] *= scale
        for c in range(len(columns)):
            total = 0.0
            for t in range(length):
                total += values[t] * columns[c, t]
            view.cross[j, c] = total / rows
        view.cross[j, len(columns)] = (1 + 1e-9) * scale * spread
        view.spread[j], view.doubt[j] = max(spread, 1e-6), doubt / rows


@kernel
def exchange(
    environment: Environment,
    i: int,
    columns: np.ndarray,
    coefficients: np.ndarray,
    unexplained: np.ndarray,
    view: View,
) -> None:
    """Replace individual i's residuals by those of a new regression on `columns` and `view`."""
    for j in range(len(coefficients)):
        _count(environment, i, j, -1.0)
        residuals = environment.residuals[i, j]
        for t in range(len(residuals)):
            residuals[t] = columns[j, t]
        for c in range(len(columns)):
            if coefficients[j, c] != 0:
                for t in range(len(residuals)):
                    residuals[t] -= coefficients[j, c] * columns[c, t]
        loading = coefficients[j, len(columns)] / view.spread[j]
        private = unexplained[j] - loading * loading * view.doubt[j]
        environment.loadings[i, j] = loading
        environment.noise[i, j] = max(private, _LEAST_PRIVATE_SHARE * unexplained[j], _LEAST_NOISE)
        _count(environment, i, j, 1.0)
