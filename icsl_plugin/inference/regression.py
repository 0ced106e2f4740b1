"""Strengths by least squares, with the graphs held fixed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ..core.dags import reachability
from ..results.fit import Fit
from .residuals import standardised, used

_COMMON_ENOUGH = 0.1
_ROWS_PER_PARENT = 4
_LEAST_NOISE = 1e-6


def refitted_strengths(fit: Fit, position: int) -> np.ndarray:
    """(p, p) strengths of one individual's same-row edges, on the fit's data."""
    design, _ = _design(fit, position)
    parents = _parents(fit, position)
    strengths = np.zeros(parents.shape)
    for effect, mask in enumerate(parents):
        strengths[effect, mask] = np.linalg.lstsq(design[:, mask], design[:, effect], rcond=None)[0]
    return _in_data_units(fit, position, strengths)[0]


def unselected_strengths(fit: Fit) -> np.ndarray:
    """(m, 1 + lags, p, p) strengths, with the population's edges added to everyone's graph.

    An edge's strength then does not depend on whether it, or a weak neighbour, was detected.
    It is zero where the individual's own graph has a path the other way.
    """
    everyone = range(len(fit.population.tables))
    designs, rows = zip(*(_design(fit, i) for i in everyone), strict=True)
    parents = _widened_parents(fit)
    strengths = np.zeros(parents.shape)
    for effect in np.flatnonzero(parents.any(axis=(0, 2))):
        regressors = [designs[i][:, parents[i, effect]] for i in everyone]
        targets = [design[:, effect] for design in designs]
        inverses = [np.linalg.pinv(each) for each in regressors]
        if fit.estimate.aligned and not fit.estimate.common_columns[effect]:
            targets = _without_environment(fit, effect, targets, regressors, inverses, rows)
        for i in everyone:
            strengths[i, effect, parents[i, effect]] = inverses[i] @ targets[i]
    return np.array([_in_data_units(fit, i, strengths[i]) for i in everyone])


def _widened_parents(fit: Fit) -> np.ndarray:
    own = np.array([_parents(fit, i) for i in range(len(fit.population.tables))])
    frequency = own.mean(axis=0)
    places = np.argsort(np.argsort(-frequency, axis=1, kind="stable"), axis=1)
    affordable = places < fit.estimate.rows_used[:, None, None] // _ROWS_PER_PARENT
    added = affordable & (frequency >= _COMMON_ENOUGH)
    for each, adjacency in zip(added, fit.estimate.adjacency, strict=True):
        each[:, : len(adjacency)] &= ~reachability(adjacency).T
    return own | added


def _without_environment(
    fit: Fit,
    effect: int,
    targets: Sequence[np.ndarray],
    regressors: Sequence[np.ndarray],
    inverses: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
) -> list[np.ndarray]:
    """Subtract the environment's posterior mean, estimated jointly with everyone's strengths.

    Left in, its chance correlations with the causes would shift a whole group alike.
    """
    assert fit.estimate.loadings is not None and fit.estimate.noise_variances is not None
    loadings = fit.estimate.loadings[:, effect] / fit.spreads[:, effect]
    noise = np.maximum(loadings**2 * fit.estimate.noise_variances[:, effect], _LEAST_NOISE)
    length = len(fit.population.tables[0])

    def pooled(series: Sequence[np.ndarray]) -> np.ndarray:
        total = np.zeros(length)
        for i, values in enumerate(series):
            leftover = values - regressors[i] @ (inverses[i] @ values)
            total[rows[i]] += loadings[i] / noise[i] * (leftover - leftover.mean())
        return total

    def felt(environment: np.ndarray) -> list[np.ndarray]:
        return [loading * environment[own] for loading, own in zip(loadings, rows, strict=True)]

    precision = LinearOperator((length, length), lambda s: s + pooled(felt(s)), dtype=float)
    environment, _ = cg(precision, pooled(targets))
    return [target - shared for target, shared in zip(targets, felt(environment), strict=True)]


def _design(fit: Fit, position: int) -> tuple[np.ndarray, np.ndarray]:
    """The usable rows, standardised, with their lags beside them; and their row numbers."""
    table, lags = standardised(fit.population.tables[position]), fit.options.lags
    design = np.hstack([table[lags - k : len(table) - k] for k in range(lags + 1)])
    rows = np.flatnonzero(used(design))
    return design[rows] - design[rows].mean(axis=0), rows + lags


def _parents(fit: Fit, position: int) -> np.ndarray:
    return np.hstack([fit.estimate.adjacency[position], *fit.estimate.lagged[position]]) != 0


def _in_data_units(fit: Fit, position: int, strengths: np.ndarray) -> np.ndarray:
    spread = fit.spreads[position]
    return np.array(np.hsplit(strengths, fit.options.lags + 1)) * spread[:, None] / spread
