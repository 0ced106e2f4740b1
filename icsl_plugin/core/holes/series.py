"""One individual's holes, given everything that was seen, under a Gaussian autoregression.

A *window* is a 1, then a row, then the rows before it. The model is the windows' second moments.
All the holes are solved for together, so a value has one fill, at whatever lag it is used.
"""

from __future__ import annotations

from collections.abc import Callable
from zlib import crc32

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.optimize import minimize
from scipy.sparse import csr_array

from ..model.design import lagged_columns

_DRAWS = 12  # they give only the holes' covariance, so their error is far below the sampling error
_MATCHING_STEPS = 10  # these remove most of a draw's error; more would only distort its values
_RIDGE = 1e-4

Moments = list[np.ndarray]  # of the windows that reach back 0, 1, ... rows


class HoledSeries:
    """A standardised table whose first `holes.shape[1]` columns are to be completed.

    The further columns are known throughout. Rows that are NaN outside `holes` are gaps. `weights`
    says how often each row counts.
    """

    def __init__(
        self,
        table: np.ndarray,
        holes: np.ndarray,
        breaks: np.ndarray | None,
        weights: np.ndarray,
        lags: int,
    ) -> None:
        self.holes, self.size = holes, holes.shape[1]
        self.widths = 1 + table.shape[1] * np.arange(1, lags + 2)
        known, numbers = table.copy(), np.full(table.shape, np.nan)
        known[:, : self.size][holes] = 0.0
        numbers[:, : self.size][holes] = np.arange(holes.sum())

        def as_windows(values: np.ndarray, first: float) -> np.ndarray:
            return np.insert(lagged_columns(values, lags, breaks), 0, first, axis=1)

        windows = as_windows(known, 1.0)
        reached = (~np.isnan(windows)).cumprod(axis=1) > 0
        self.depths = (reached.sum(axis=1) - 1) // table.shape[1] - 1  # -1 in a gap
        self.windows = np.where(reached, windows, 0.0)
        self.weights = [weights * (self.depths >= depth) for depth in range(lags + 1)]
        self.varying = np.count_nonzero(self.windows, axis=0) > 0
        # A hole has an entry in each window that holds it.
        numbers = as_windows(numbers, np.nan)
        self.entries = np.nonzero(reached & ~np.isnan(numbers))
        self.hole_of = numbers[self.entries].astype(int)
        count = len(self.hole_of)
        self._by_hole = csr_array(
            (np.ones(count), (self.hole_of, np.arange(count))), shape=(holes.sum(), count)
        )
        self._pairs = _pairs_within(self.entries[0], self.hole_of)
        noise = np.stack([noise_for(column) for column in table.T[: self.size]], axis=2)
        # With a variance of exactly 1 in every cell, few draws give the holes' covariance well.
        self._first_draw, self._noise = noise[0], noise / np.sqrt((noise**2).mean(axis=0))

    def first_moments(self) -> Moments:
        """As if the holes were unrelated to everything."""
        unknown = np.zeros(self.windows.shape)
        unknown[self.entries] = 1.0
        variances = [_averaged(unknown, weights).diagonal() for weights in self.weights]
        return [
            (_averaged(self.windows, weights) + np.diag(variance))[:width, :width]
            for weights, variance, width in zip(self.weights, variances, self.widths, strict=True)
        ]

    def expected(self, model: Moments) -> tuple[np.ndarray, Moments]:
        """The E step: the holes' conditional means, and the expected moments."""
        if not self.holes.any():
            return np.zeros(0), self.first_moments()
        return self._expected(*self._conditioned(model))

    def drawn(self, model: Moments, lags: int) -> np.ndarray:
        """Values for the holes that give the windows of `lags` nearly their expected moments.

        Conditional means would shrink the variances, and pile residuals up at zero. A plain draw
        has the right shape but adds noise to every correlation, so it is nudged to take that out.
        """
        if not self.holes.any():
            return np.zeros(0)
        whiteners, solve = self._conditioned(model)
        means, expected = self._expected(whiteners, solve)
        width, weights = self.widths[lags], self.weights[lags]
        scaling = _inverse_root(model[lags])
        target, shares = scaling @ expected[lags] @ scaling, weights[:, None] / weights.sum()

        def values_from(noise: np.ndarray) -> np.ndarray:
            pulls = self._pulls(whiteners, noise.reshape(1, -1, self.size))
            return means + solve(pulls)[:, 0]

        def misfit(noise: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = (self.windows + self._placed(values_from(noise)))[:, :width] @ scaling
            excess = scaled.T @ (scaled * shares) - target
            slopes = np.zeros(self.windows.shape)
            slopes[:, :width] = 4 * (scaled * shares) @ excess @ scaling
            by_hole = solve(self._by_hole @ slopes[self.entries])
            by_noise = self._whitened(whiteners, self._placed(by_hole))
            return (excess**2).sum(), by_noise.ravel()

        steps = {"maxiter": _MATCHING_STEPS, "gtol": 0.0, "ftol": 0.0}
        start = self._first_draw.ravel()
        return values_from(minimize(misfit, start, jac=True, method="L-BFGS-B", options=steps).x)

    def _conditioned(self, model: Moments) -> tuple[np.ndarray, Callable]:
        """The matrices that turn a window into its row's noise, and the holes' covariance."""
        own = slice(1, 1 + self.size)
        whiteners = np.zeros((len(model), self.size, self.widths[-1]))
        for whitener, moments in zip(whiteners, model, strict=True):
            precision = np.linalg.inv(moments + _RIDGE * np.eye(len(moments)))
            whitener[:, : len(moments)] = _inverse_root(precision[own, own]) @ precision[own]
        # Holes meet only within a window, so their precision matrix is banded.
        (rows, columns), (early, late) = self.entries, self._pairs
        precisions = whiteners.swapaxes(1, 2) @ whiteners
        terms = precisions[self.depths[rows[early]], columns[early], columns[late]]
        first, apart = self.hole_of[early], self.hole_of[late] - self.hole_of[early]
        count = self._by_hole.shape[0]
        bands = np.bincount(apart * count + first, terms, (apart.max() + 1) * count)
        factor = cholesky_banded(bands.reshape(-1, count), lower=True, check_finite=False)
        return whiteners, lambda pulls: cho_solve_banded((factor, True), pulls, check_finite=False)

    def _expected(self, whiteners: np.ndarray, solve: Callable) -> tuple[np.ndarray, Moments]:
        wanted = np.concatenate([-self._whitened(whiteners, self.windows)[None], self._noise])
        solved = solve(self._pulls(whiteners, wanted))
        filled = self.windows + self._placed(solved[:, 0])
        # Each draw's deviations from those means, in the windows that have any.
        touched, rows = np.unique(self.entries[0], return_inverse=True)
        scatter = np.zeros((_DRAWS, len(touched), self.widths[-1]))
        scatter[:, rows, self.entries[1]] = solved[self.hole_of, 1:].T
        scatter, moments = scatter.reshape(-1, self.widths[-1]), []
        for weights, width in zip(self.weights, self.widths, strict=True):
            shares = np.tile(weights[touched], _DRAWS)[:, None] / (_DRAWS * max(weights.sum(), 1))
            covariance = scatter.T @ (scatter * shares)
            moments.append((_averaged(filled, weights) + covariance)[:width, :width])
        return solved[:, 0], moments

    def _placed(self, values: np.ndarray) -> np.ndarray:
        """Windows that hold these values of the holes, and otherwise zero."""
        windows = np.zeros(self.windows.shape)
        windows[self.entries] = values[self.hole_of]
        return windows

    def _whitened(self, whiteners: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """(rows, size) the noise that these windows imply."""
        noise = np.zeros((len(windows), self.size))
        for depth, whitener in enumerate(whiteners):
            noise[self.depths == depth] = windows[self.depths == depth] @ whitener.T
        return noise

    def _pulls(self, whiteners: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """(holes, k) how k (rows, size) noises pull on the holes: `_whitened`, transposed."""
        windows = np.zeros((len(noise), *self.windows.shape))
        for depth, whitener in enumerate(whiteners):
            windows[:, self.depths == depth] = noise[:, self.depths == depth] @ whitener
        return self._by_hole @ windows[:, self.entries[0], self.entries[1]].T


def _averaged(windows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return windows.T @ (windows * weights[:, None]) / max(weights.sum(), 1)


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The symmetric one, which does not depend on the order of the columns."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(np.maximum(values, _RIDGE)) @ vectors.T


def _pairs_within(windows: np.ndarray, holes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of entries that share a window, the one of the earlier hole first."""
    count = len(windows)
    shape = count, windows.max(initial=0) + 1
    membership = csr_array((np.ones(count), (np.arange(count), windows)), shape=shape)
    first, second = (membership @ membership.T).nonzero()
    in_order = holes[first] <= holes[second]
    return first[in_order], second[in_order]


def noise_for(column: np.ndarray) -> np.ndarray:
    """(draws, rows), seeded by the column's ranks: neither its unit nor its place matters."""
    seed = crc32(np.argsort(column, kind="stable").astype("<i8").tobytes())
    return np.random.default_rng(seed).standard_normal((_DRAWS, len(column)))
