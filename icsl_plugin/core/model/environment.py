"""The shared environment: for each variable, one factor behind all individuals' residuals.

For variable j, the residuals r_ij have loadings λ_ij and private variances ψ_ij, which EM keeps up
to date. With the others held fixed, individual i sees the environment as μ_j ∝ Σ_{k≠i} (λ_kj /
ψ_kj) r_kj, and x_ij is regressed on its parents and on μ_j. Using μ_j costs log n, or a variable
with no shared part could borrow a child's.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from ..runtime import Runtime
from .design import BATCH
from .study import Members, Study

_LEAST_NOISE = 1e-8
_LEAST_SPREAD = 1e-6  # with less, the others show nothing of the environment


class Covariates(NamedTuple):
    """For k individuals, the environment as estimated from everybody else's residuals."""

    values: np.ndarray  # (k, p, n) its posterior mean, standardised over the individual's rows
    cross: np.ndarray  # (k, p, width + 1) the correlation of that with each candidate
    spread: np.ndarray  # (k, p) the standard deviation that was divided out
    uncertainty: np.ndarray  # (k, p) its mean posterior variance


class Environment(NamedTuple):
    """residuals[i, j] = loadings[i, j] * s[stimulus[i], j] + noise of variance noise[i, j]."""

    residuals: np.ndarray  # (m, p, n), zero in unused rows
    unseen: np.ndarray  # (m, p) their further variance, since hidden causes are not known exactly
    present: np.ndarray  # (m, n), 1 in the rows in use and 0 elsewhere
    stimulus: np.ndarray  # (m,) those with one number share one environment
    loadings: np.ndarray  # (m, p)
    noise: np.ndarray  # (m, p)
    # These sums are all that one individual needs from the others.
    weighted: np.ndarray  # (stimuli, p, n) Σ_i residual × loading / noise
    precision: np.ndarray  # (stimuli, p, n) 1 + Σ_i loading² / noise

    @classmethod
    def of(
        cls,
        residuals: np.ndarray,
        unseen: np.ndarray,
        present: np.ndarray,
        stimulus: np.ndarray,
        shared: np.ndarray,
    ) -> Environment:
        """A first fit. The variables not masked by `shared` have no environment."""
        rows = present.sum(axis=1, keepdims=True)
        half = np.maximum(np.einsum("ijt,ijt->ij", residuals, residuals) / rows / 2, _LEAST_NOISE)
        sums = np.empty((2, stimulus.max() + 1, *residuals.shape[1:]))
        environment = cls(residuals, unseen, present, stimulus, np.sqrt(half) * shared, half, *sums)
        # One row's worth of prior keeps a single individual from becoming the factor.
        em_steps(environment, 5, 1.0)
        return environment

    def copy(self) -> Environment:
        return Environment(*(array.copy() for array in self))

    @property
    def mean(self) -> np.ndarray:
        """(stimuli, p, n) posterior mean of s."""
        return self.weighted / self.precision

    def deviances(self) -> np.ndarray:
        """(p,) -2 log likelihood of the residuals, less n (1 + log 2π) for each series."""
        rows = self.present.sum(axis=1, keepdims=True)
        squares = np.einsum("ijt,ijt->ij", self.residuals, self.residuals) + rows * self.unseen
        private = (rows * (np.log(self.noise) - 1) + squares / self.noise).sum(axis=0)
        return private + (np.log(self.precision) - self.weighted * self.mean).sum(axis=(0, 2))

    def covariates(self, study: Study, members: Members) -> Covariates:
        values, spread, uncertainty = self._from_others(members)
        cross = np.empty((*spread.shape, study.width + 1))
        cross[:, :, :-1] = values @ study.paired_series[members].swapaxes(1, 2)
        cross[:, :, :-1] /= study.used[members, None, None]
        cross[:, :, -1] = (1 + 1e-9) * (spread > _LEAST_SPREAD)
        return Covariates(values, cross, spread, uncertainty)

    def take_loadings(
        self, members: Members, covariates: Covariates, slopes: np.ndarray, unexplained: np.ndarray
    ) -> None:
        """Set them from the (k, p) regressions on the covariates. `em_steps` must follow."""
        loadings = slopes / covariates.spread
        private = unexplained - loadings**2 * covariates.uncertainty
        self.loadings[members] = loadings
        # A noisy estimate could go below zero. EM may then lower it further.
        self.noise[members] = np.maximum(np.maximum(private, unexplained / 10), _LEAST_NOISE)

    def private(self, members: Members, using: np.ndarray | bool = True) -> np.ndarray:
        """(k, p, n) residuals, less what the others' explain of the (k, p) masked by `using`."""
        own, shared = self.residuals[members], self._from_others(members)[0]
        rows = self.present[members].sum(axis=1, keepdims=True)
        shared *= (np.einsum("ijt,ijt->ij", own, shared) * using / rows)[:, :, None]
        return np.subtract(own, shared, out=shared)

    def in_model_units(self, common: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first stimulus's (n, p) environment, the loadings, and the noise as its multiple."""
        sums = np.eye(len(self.weighted))[self.stimulus].T @ self.loadings
        signs = np.where(sums < 0, -1.0, 1.0)
        # An individual may take no part in a component; its noise ratio must stay finite.
        least = 1e-3 * np.sqrt(self.noise)
        loadings = self.loadings * signs[self.stimulus]
        loadings = np.where(np.abs(loadings) < least, least, loadings)
        mean, noise = self.mean[0] * signs[0, :, None], self.noise / loadings**2
        # A column that is the same in everyone is its own environment.
        own = self.residuals[:, common]
        flips = np.where((own * own[0]).sum(axis=2) < 0, -1.0, 1.0)
        observers = np.maximum(self.present.sum(axis=0), 1)
        mean[common] = (own * flips[:, :, None]).sum(axis=0) / observers
        loadings[:, common], noise[:, common] = flips, 0.0
        return mean.T, loadings, noise

    def _from_others(self, members: Members) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        who = np.arange(len(self.residuals))[members]
        shape = len(who), *self.residuals.shape[1:]
        found = np.empty(shape), np.empty(shape[:2]), np.empty(shape[:2])
        _leave_each_out(self, who, *found)
        return found


def em_steps(
    environment: Environment, steps: int, prior_rows: float, runtime: Runtime | None = None
) -> None:
    """Take EM steps on the loadings and noise variances, and renew the sums."""
    count, variables, length = environment.residuals.shape
    components, lot = len(environment.weighted) * variables, BATCH // (count * length) + 1

    def of_lot(first: int) -> None:
        _em_steps(environment, first, min(first + lot, components), steps, prior_rows)

    (runtime or Runtime()).map(of_lot, range(0, components, lot))


@kernel
def _em_steps(
    environment: Environment, start: int, stop: int, steps: int, prior_rows: float
) -> None:
    count, variables, length = environment.residuals.shape
    for component in range(start, stop):
        g, j = component // variables, component % variables
        # Between two poolings, these two rows hold the posterior's first and second moments.
        first, second = environment.weighted[g, j], environment.precision[g, j]
        for step in range(steps + 1):
            for t in range(length):
                first[t], second[t] = 0.0, 1.0
            for i in range(count):
                if environment.stimulus[i] == g:
                    weight = environment.loadings[i, j] / environment.noise[i, j]
                    certainty = weight * environment.loadings[i, j]
                    for t in range(length):
                        first[t] += weight * environment.residuals[i, j, t]
                        second[t] += certainty * environment.present[i, t]
            if step == steps:
                break
            variance = 0.0
            for t in range(length):
                first[t] /= second[t]
                second[t] = first[t] * first[t] + 1 / second[t]
                variance += second[t] / length
            for i in range(count):
                if environment.stimulus[i] != g:
                    continue
                rows = squares = overlap = power = 0.0
                for t in range(length):
                    residual = environment.residuals[i, j, t]
                    rows += environment.present[i, t]
                    squares += residual * residual
                    overlap += residual * first[t]
                    power += environment.present[i, t] * second[t]
                squares += rows * environment.unseen[i, j]
                noise = (squares - overlap * overlap / power + prior_rows * squares / rows) / rows
                environment.noise[i, j] = max(noise, _LEAST_NOISE)
                # Rescaling to unit variance (parameter expansion) skips EM's slowest direction.
                environment.loadings[i, j] = overlap / power * np.sqrt(variance)


@kernel
def _leave_each_out(
    environment: Environment,
    members: np.ndarray,
    series: np.ndarray,
    spreads: np.ndarray,
    uncertainties: np.ndarray,
) -> None:
    for component in range(spreads.size):
        k, j = component // spreads.shape[1], component % spreads.shape[1]
        i, values = members[k], series[k, j]
        present, g = environment.present[i], environment.stimulus[i]
        weight = environment.loadings[i, j] / environment.noise[i, j]
        certainty = weight * environment.loadings[i, j]
        rows = total = uncertainty = squares = 0.0
        for t in range(len(present)):
            variance = present[t] / max(environment.precision[g, j, t] - certainty, 1.0)
            others = environment.weighted[g, j, t] - weight * environment.residuals[i, j, t]
            values[t] = others * variance
            rows += present[t]
            total += values[t]
            uncertainty += variance
        mean = total / rows
        for t in range(len(present)):
            values[t] -= present[t] * mean
            squares += values[t] * values[t]
        spread = np.sqrt(squares / rows)
        scale = 1 / spread if spread > _LEAST_SPREAD else 0.0
        for t in range(len(present)):
            values[t] *= scale
        spreads[k, j], uncertainties[k, j] = max(spread, _LEAST_SPREAD), uncertainty / rows
