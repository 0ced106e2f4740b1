"""One joint regression on run offsets, confounds, trends and seasons.

Columns keep their units and means, and what a stimulus, a clock or a marker explains stays in.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.sparse import csr_array

from ..model.design import common_columns, make_design
from ..types import Recording
from .waves import OWN_PHASE_ROWS, Season, frequencies, waves

_ROUNDING = 1e-9  # relative sizes below this are what is left of an exact dependence
_ROUNDED_SQUARE = 1e-13  # the same for sums of squares, which keep half the digits
_ROWS_PER_DEGREE = 10  # a short run gets a lower polynomial, so that it keeps most of its rows
_ROWS_PER_HARMONIC = 4  # likewise, it keeps half of them from the seasons
_OWN_PART = 0.1  # a regressor with less than this outside the given columns is left to them
_STEPS_TO_BE_SORTED = 8  # fewer rows may rise throughout by chance


@dataclass(frozen=True, eq=False)
class Adjuster:
    """One recording, ready to be adjusted on any choice of its rows."""

    recording: Recording
    common: np.ndarray  # (p,) bool: identical in everyone
    seasons: tuple[Season, ...] = ()

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.recording.values).any(axis=1)

    @cached_property
    def complete(self) -> np.ndarray:
        return self.recording.values.compress(self.present, axis=0)

    @cached_property
    def runs(self) -> list[np.ndarray]:
        """The complete rows of each run."""
        rows, runs = np.flatnonzero(self.present), self.recording.runs
        if runs is None:
            return [rows]
        rows = rows[np.argsort(runs[rows], kind="stable")]
        return np.split(rows, np.flatnonzero(np.diff(runs[rows])) + 1)

    @cached_property
    def varying(self) -> np.ndarray:
        return (self.complete != self.complete[0]).any(axis=0)

    @cached_property
    def runs_have_own_phase(self) -> bool:
        """Time passes between long runs. Short ones, such as days, make one cycle together."""
        return len(self.runs) > 1 and len(self.complete) >= OWN_PHASE_ROWS * len(self.runs)

    @cached_property
    def stretches(self) -> list[np.ndarray]:
        """The complete rows over which a season keeps its phase."""
        return self.runs if self.runs_have_own_phase else [np.flatnonzero(self.present)]

    @cached_property
    def steps(self) -> np.ndarray:
        """From each complete row to the next in its run."""
        runs = [self.recording.values.take(rows, axis=0) for rows in self.runs]
        return np.concatenate([run[1:] - run[:-1] for run in runs])

    @cached_property
    def monotone(self) -> np.ndarray:
        turns = (self.steps < 0).any(axis=0) & (self.steps > 0).any(axis=0)
        return self.varying & ~turns & (len(self.steps) >= _STEPS_TO_BE_SORTED)

    @cached_property
    def repeating(self) -> np.ndarray:
        """Columns that repeat exactly with a season, such as the hour or a marker of weekends."""
        values, repeating = self.recording.values, np.zeros(len(self.common), dtype=bool)
        for shift in (round(season.period) for season in self.seasons):
            pairs = self.present[shift:] & self.present[:-shift]
            if pairs.sum() >= _STEPS_TO_BE_SORTED:
                changes = np.abs(values[shift:] - values[:-shift])[pairs].max(axis=0)
                repeating |= changes <= _ROUNDING * np.ptp(self.complete, axis=0)
        return repeating

    @cached_property
    def given(self) -> np.ndarray:
        """Columns that were set and not measured: stimuli, clocks and what the rows are sorted by.

        They are never changed, and what they explain in the other columns stays there.
        """
        return self.varying & (self.common | self.monotone | self.repeating)

    @cached_property
    def measured(self) -> np.ndarray:
        """The columns that are adjusted. A category's codes are no amounts, and stay."""
        levels = self.recording.levels
        return self.varying & ~self.given & (True if levels is None else levels == 0)

    @cached_property
    def indicators(self) -> np.ndarray:
        """(rows, k) of the categories' levels. What a rare level brings about is no spike."""
        values, levels = self.recording.values, self.recording.levels
        counts = () if levels is None else levels
        each = [values[:, [j]] == np.arange(1, count) for j, count in enumerate(counts) if count]
        return np.hstack([values[:, :0], *each])

    def adjusted(self, kept: np.ndarray, degree: int) -> tuple[np.ndarray, int]:
        """The table less its nuisance, NaN outside `kept`, and how many regressors that took."""
        table = np.where(kept[:, None], self.recording.values, np.nan)
        if not self._has_nuisance(degree):
            return table, 0
        values = table[np.ix_(kept, self.measured)]
        mean = values.mean(axis=0)
        nuisance = self._basis(kept, degree, self._confounds).on(kept)
        given = _orthonormal(self.recording.values[:, self.given], kept)[kept]
        # Only these few directions of the nuisance overlap with the given columns.
        shared, cosines, _ = np.linalg.svd(nuisance.fit(given), full_matrices=False)
        shared = shared[:, cosines > _ROUNDING]
        own_parts = shared - given @ (given.T @ shared)
        sizes = np.linalg.norm(own_parts, axis=0)
        own = sizes > _OWN_PART
        rest = values - mean
        slopes = (own_parts[:, own] / sizes[own] ** 2).T @ rest
        rest -= nuisance.fit(rest) - shared @ (shared.T @ rest) + shared[:, own] @ slopes
        # Standardising would blow up what rounding leaves of a column that is all nuisance.
        rest[:, np.ptp(rest, axis=0) <= _ROUNDING * np.ptp(values, axis=0)] = 0.0
        table[np.ix_(kept, self.measured)] = mean + rest
        return table, nuisance.rank - 1 - int((~own).sum())

    def unexplained(self, fitted: np.ndarray, degree: int) -> np.ndarray:
        """Every row's measured columns less the nuisance and given columns, fitted on some rows."""
        values = self.recording.values.compress(self.measured, axis=1)
        values -= values.compress(fitted, axis=0).sum(axis=0) / np.count_nonzero(fitted)
        given = np.hstack([self.recording.values.compress(self.given, axis=1), self.indicators])
        if not (self._has_nuisance(degree) or given.size):
            return values
        basis = self._basis(fitted, degree, np.hstack([self._confounds, given]))
        rest = values - basis.fit(np.where(fitted[:, None], values, 0.0))
        return rest * (np.ptp(rest[fitted], axis=0) > _ROUNDING * np.ptp(values[fitted], axis=0))

    @property
    def _confounds(self) -> np.ndarray:
        confounds = self.recording.confounds
        return np.zeros((len(self.present), 0)) if confounds is None else confounds

    def _has_nuisance(self, degree: int) -> bool:
        return bool(degree or self.seasons or len(self.runs) > 1 or self._confounds.size)

    def _basis(self, fitted: np.ndarray, degree: int, regressors: np.ndarray) -> _Basis:
        """Of each run's offset and trend, the seasons, and `regressors` that span all runs."""
        rows, lengths = np.concatenate(self.runs), np.array(list(map(len, self.runs)))
        run, starts = np.repeat(np.arange(len(lengths)), lengths), lengths.cumsum() - lengths
        first, last = rows[starts][run], rows[starts + lengths - 1][run]
        trends = legvander(2 * (rows - first) / np.maximum(last - first, 1) - 1, degree)
        # A line through two rows would leave nothing of them.
        highest = np.maximum(lengths // _ROWS_PER_DEGREE, lengths > 2)
        trends *= np.arange(degree + 1) <= highest[run, None]
        lines = frequencies(self.seasons)
        if self.runs_have_own_phase:
            affordable = np.arange(2 * len(lines)) // 2 < lengths[run, None] // _ROWS_PER_HARMONIC
            trends = np.hstack([trends, waves(rows - first, lines) * affordable])
        else:
            cycles = waves(np.arange(len(fitted)), lines[: len(rows) // _ROWS_PER_HARMONIC])
            # With gaps at the same point of every cycle, a wave may be constant but for rounding.
            regressors = np.hstack([regressors, cycles[:, np.ptp(cycles[fitted], axis=0) > 1e-6]])
        used = trends * fitted[rows, None]
        squares, axes = np.linalg.eigh([own.T @ own for own in np.split(used, starts[1:])])
        independent = squares > _ROUNDED_SQUARE * squares[:, -1:]
        axes = axes / np.sqrt(np.where(independent, squares, np.inf))[:, None]
        trends = np.einsum("tk,tkl->tl", trends, axes[run])
        columns = np.arange(independent.size).reshape(independent.shape)[run]
        cells = np.repeat(rows, trends.shape[1]), columns.ravel()
        by_run = csr_array((trends.ravel(), cells), shape=(len(fitted), independent.size))

        across = np.where(self.present[:, None], _orthonormal(regressors, fitted), 0.0)
        across -= by_run @ (by_run.T @ (across * fitted[:, None]))
        _, sizes, right = np.linalg.svd(across[fitted], full_matrices=False)
        new = sizes**2 > _ROUNDED_SQUARE
        across = across @ (right[new].T / sizes[new])
        return _Basis(by_run, across, int(independent.sum() + new.sum()))


class _Basis(NamedTuple):
    """Regressors that are orthonormal on the rows they were fitted to, and extend to the rest."""

    by_run: csr_array  # sparse, so that the cost grows with the rows and not with rows times runs
    across: np.ndarray
    rank: int

    def on(self, rows: np.ndarray) -> _Basis:
        return _Basis(self.by_run[rows], self.across[rows], self.rank)

    def fit(self, values: np.ndarray) -> np.ndarray:
        """What they explain of `values`, which are zero in the rows that were not fitted."""
        return self.by_run @ (self.by_run.T @ values) + self.across @ (self.across.T @ values)


def adjusted_where_seen(
    adjuster: Adjuster, kept: np.ndarray, degree: int
) -> tuple[np.ndarray, int]:
    """As `Adjuster.adjusted`, but each column is fitted on its own values, and holes are NaN."""
    table, spent = adjuster.adjusted(kept, degree)
    if (holes := adjuster.recording.holes) is None:
        return table, spent
    seen = kept[:, None] & ~holes
    if not np.array_equal(table[kept], adjuster.recording.values[kept]):
        for j in np.flatnonzero(holes.any(axis=0) & seen.any(axis=0)):
            table[:, j] = adjuster.adjusted(seen[:, j], degree)[0][:, j]
    return np.where(seen, table, np.nan), spent


def adjusters_for(
    recordings: Sequence[Recording], seasons: tuple[Season, ...] = ()
) -> list[Adjuster]:
    tables = [recording.values for recording in recordings]
    common = np.zeros(tables[0].shape[1], dtype=bool)
    if len(tables) > 1 and len({len(table) for table in tables}) == 1:
        common = common_columns((make_design(table, 0) for table in tables), len(common))
    return [Adjuster(recording, common, seasons) for recording in recordings]


def polynomials(rows: np.ndarray, degree: int) -> np.ndarray:
    """(rows, degree + 1) Legendre polynomials in the row number, the constant first."""
    return legvander(2 * (rows - rows[0]) / max(rows[-1] - rows[0], 1) - 1, degree)


def _orthonormal(regressors: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """A basis that is centred and orthonormal on the `fitted` rows, and extends to the rest."""
    if not regressors.size:
        return regressors
    spans = np.ptp(regressors[fitted], axis=0)
    scaled = (regressors - regressors[fitted].mean(axis=0))[:, spans > 0] / spans[spans > 0]
    _, sizes, right = np.linalg.svd(scaled[fitted], full_matrices=False)
    independent = sizes > _ROUNDING * sizes.max(initial=0)
    return scaled @ (right[independent].T / sizes[independent])
