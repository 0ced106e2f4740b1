"""The specific and shared causal model (Huang, Zhang, Xie, Gong, Xing and Glymour, NeurIPS 2019).

Each individual belongs to one group, and follows ``x = B x + e``. Each entry of its B is drawn
from a Gaussian, and each noise term from a mixture of Gaussians, with the group's parameters.
Those are fitted by stochastic approximation EM, with B and all labels drawn by Gibbs sampling.

This is our own reading of the paper, with another noise model than the authors' MATLAB program, so
it may score below the original (docs/benchmarks.md has the figures). These choices are ours:

- There are no lags. Each individual is centred, and each variable has one scale for everyone.
- The groups start as Ward's clusters of the correlation matrices with the best silhouette, or as
  one group if that is below 0.25. The strengths start from ICA-LiNGAM on each group's pooled rows.
- The noise is two Gaussians for each variable and group, independent between variables.
- One chain draws a row of strengths at a time, for 100 iterations and then 50 that are averaged.
- An edge is kept if its group's mean or variance exceeds 0.3 in standardised units. Loops are
  allowed.

The model has no sparsity prior, and learns a group's means from its members. The suite `paper` has
two or three individuals a group, so SSCM keeps many false edges there unless rows are plentiful. A
fit takes about two seconds, so that suite's saved rows hold seeds 0 to 4, and the command computes
the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from lingam import ICALiNGAM
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import silhouette_score

_EXPLORING, _AVERAGING = 100, 50  # iterations with a step of 1, then of 1/2, 1/3, ...
_LEAST_SILHOUETTE = 0.25  # the usual bound for "no substantial structure"
_FIRST_SPREAD = 0.2
# A variance fitted to one individual, or to a few rows, would collapse and freeze the sampler.
_LEAST_SPREAD, _LEAST_NOISE = 0.03, 0.01
_THRESHOLD = 0.3  # in standardised units; it beat 0.1, 0.15 and 0.2 on trial seeds


@dataclass(frozen=True)
class SSCMFit:
    strengths: np.ndarray  # (m, p, p) posterior means, zero where the group has no edge
    groups: np.ndarray  # (m,)
    means: np.ndarray  # (groups, p, p) of the strengths
    spreads: np.ndarray  # (groups, p, p): their deviations between individuals


@dataclass(frozen=True)
class _Groups:
    """The parameters: of B with shape (groups, p, p), and of the noise with (groups, 2, p)."""

    shares: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    noise_shares: np.ndarray
    noise_means: np.ndarray
    noise_variances: np.ndarray

    def noise_log_densities(self, residuals: np.ndarray, group: np.ndarray) -> np.ndarray:
        """(m, 2, p, rows), for each component, of residuals (m, p, rows)."""
        variances = self.noise_variances[group][..., None]
        squares = (residuals[:, None] - self.noise_means[group][..., None]) ** 2 / variances
        return np.log(self.noise_shares[group][..., None] / np.sqrt(variances)) - squares / 2


def fit(tables: Sequence[np.ndarray], seed: int = 0) -> SSCMFit:
    """Fit the model, without lags, to equally long tables. Results are in the tables' units."""
    rng = np.random.default_rng(seed)
    x = np.stack([(table - table.mean(axis=0)).T for table in tables])
    scales = x.std(axis=(0, 2))
    x /= scales[:, None]
    group = _first_groups(x)
    b, model = _start(x, group)
    averages: list[np.ndarray] = []
    for iteration in range(_EXPLORING + _AVERAGING):
        residuals = x - b @ x
        group = _draw_groups(rng, model, b, residuals)
        densities = model.noise_log_densities(residuals, group)
        second = rng.logistic(size=x.shape) < densities[:, 1] - densities[:, 0]
        _draw_strengths(rng, model, b, x, group, second)
        fresh = _statistics(b, x - b @ x, np.eye(len(model.shares))[group], second)
        step = 1 / max(iteration - _EXPLORING + 2, 1)
        averages = [
            old + step * (new - old) for old, new in zip(averages or fresh, fresh, strict=True)
        ]
        model = _maximise(*averages[1:])
    strengths, group = averages[0], averages[1].argmax(axis=1)
    present = (np.abs(model.means) > _THRESHOLD) | (model.variances > _THRESHOLD)
    units = scales[:, None] / scales
    spreads = np.sqrt(model.variances) * (1 - np.eye(len(scales)))
    return SSCMFit(strengths * present[group] * units, group, model.means * units, spreads * units)


def _first_groups(x: np.ndarray) -> np.ndarray:
    """Ward's clusters of the correlation matrices, as many as give the best silhouette."""
    best, groups = _LEAST_SILHOUETTE, np.zeros(len(x), dtype=int)
    features = np.array([np.corrcoef(series).ravel() for series in x])
    for count in range(2, len(x)):
        labels = fcluster(linkage(features, "ward"), count, "maxclust") - 1
        if labels.any() and (silhouette := silhouette_score(features, labels)) > best:
            best, groups = silhouette, labels
    return groups


def _start(x: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, _Groups]:
    """The likelihood cannot tell permuted rows of I - B apart; LiNGAM picks the acyclic one."""
    pooled = [np.hstack(list(x[group == k])) for k in range(group.max() + 1)]
    lingam = ICALiNGAM(random_state=0, max_iter=200)  # a start need not converge
    means = np.stack([lingam.fit(rows.T).adjacency_matrix_ for rows in pooled])
    noise = np.stack([(rows - b @ rows).var(axis=1) for rows, b in zip(pooled, means, strict=True)])
    variances = noise[:, None] * np.array([[0.5], [1.5]])
    return means[group], _Groups(
        np.bincount(group) / len(group),
        means,
        np.full_like(means, _FIRST_SPREAD**2),
        np.full_like(variances, 0.5),
        np.zeros_like(variances),
        variances,
    )


def _draw_groups(
    rng: np.random.Generator, model: _Groups, b: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    links = ~np.eye(b.shape[1], dtype=bool)
    costs = (b[:, None] - model.means) ** 2 / model.variances + np.log(model.variances)
    scores = np.log(model.shares) - costs[:, :, links].sum(axis=2) / 2
    for k in range(len(model.shares)):
        densities = model.noise_log_densities(residuals, np.array([k]))
        scores[:, k] += np.logaddexp(densities[:, 0], densities[:, 1]).sum(axis=(1, 2))
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def _draw_strengths(
    rng: np.random.Generator,
    model: _Groups,
    b: np.ndarray,
    x: np.ndarray,
    group: np.ndarray,
    second: np.ndarray,
) -> None:
    """Redraw each row of everyone's B in place, given each residual's mixture component.

    A row's law is a Gaussian times det(I - B) ** rows, and the determinant is linear in the row.
    So we draw the determinant first, and then the Gaussian given that.
    """
    m, p, rows = x.shape

    def of_component(values: np.ndarray) -> np.ndarray:
        return np.where(second, values[group, 1, :, None], values[group, 0, :, None])

    weights, targets = 1 / of_component(model.noise_variances), x - of_component(model.noise_means)
    for effect in range(p):
        others = np.arange(p) != effect
        causes = x[:, others]
        weighted = causes * weights[:, effect, None]
        prior = 1 / model.variances[group, effect][:, others]
        covariance = np.linalg.inv(
            weighted @ causes.swapaxes(1, 2) + prior[:, None] * np.eye(p - 1)
        )
        pull = _times(weighted, targets[:, effect]) + prior * model.means[group, effect][:, others]
        mean = _times(covariance, pull)
        draw = mean + _times(np.linalg.cholesky(covariance), rng.normal(size=(m, p - 1)))
        # Relative to its present value, the determinant is offset + slopes @ row.
        cofactors = np.linalg.inv(np.eye(p) - b)[:, :, effect]
        offset, slopes = cofactors[:, effect], -cofactors[:, others]
        along = _times(covariance, slopes)
        variance = np.maximum((slopes * along).sum(axis=1), 1e-12)  # 0 for a childless effect
        ratio = _draw_determinant(rng, offset + (slopes * mean).sum(axis=1), variance, rows)
        shortfall = ratio - offset - (slopes * draw).sum(axis=1)
        b[:, effect, others] = draw + along * (shortfall / variance)[:, None]


def _draw_determinant(
    rng: np.random.Generator, mean: np.ndarray, variance: np.ndarray, rows: int
) -> np.ndarray:
    """Draw d > 0 with density d ** rows * N(d; mean, variance), by rejection."""
    mode = (mean + np.sqrt(mean**2 + 4 * rows * variance)) / 2
    draws, waiting = mode.copy(), np.arange(len(mode))
    while len(waiting):
        # The tangent to log d at the mode bounds it, and moves the Gaussian to the mode.
        ratio = 1 + np.sqrt(variance[waiting]) * rng.normal(size=len(waiting)) / mode[waiting]
        gap = rows * (ratio - 1 - np.log(np.maximum(ratio, 1e-300)))
        draws[waiting] = ratio * mode[waiting]
        waiting = waiting[gap > rng.exponential(size=len(waiting))]
    return draws


def _statistics(
    b: np.ndarray, residuals: np.ndarray, members: np.ndarray, second: np.ndarray
) -> list[np.ndarray]:
    """B, the memberships, and each group's sums of powers of B and of each noise component."""
    components = np.stack([~second, second], axis=1)
    noise = np.stack([(components * residuals[:, None] ** k).sum(axis=3) for k in range(3)], axis=1)
    powers = np.stack([b, b**2], axis=1)
    return [
        b.copy(),
        members,
        np.tensordot(members.T, powers, 1),
        np.tensordot(members.T, noise, 1),
    ]


def _maximise(members: np.ndarray, powers: np.ndarray, noise: np.ndarray) -> _Groups:
    sizes, counts = np.maximum(members.sum(axis=0), 1e-9), np.maximum(noise[:, 0], 1e-9)
    means, squares = powers.swapaxes(0, 1) / sizes[:, None, None]
    noise_means = noise[:, 1] / counts
    return _Groups(
        sizes / sizes.sum(),
        means,
        np.maximum(squares - means**2, _LEAST_SPREAD**2),
        counts / counts.sum(axis=1, keepdims=True),
        noise_means,
        np.maximum(noise[:, 2] / counts - noise_means**2, _LEAST_NOISE**2),
    )


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[:, :, None])[:, :, 0]
