"""Strengths by regression, with the graphs held fixed.

Least squares is biased for a regressor that shares the effect's noise: through a loop, a hidden
factor, or because others have as a cause what this individual has downstream. So each regressor is
instrumented by itself less the part that, by the individual's graph, follows that noise. Where
there is no such part, that is least squares.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ..core.dags import reachability
from ..core.model.posterior import posterior_weights
from ..results.fit import Fit
from ..results.hidden import residual_loadings
from .least_squares import (
    Equation,
    Rows,
    inverse_products,
    padded_positions,
    slopes_and_errors,
    times,
)

_ROWS_PER_CAUSE = 2  # with fewer, the estimates are mostly noise
_LEAST_NOISE = 1e-6
_MOST_SHARED = 0.99  # of a residual's variance; keeps the correlations invertible


@dataclass(frozen=True, eq=False)
class Regressions:
    """(m, 1 + lags, p, p) arrays in standard deviations; NaN where nothing was estimated."""

    strengths: np.ndarray
    errors: np.ndarray
    units: np.ndarray  # multiply by these for the data's own units


@dataclass(frozen=True, eq=False)
class System:
    """Everyone's equations, in standard deviations and with the lags side by side."""

    rows: Rows
    varies: np.ndarray  # (m, columns) bool
    units: np.ndarray  # (m, p, columns) multiply by these for the data's own units
    own: np.ndarray  # (m, p, columns) the graphs' strengths
    targets: np.ndarray  # (m, p, n)
    noise: np.ndarray  # (m, p, n) what the graphs leave of them
    reach: np.ndarray  # (m, columns + 1, p) how far each column follows each variable's noise

    @classmethod
    def of(cls, fit: Fit, common: np.ndarray) -> System:
        rows = Rows.of(fit)
        count, width = rows.spreads.shape
        size = len(fit.names)
        varies = np.count_nonzero(rows.columns[:, :width], axis=2) > 0
        units = rows.spreads[:, :size, None] / rows.spreads[:, None, :]
        own = side_by_side(_own_strengths(fit, common)) / units
        targets = _straightened(fit, rows)
        noise = targets - own @ rows.columns[:, :width]
        reach = np.zeros((count, width + 1, size))
        for i in range(count):
            sizes = np.maximum(noise[i].std(axis=1), _LEAST_NOISE)
            carried = noise_correlations(fit, i) * sizes[:, None] / sizes
            reach[i, :size] = np.linalg.solve(np.eye(size) - own[i, :, :size], carried)
        return cls(rows, varies, units, own, targets, noise, reach)

    def equation(self, effect: int, causes: np.ndarray) -> Equation:
        """With each individual's (m, k) columns as the causes."""
        everyone = np.arange(len(causes))[:, None]
        regressors = self.rows.columns[everyone, causes]
        following = self.reach[everyone, causes, effect, None] * self.noise[:, None, effect]
        return Equation(self.targets[:, effect], regressors, regressors - following)


def regress(fit: Fit, common: np.ndarray, undecided: np.ndarray | None = None) -> Regressions:
    """Estimate each individual's own edges, and the (1 + lags, p, p) `common` ones in everyone.

    The pairs in the symmetric mask `undecided` are estimated both ways.
    """
    system = System.of(fit, common)
    rows, own, varies = system.rows, system.own, system.varies
    count, size, width = own.shape
    room = rows_worth(fit) // _ROWS_PER_CAUSE
    chosen = _chosen_causes(own != 0, side_by_side(common), varies, room)

    everyone = np.arange(count)[:, None]
    strengths, errors = np.full((2, count, size, width + 1), np.nan)
    for effect in np.flatnonzero(chosen.any(axis=(0, 2))).tolist():
        causes = padded_positions(chosen[:, effect])
        equation = system.equation(effect, causes)
        if fit.estimate.aligned and not fit.estimate.common_columns[effect]:
            equation = _without_environment(equation, system.noise[:, effect], fit, rows, effect)
        found = slopes_and_errors(equation, rows, causes, effect)
        strengths[everyone, effect, causes], errors[everyone, effect, causes] = found
    if undecided is not None:
        for effect, cause, given in _adjustments(fit, own != 0, common, undecided):
            given &= varies
            sound = varies[:, effect] & varies[:, cause] & (given.sum(axis=1) < room)
            either_way = np.where(sound, _slope_given(rows, effect, cause, given), np.nan)
            strengths[:, effect, cause], errors[:, effect, cause] = either_way

    def by_lag(matrices: np.ndarray) -> np.ndarray:
        return matrices[:, :, :width].reshape(count, size, -1, size).swapaxes(1, 2)

    return Regressions(by_lag(strengths), by_lag(errors), by_lag(system.units))


def _straightened(fit: Fit, rows: Rows) -> np.ndarray:
    """(m, p, n) each variable less what its curves add to their lines, which would be noise."""
    targets = rows.columns[:, : rows.variables].copy()
    for i in filter(fit.curves.of, range(len(targets))):
        bends = fit.curves.bends(i) / rows.spreads[i, : rows.variables]
        targets[i, :, : len(bends)] -= bends.T
    return targets


def noise_correlations(fit: Fit, position: int) -> np.ndarray:
    """(p, p) between one individual's residuals, as far as hidden factors account for them."""
    loadings = residual_loadings(fit, position)
    shared = (loadings**2).sum(axis=1, keepdims=True)
    loadings = loadings / np.sqrt(np.maximum(shared / _MOST_SHARED, 1))
    return loadings @ loadings.T + np.diag(1 - (loadings**2).sum(axis=1))


def rows_worth(fit: Fit) -> np.ndarray:
    """(m,) independent rows."""
    estimate = fit.estimate
    return estimate.rows_used if estimate.effective_rows is None else estimate.effective_rows


def _own_strengths(fit: Fit, common: np.ndarray) -> np.ndarray:
    """The fitted strengths, less each undecided edge that stands against a common one."""
    strengths = fit.estimate.strengths_by_lag()
    strengths[:, 0][fit.estimate.undecided & common[0].T & ~common[0]] = 0
    return strengths


def _chosen_causes(
    own: np.ndarray, common: np.ndarray, varies: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """Add the common causes to each individual's own: the most frequent, if rows are short."""
    added = common & ~own & varies[:, None, :]
    left = room[:, None] - own.sum(axis=2)
    order = np.argsort(-own.sum(axis=0), axis=1, kind="stable")[None]
    queue = np.take_along_axis(added, order, axis=2).cumsum(axis=2, dtype=np.int32)
    added &= np.take_along_axis(queue <= left[:, :, None], np.argsort(order), axis=2)
    return (own | added) & varies[:, : own.shape[1], None]


def _adjustments(
    fit: Fit, own: np.ndarray, common: np.ndarray, undecided: np.ndarray
) -> Iterator[tuple[int, int, np.ndarray]]:
    """For each undecided edge, the (m, columns) mask to adjust for, free of undecided arrows.

    That is the effect's known causes and the neighbours of both, unless known to be downstream.
    """
    size = len(undecided)
    known = own.copy()
    known[:, :, :size] &= ~(fit.estimate.undecided | undecided)
    downstream = np.array([reachability(each[:, :size]) for each in known])
    known |= side_by_side(common)
    known[:, :, :size] &= ~undecided
    linked = common[0] | common[0].T
    for effect, cause in np.argwhere(undecided):
        given = known[:, effect].copy()
        given[:, :size] |= undecided[effect] & linked[cause] & ~downstream[:, :, cause]
        given[:, :size] &= ~downstream[:, :, effect]
        yield effect, cause, given


def _slope_given(rows: Rows, effect: int, cause: int, given: np.ndarray) -> np.ndarray:
    """(2, m) one least-squares slope and its error, adjusted for the (m, columns) mask `given`."""
    causes = np.column_stack([np.full(len(given), cause), padded_positions(given)])
    regressors = rows.columns[np.arange(len(given))[:, None], causes]
    equation = Equation(rows.columns[:, effect], regressors, regressors)
    return np.array(slopes_and_errors(equation, rows, causes, effect))[:, :, 0]


def _without_environment(
    equation: Equation, noise: np.ndarray, fit: Fit, rows: Rows, effect: int
) -> Equation:
    """Subtract the environment's posterior mean, estimated jointly with everyone's strengths.

    Left in, its chance correlations with the causes would shift a whole group alike.
    """
    estimate, instruments = fit.estimate, equation.instruments
    assert estimate.loadings is not None and estimate.noise_variances is not None
    loadings = estimate.loadings[:, effect] / rows.spreads[:, effect]
    loadings = np.where(equation.target.any(axis=1), loadings, 0)
    private = np.maximum(loadings**2 * estimate.noise_variances[:, effect], _LEAST_NOISE)
    groups = estimate.stimulus_groups
    groups = np.zeros(len(noise), int) if groups is None else groups
    members = groups == np.arange(groups.max() + 1)[:, None]
    weights, variance = posterior_weights(loadings * members, private, axis=1)
    inverse = inverse_products(instruments, instruments)
    counts = rows.present.sum(axis=1, keepdims=True)

    def pooled(series: np.ndarray) -> np.ndarray:
        slopes = times(inverse, times(instruments, series))
        return (weights @ (series - times(instruments.swapaxes(1, 2), slopes))).ravel()

    def felt(environments: np.ndarray) -> np.ndarray:
        own = environments.reshape(len(weights), -1)[groups] * rows.present
        return loadings[:, None] * (own - rows.present * own.sum(axis=1, keepdims=True) / counts)

    # With no causes and no absent rows, `seen` would be the posterior mean itself.
    seen, prior = pooled(noise), np.repeat(variance, noise.shape[1])
    shrinkage = LinearOperator(2 * seen.shape, lambda s: prior * s + pooled(felt(s)), dtype=float)
    environments, _ = cg(shrinkage, seen)
    return Equation(equation.target - felt(environments), equation.regressors, instruments)


def side_by_side(by_lag: np.ndarray) -> np.ndarray:
    """From (..., 1 + lags, p, p) to (..., p, columns)."""
    return np.concatenate(list(np.moveaxis(by_lag, -3, 0)), axis=-1)
