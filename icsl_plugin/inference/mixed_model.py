"""One effect's multilevel regression: each individual's slopes scatter about common means.

The slopes scatter independently, and everyone has an intercept and a noise variance of their own.
All that the likelihood needs of an individual is their cross products.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .least_squares import inverse_products, times

_MOST_STEPS, _SETTLED = 30, 0.02  # a step that moves no variance by this many standard errors
_BORROWED_ROWS = 10.0  # of the typical noise variance, to steady that of a short table
_STRETCHES = 20  # of aligned rows: enough for a variance, and longer than the memory
_LONGEST_ECHO = 20  # rows for which a disturbance is followed
_CORRECTIONS = 4  # for centring; each has the better residuals of the one before
_RIDGE = 1e-9


@dataclass(frozen=True, eq=False)
class Panel:
    """m individuals' n centred rows, with zeros in the gaps."""

    target: np.ndarray  # (m, n)
    regressors: np.ndarray  # (m, k, n)
    instruments: np.ndarray  # (m, k, n) the regressors, less any part that follows the noise
    present: np.ndarray  # (m, n) bool: the rows in use
    offsets: np.ndarray  # (m,) how many means, trends and seasons were taken out
    worth: np.ndarray  # (m,) the independent observations that one row is worth
    aligned: bool

    @property
    def rows(self) -> np.ndarray:
        return self.present.sum(axis=1)

    def residuals(self, slopes: np.ndarray) -> np.ndarray:
        return self.target - times(self.regressors.swapaxes(1, 2), slopes)


class Slopes(NamedTuple):
    means: np.ndarray  # (k,) these four are NaN where fewer than two individuals can tell
    errors: np.ndarray
    freedom: np.ndarray  # of the errors
    spreads: np.ndarray
    shared_errors: np.ndarray  # (k,) the part of the errors that everyone's estimates repeat
    own: np.ndarray  # (m, k) each individual's estimate, not drawn towards the mean
    own_errors: np.ndarray  # (m, k) infinite where the individual's rows cannot tell


def fit_slopes(panel: Panel) -> Slopes:
    precisions = panel.worth / _noise_variances(panel)
    weighted = panel.instruments * precisions[:, None, None]
    products, moments = weighted @ panel.regressors.swapaxes(1, 2), times(weighted, panel.target)
    model = _Model(products, moments, np.zeros(moments.shape[1])).settled()
    for _ in range(_CORRECTIONS):
        shortfall = precisions[:, None] * _lost_to_centring(panel, model.means)
        model = _Model(products, moments + shortfall, model.variances).settled()

    telling = model.information > _RIDGE * model.information.max(axis=0, initial=0)
    counts = telling.sum(axis=0)
    between = ((model.scores @ model.covariance) ** 2).sum(axis=0)
    between *= counts / np.maximum(counts - 1, 1)
    # How the individuals differ holds whatever the noise is like, but is unsteady among few.
    variances, freedom = np.maximum(between, np.diag(model.covariance)), counts - 1.0
    shared = np.zeros(len(variances))
    if panel.aligned:
        shared = _shared_variances(panel, model, weighted)
        doubt = variances**2 / np.maximum(freedom, 1) + shared**2 / (_STRETCHES - 1)
        variances = variances + shared
        freedom = variances**2 / doubt

    information = np.where(telling, model.information, np.inf)
    own_variances = np.maximum(1 / information - model.variances, _RIDGE / information)
    known = np.where(counts > 1, 1.0, np.nan)
    return Slopes(
        model.means * known,
        np.sqrt(variances) * known,
        freedom * known,
        np.sqrt(model.variances) * known,
        np.sqrt(shared),
        model.means + model.scores / information,
        np.where(telling, np.sqrt(own_variances), np.inf),
    )


class _Model:
    """Generalised least squares, for given `variances` of the slopes between individuals."""

    def __init__(self, products: np.ndarray, moments: np.ndarray, variances: np.ndarray) -> None:
        self.products, self.moments, self.variances = products, moments, variances
        self.damping = np.linalg.inv(np.eye(len(variances)) + products * variances)
        self.weights = self.damping @ products  # (m, k, k) the precision of each one's estimates
        self.information = self.weights.diagonal(0, 1, 2)
        self.covariance = _inverse(self.weights.sum(axis=0))
        damped = times(self.damping, moments)
        self.means = self.covariance @ damped.sum(axis=0)
        self.scores = damped - self.weights @ self.means
        self.predicted = self.means + variances * self.scores  # (m, k) everyone's likeliest slopes

    def settled(self) -> _Model:
        """With the variances of the highest restricted likelihood, by Fisher's scoring."""
        model = self
        for _ in range(_MOST_STEPS):
            spent = (model.weights @ model.covariance * model.weights).sum(axis=2)
            gradient = (model.scores**2 - model.information + spent).sum(axis=0)
            curvature = (model.weights**2).sum(axis=0)
            free = (model.variances > 0) | (gradient > 0)
            step = _inverse(curvature * np.outer(free, free)) @ (gradient * free)
            variances = np.maximum(model.variances + step, 0)
            moved = np.abs(variances - model.variances) * np.sqrt(np.diag(curvature) / 2)
            if moved.max() < _SETTLED:
                break
            model = _Model(self.products, self.moments, variances)
        return model


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Whatever the units. Slopes that nothing tells apart get vast variances."""
    scales = np.sqrt(np.where(np.diag(matrix) > 0, np.diag(matrix), 1))
    units = np.outer(scales, scales)
    return np.linalg.inv(matrix / units + _RIDGE * np.eye(len(matrix))) / units


def _noise_variances(panel: Panel) -> np.ndarray:
    """(m,) what each individual's own regression leaves, steadied by the typical one."""
    inverse = inverse_products(panel.instruments, panel.regressors)
    own = times(inverse, times(panel.instruments, panel.target))
    freedom = panel.rows - panel.offsets - panel.regressors.any(axis=2).sum(axis=1)
    varies = panel.target.any(axis=1)
    freedom = np.maximum(freedom, 0) * varies
    squares = (panel.residuals(own) ** 2).sum(axis=1) * (freedom > 0)
    if (enough := freedom >= _BORROWED_ROWS / 2).any():
        typical = np.median(squares[enough] / freedom[enough])
    else:  # nobody's rows can bear a regression, so all of them share one
        stacked = np.hstack(list(panel.regressors)).T
        common = np.linalg.lstsq(stacked, panel.target.ravel(), rcond=None)[0]
        left = panel.target.ravel() - stacked @ common
        typical = left @ left / max((panel.rows - panel.offsets) @ varies - len(common), 1)
    # With four rows fewer, the error in these variances does not pass for a spread of the slopes.
    steadied = (squares + _BORROWED_ROWS * typical) / (freedom + _BORROWED_ROWS - 4)
    return np.maximum(steadied, _RIDGE)


def _lost_to_centring(panel: Panel, means: np.ndarray) -> np.ndarray:
    """(m, k) by how much centring lowers the regressors' products with the noise (Nickell's bias).

    A disturbance echoes in later rows of the regressors, and so is in the means that were taken
    out. Uncorrected, inertia is too low by (1 + ρ) / n, however many individuals there are.
    """
    reach = np.clip(panel.rows // (3 * panel.offsets), 1, _LONGEST_ECHO).astype(int)
    residuals = panel.residuals(means[None])
    echoes = times(panel.instruments, _recent_sums(residuals, reach))
    # The echoes are measured on centred rows too, which hides the same share from every pair.
    pairs = (panel.present * _recent_sums(panel.present, reach)).sum(axis=1)
    shown = np.maximum(1 - panel.offsets * pairs / panel.rows**2, 0.5)
    # One individual's echo is mostly noise, so all have the same, in their own units.
    units = np.linalg.norm(panel.instruments, axis=2) * np.linalg.norm(residuals, axis=1)[:, None]
    counted = (panel.rows * shown) @ (units > 0)
    typical = panel.rows @ (echoes / np.where(units > 0, units, 1)) / np.maximum(counted, 1)
    return (panel.offsets / panel.rows)[:, None] * typical * units


def _recent_sums(series: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """For each of (m, n) values, the sum of the individual's `reach` values before it."""
    totals = np.cumsum(np.pad(series, ((0, 0), (1, 0))), axis=1)
    starts = np.maximum(np.arange(series.shape[1]) - reach[:, None], 0)
    return totals[:, :-1] - np.take_along_axis(totals, starts, axis=1)


def _shared_variances(panel: Panel, model: _Model, weighted: np.ndarray) -> np.ndarray:
    """(k,) what the accidents of a shared environment add, since everyone repeats them."""
    by_row = weighted * panel.residuals(model.predicted)[:, None]
    length = by_row.shape[2]
    starts = np.linspace(0, length, min(_STRETCHES, length), endpoint=False).astype(int)
    errors = model.covariance @ model.damping @ np.add.reduceat(by_row, starts, axis=2)
    between_individuals = (errors.sum(axis=0) ** 2 - (errors**2).sum(axis=0)).sum(axis=1)
    return np.maximum(between_individuals, 0) * len(starts) / (len(starts) - 1)
