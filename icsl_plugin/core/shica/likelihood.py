"""ShICA-ML: maximum likelihood with a heavy-tailed prior on the environment.

The model and the loss are those of Richard et al. Their EM crawls when a noise variance is
small, because the individuals can then only move together. Here L-BFGS runs on the same loss,
preconditioned by a Hessian that includes that joint movement.

The prior of each component is an equal mixture of N(0, 0.5) and N(0, 1.5). With y_i = W_i x_i, v_j
= 1 / Σ_i (1 / Σ_ij) and ȳ_j = v_j Σ_i y_ij / Σ_ij, the loss per row is

    - Σ_i log|det W_i| + Σ_j [ ½ Σ_i ((y_ij - ȳ_j)² / Σ_ij + log Σ_ij) - ½ log v_j
                               - log Σ_a ½ N(ȳ_j; 0, a + v_j) ]
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..model.posterior import posterior_weights
from .descent import TOLERANCE, minimise
from .factor import MIN_NOISE, fit_noise

_PRIOR_VARIANCES = np.array([0.5, 1.5])[:, None, None]
_DAMPING = 0.01
_MIN_START_NOISE = 0.01  # a variance that starts at the floor has no gradient to leave it by


class Likelihood:
    """ShICA-ML's loss per row, up to a constant, for (m, p, n) data.

    The noise variances are ``MIN_NOISE + exp(log_noise)``. Steps and gradients have the shape
    (m, p, p + 1): a relative change of the unmixing, and in the last column that of `log_noise`.
    """

    def __init__(self, unmixing: np.ndarray, log_noise: np.ndarray, columns: np.ndarray) -> None:
        self.unmixing, self._log_noise, self._columns = unmixing, log_noise, columns
        self.noise = MIN_NOISE + np.exp(log_noise)
        self._components = unmixing @ columns
        # The prior is a mixture, so it enters after the individuals are pooled.
        self._weights, (self._pooled_noise,) = posterior_weights(1.0, self.noise, prior_precision=0)
        self._pooled = np.einsum("ij,ijt->jt", self._weights, self._components)
        self._deviations = self._components - self._pooled
        self._scatter = self._row_mean(self._deviations, self._deviations)

        self._widths = _PRIOR_VARIANCES + self._pooled_noise[:, None]
        log_densities = -(self._pooled**2 / self._widths + np.log(self._widths)) / 2
        log_prior = np.logaddexp(*log_densities)
        self._memberships = np.exp(log_densities - log_prior)
        self.loss = float(
            np.sum(self._scatter / self.noise + np.log(self.noise)) / 2
            - np.log(self._pooled_noise).sum() / 2
            - log_prior.mean(axis=1).sum()
            - np.linalg.slogdet(unmixing)[1].sum()
        )

    @staticmethod
    def _row_mean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("...t,...t->...", first, second) / first.shape[-1]

    @cached_property
    def _units(self) -> np.ndarray:
        """Steps mix components as if each had variance 1, however noisy it is."""
        spread = np.sqrt(1 + self.noise)
        return spread[:, :, None] / spread[:, None, :]

    @cached_property
    def _prior_score(self) -> np.ndarray:
        """The derivative of the negative log prior at each pooled value."""
        return self._pooled * np.sum(self._memberships / self._widths, axis=0)

    @cached_property
    def _prior_bend(self) -> np.ndarray:
        """Per component, the mean of the prior density's second derivative over the density."""
        bends = (self._pooled**2 / self._widths - 1) / self._widths
        return self._row_mean(self._memberships, bends).sum(axis=0)

    @cached_property
    def gradient(self) -> np.ndarray:
        _, n_variables, n_rows = self._columns.shape
        noise, weights = self.noise, self._weights
        scores = self._deviations / noise[:, :, None] + weights[:, :, None] * self._prior_score
        by_unmixing = scores @ self._components.swapaxes(1, 2) / n_rows - np.eye(n_variables)
        pull = self._row_mean(self._deviations, self._prior_score)
        by_noise = (1 - weights - self._scatter / noise - 2 * weights * pull) / (2 * noise)
        by_noise -= weights**2 * self._prior_bend / 2
        return np.dstack([by_unmixing * self._units, by_noise * (noise - MIN_NOISE)])

    def precondition(self, direction: np.ndarray) -> np.ndarray:
        """Solve with the Hessian that the loss has when the model holds.

        Across individuals, component j has the precision diag(1 / noise) - links links'.
        """
        prior_curvature = np.maximum(
            self._row_mean(self._prior_score, self._prior_score) - self._prior_bend,
            1 / (1 + self._pooled_noise),
        )
        coupling = np.maximum(1 / self._pooled_noise - prior_curvature, 0.0)
        links = self._weights * np.sqrt(coupling)
        precisions = 1 / self.noise - links**2
        own = 1 / self.noise[:, :, None] + precisions[:, :, None] * self.noise[:, None, :]
        own += _DAMPING / self._units**2
        solved = np.empty_like(direction)
        solved[:, :, :-1] = _solve_pairs(own, links, direction[:, :, :-1] / self._units)
        solved[:, :, :-1] /= self._units
        _diagonal(solved)[:], solved[:, :, -1] = self._solve_scales(precisions, links, direction)
        return solved

    def _solve_scales(
        self, precisions: np.ndarray, links: np.ndarray, direction: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A component's scale and its noise trade off, so they are solved together.

        Near a bound of either the loss is exponential, and its curvature equals its gradient.
        """
        by_scale, by_noise = _diagonal(self.gradient), self.gradient[:, :, -1]
        cross = precisions * (self.noise - MIN_NOISE)
        noise_curvature = cross**2 / 2 + np.abs(by_noise) / 4 + TOLERANCE / 10
        share = cross / noise_curvature
        curvature = 1 + 1 / self.noise + precisions * self.noise - share * cross
        curvature += 2 * self._weights / (1 + self._pooled_noise) ** 2  # from the prior's width
        curvature += np.abs(by_scale + share * by_noise) + TOLERANCE
        scales = (_diagonal(direction) + share * direction[:, :, -1]) / curvature
        reach = links / curvature
        scales += reach * np.sum(links * scales, axis=0) / (1 - np.sum(links * reach, axis=0))
        return scales, direction[:, :, -1] / noise_curvature + share * scales

    def moved(self, step: np.ndarray) -> Likelihood:
        change = step[:, :, :-1] * self._units
        _diagonal(change)[:] = np.exp(_diagonal(step))
        return Likelihood(change @ self.unmixing, self._log_noise + step[:, :, -1], self._columns)


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    """A writable view of the entries [i, j, j]."""
    return np.einsum("ijj->ij", matrices[:, :, : matrices.shape[1]])


def _solve_pairs(own: np.ndarray, links: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Solve own[i,a,b] x[i,a,b] + x[i,b,a] - links[i,a] sum_k links[k,a] x[k,a,b] = target.

    For each pair (a, b) that is 2 x 2 blocks less a matrix of rank 2, so Woodbury's identity
    solves it in time linear in the number of individuals.
    """
    mirrored = own.swapaxes(1, 2)
    determinants = own * mirrored - 1
    link = links[:, :, None]

    def solve_blocks(right: np.ndarray) -> np.ndarray:
        return (mirrored * right - right.swapaxes(1, 2)) / determinants

    straight = 1 - np.sum(link**2 * mirrored / determinants, axis=0)
    across = np.sum(link * links[:, None, :] / determinants, axis=0)
    pooled = np.sum(link * solve_blocks(target), axis=0)
    joint = (straight.T * pooled - across * pooled.T) / (straight * straight.T - across**2)
    return solve_blocks(target + link * joint)


def start_likelihood(tables: np.ndarray, unmixing: np.ndarray) -> Likelihood:
    """The loss at ShICA-J's solution."""
    columns = np.ascontiguousarray(tables.swapaxes(1, 2))
    noise, _ = fit_noise(unmixing @ columns)
    return Likelihood(unmixing, np.log(np.maximum(noise, _MIN_START_NOISE)), columns)


def shica_ml(
    tables: np.ndarray, start: np.ndarray, max_iterations: int
) -> tuple[np.ndarray, float]:
    """Refine ShICA-J's unmixing of centred (m, n, p) tables; also return the tolerance reached."""
    best, reached = minimise(start_likelihood(tables, start), max_iterations)
    return best.unmixing, reached
