"""One regression in every individual at once, for series that are short or slow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.autocorrelation import autocorrelations
from ..core.cleaning import all_breaks
from ..core.cleaning.waves import as_seasons, frequencies
from ..core.holes.information import information_shares
from ..core.model.design import make_design
from ..results.fit import Fit

_RIDGE = 1e-9
_CHANCE_AUTOCORRELATION_Z = 2.0
_MOST_PERSISTENCE = 0.95  # the filter and the bias correction break down at 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Everyone's standardised rows, padded with zeros to one length."""

    columns: np.ndarray  # (m, (1 + lags) * p + 1, n); the last is all zero, and pads cause lists
    spreads: np.ndarray  # (m, (1 + lags) * p)
    present: np.ndarray  # (m, n) bool
    follows: np.ndarray  # (m, n) bool: this row and the one before are present, in one stretch
    offsets: np.ndarray  # (m,) how many means and trend terms were taken out
    variables: int
    seen: np.ndarray | None = None  # bool, like `columns`; None if nothing is filled in

    @classmethod
    def of(cls, fit: Fit) -> Rows:
        count, length = len(fit.tables), max(map(len, fit.tables))
        spreads = np.ones((count, (1 + fit.options.lags) * len(fit.names)))
        columns = np.zeros((count, spreads.shape[1] + 1, length))
        present, follows = np.zeros((2, count, length), bool)
        offsets = np.ones(count)
        seen = None if fit.filled[0] is None else np.ones(columns.shape, bool)
        for i, recording in enumerate(fit.population.recordings):
            breaks, end = all_breaks(recording), len(recording.values)
            design = make_design(fit.tables[i], fit.options.lags, breaks, fit.filled[i])
            if seen is not None:
                seen[i, :-1, :end] = design.seen
            columns[i, :-1, :end], spreads[i] = design.columns, design.spreads
            present[i, :end] = design.present
            follows[i, 1:end] = design.present[1:] & design.present[:-1]
            if breaks is not None:
                follows[i, :end] &= ~breaks
            if recording.runs is not None:
                offsets[i] = len(np.unique(recording.runs[design.present]))
        if fit.estimate.trend_degrees is not None:
            offsets += fit.estimate.trend_degrees
        offsets += 2 * len(frequencies(as_seasons(fit.estimate.seasons)))
        return cls(columns, spreads, present, follows, offsets, len(fit.names), seen)

    def shares_seen(self, causes: np.ndarray, effect: int) -> np.ndarray:
        """For (m, k) causes, how much of each slope's information is not filled in."""
        if self.seen is None:
            return np.ones(causes.shape)
        each = zip(self.columns, self.seen, self.present, causes, strict=True)
        return np.array(
            [
                information_shares(columns[:, used], seen[:, used], effect, own)
                for columns, seen, used, own in each
            ]
        )

    def own_past(self, causes: np.ndarray, effect: int) -> np.ndarray:
        """Which of these columns hold the effect in earlier rows."""
        return (causes % self.variables == effect) & (causes < self.spreads.shape[1])


@dataclass(frozen=True, eq=False)
class Equation:
    """One effect in everyone."""

    target: np.ndarray  # (m, n)
    regressors: np.ndarray  # (m, k, n)
    instruments: np.ndarray  # (m, k, n)

    def solved(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slopes, the residuals, and the inverse of the instruments' cross products."""
        inverse = inverse_products(self.instruments, self.regressors)
        slopes = times(inverse, times(self.instruments, self.target))
        return slopes, self.target - times(self.regressors.swapaxes(1, 2), slopes), inverse


def slopes_and_errors(
    equation: Equation, rows: Rows, causes: np.ndarray, effect: int
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and their errors. The effect's own past is a regressor, or is filtered out."""
    own_past = rows.own_past(causes, effect)
    slopes, residuals, inverse = equation.solved()
    persistence = _clear_persistence(residuals, rows) * ~own_past.any(axis=1)
    if persistence.any():
        equation = _whitened(equation, persistence, rows.follows)
        slopes, residuals, inverse = equation.solved()
    counts = rows.present.sum(axis=1)
    freedom = counts - rows.offsets - equation.regressors.any(axis=2).sum(axis=1)
    variance = (residuals**2).sum(axis=1) / np.maximum(freedom, 1)
    products = equation.instruments @ equation.instruments.swapaxes(1, 2)
    products += _RIDGE * np.eye(products.shape[1])  # so that collinear causes get vast errors
    errors = np.sqrt(variance[:, None] * np.abs((inverse @ products * inverse).sum(axis=2)))
    errors /= np.sqrt(rows.shares_seen(causes, effect))
    inertia = (slopes * own_past).sum(axis=1)
    shortfall = variance * _short_series_bias(inertia, counts, rows.offsets)
    correction = shortfall[:, None] * times(inverse, own_past)
    # The formula is for a stable series, so it may not make one unstable.
    gain = np.maximum((correction * own_past).sum(axis=1), _RIDGE)
    share = np.clip((_MOST_PERSISTENCE - inertia) / gain, 0, 1)
    return slopes + share[:, None] * correction, errors


def _clear_persistence(residuals: np.ndarray, rows: Rows) -> np.ndarray:
    """(m,) correlations with the previous row; zero where chance explains them."""
    found = autocorrelations(residuals, 1, present=rows.present, breaks=~rows.follows)[:, 0]
    clear = np.abs(found) * np.sqrt(rows.follows.sum(axis=1)) > _CHANCE_AUTOCORRELATION_Z
    return np.clip(found * clear, -_MOST_PERSISTENCE, _MOST_PERSISTENCE)


def _whitened(equation: Equation, persistence: np.ndarray, follows: np.ndarray) -> Equation:
    """Prais and Winsten's filter. It keeps the slopes, and stops slow swings from ruling them."""
    scale = np.where(follows, 1.0, np.sqrt(1 - persistence**2)[:, None])[:, None]
    carried = (persistence[:, None] * follows)[:, None]

    def filtered(series: np.ndarray) -> np.ndarray:
        return scale * series - carried * np.roll(series, 1, axis=2)

    target = filtered(equation.target[:, None])[:, 0]
    return Equation(target, filtered(equation.regressors), filtered(equation.instruments))


def _short_series_bias(inertia: np.ndarray, counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """How far, in noise variances, the residuals' product with the own past falls below zero.

    Uncorrected, whoever has fewer rows seems to have less inertia: by (1 + 3 ρ) / n for one series.
    """
    rho = np.clip(inertia, -_MOST_PERSISTENCE, _MOST_PERSISTENCE)
    stretch = np.maximum(np.round(counts / offsets), 1)
    per_offset = (1 - (1 - rho**stretch) / (stretch * (1 - rho))) / (1 - rho)
    return offsets * per_offset + 2 * rho / (1 - rho**2)


def padded_positions(chosen: np.ndarray) -> np.ndarray:
    """Where each row of a mask is True, filled up with the position after the last."""
    width = chosen.shape[1]
    return np.sort(np.where(chosen, np.arange(width), width))[:, : chosen.sum(axis=1).max()]


def inverse_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.linalg.inv(left @ right.swapaxes(1, 2) + _RIDGE * np.eye(left.shape[1]))


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[:, :, None])[:, :, 0]
