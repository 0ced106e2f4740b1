"""One variable's mechanism in each condition, with errors that allow for tails and for memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ..core.autocorrelation import autocorrelations

_SPARE_ROWS = 3  # beyond the slopes; with fewer, a condition's own regression tells nothing
_EXACT = 1e-12  # of the typical noise variance: a clamped variable has none


class Numbers(NamedTuple):
    """One or more numbers of a mechanism. All are (m, ...), and NaN where a condition lacks it."""

    values: np.ndarray
    variances: np.ndarray  # of the estimates
    freedom: np.ndarray  # of those variances

    def p_value(self, contrast: np.ndarray, further: float = 0.0) -> float:
        """Welch's test of a contrast between conditions. `further` adds to its variance."""
        involved = contrast != 0
        values, variances, freedom = (each[involved] for each in self)
        difference, parts = contrast[involved] @ values, contrast[involved] ** 2 * variances
        if not (variance := parts.sum() + further):
            return float(np.ptp(values) == 0)
        joint_freedom = 1 / max(((parts / variance) ** 2 / freedom).sum(), 1e-9)
        return float(2 * stdtr(joint_freedom, -abs(difference) / np.sqrt(variance)))


@dataclass(frozen=True, eq=False)
class Mechanisms:
    """The regressions of one variable on the same k causes, in m conditions."""

    slopes: Numbers  # (m, k)
    slope_covariances: np.ndarray  # (m, k, k)
    level: Numbers  # (m,) the variable's mean, with the error that it has given its causes' means
    log_noise: Numbers  # (m,) of the residuals' variance
    cause_means: np.ndarray  # (m, k)
    cause_spreads: np.ndarray
    rows: np.ndarray  # (m,)

    @classmethod
    def of(cls, tables: Sequence[np.ndarray], seen: np.ndarray) -> Mechanisms:
        """Each table holds the causes and then the variable, with NaN in the rows left out.

        `seen` is the (m,) share of each one's rows in which nothing was filled in.
        """
        fits = list(map(_Regression, tables))
        count, size, length = len(fits), tables[0].shape[1] - 1, max(map(len, tables))
        rows = np.array([fit.rows for fit in fits])
        # Each estimate's error is the sum of one of these series.
        errors = np.zeros((count, size + 2, length))
        for own, fit in zip(errors, fits, strict=True):
            own[:, np.flatnonzero(fit.used)] = fit.errors
        inflation, freedom = _memory(errors, rows)
        # Slopes on slow causes take up slow noise, so each costs as many rows as make one.
        inflation /= np.maximum(1 - size * (inflation - 1) / rows[:, None], 0.5)
        sizes = np.sqrt(inflation / np.maximum(seen, 1 / rows)[:, None])
        errors *= sizes[:, :, None]
        covariances = errors @ errors.swapaxes(1, 2)
        variances = covariances.diagonal(0, 1, 2).copy()

        # A short table often misses the tails, and would then seem more exact than it is.
        plain = np.array([fit.plain_variances for fit in fits]) * sizes**2
        excess = variances[:, -1] / plain[:, -1]
        variances[:, -1] = np.maximum(excess, np.average(excess, weights=rows)) * plain[:, -1]
        variances = np.maximum(variances, plain)

        noise = np.array([fit.noise for fit in fits])
        log_noise = np.log(np.maximum(noise, _EXACT * (noise.max() or 1)))
        means = np.array([fit.means for fit in fits])
        values = np.column_stack([[fit.slopes for fit in fits], means[:, -1], log_noise])
        values[(rows < size + _SPARE_ROWS) & (noise > 0)] = np.nan
        slopes, level, log_variance = (
            Numbers(values[:, part], variances[:, part], freedom[:, part])
            for part in (slice(size), size, size + 1)
        )
        spreads = np.array([fit.spreads[:-1] for fit in fits])
        return cls(
            slopes, covariances[:, :size, :size], level, log_variance, means[:, :-1], spreads, rows
        )

    def variance_of_slopes(self, levers: np.ndarray) -> float:
        """That of the sum of all conditions' slopes, each times its (m, k) lever."""
        return float(np.einsum("ia,iab,ib", levers, self.slope_covariances, levers))


class _Regression:
    """Least squares in one condition. A cause that is constant there has the slope NaN."""

    def __init__(self, table: np.ndarray) -> None:
        self.used = ~np.isnan(table).any(axis=1)
        table = table[self.used]
        self.rows, self.means = len(table), table.mean(axis=0)
        varies = np.ptp(table, axis=0) > 0
        centred = (table - self.means) * varies
        self.spreads = centred.std(axis=0)
        units = np.where(varies, self.spreads, 1)[:-1]
        weights = np.linalg.pinv(centred[:, :-1] / units, 1e-8) / units[:, None]
        slopes = weights @ centred[:, -1]
        residuals = centred[:, -1] - centred[:, :-1] @ slopes
        residuals *= np.sqrt(self.rows / max(self.rows - 1 - varies[:-1].sum(), 1))
        self.slopes, self.noise = np.where(varies[:-1], slopes, np.nan), np.mean(residuals**2)
        squares = residuals**2 / self.noise - 1 if self.noise else residuals
        # A row with extreme causes draws the line to itself, and so hides its own error.
        leverages = (weights.T * centred[:, :-1]).sum(axis=1)
        missed = residuals / np.maximum(1 - leverages, 0.1)
        self.errors = np.vstack([weights * missed, residuals / self.rows, squares / self.rows])
        # What the errors' variances would be with Gaussian noise of one size.
        of_slopes = self.noise * (weights**2).sum(axis=1)
        self.plain_variances = np.r_[of_slopes, self.noise / self.rows, 2 / self.rows]


def _memory(errors: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(m, k) how far autocorrelation inflates each sum's variance, and that factor's freedom.

    One condition's rows measure it poorly, so it is at least what all of them show together.
    """
    lags = 2 * max(errors.shape[2] // 6, 1) - 1
    own = autocorrelations(errors, lags)
    weights = rows[:, None] * errors.any(axis=2)
    weights = weights / np.maximum(weights.sum(axis=0), 1)
    together, window = _summed((weights[:, :, None] * own).sum(axis=0), np.mean(rows))
    alone, _ = _summed(own, rows[:, None])
    # Each condition still has a noise variance of its own, which its rows alone measure.
    lag_one = own[:, :, 0].clip(0, 0.99)
    of_noise = (rows[:, None] - 1) * (1 - lag_one**2) / (1 + lag_one**2)
    # The factor's own error is the same in every condition, so their number does not average it.
    freedom = 1 / ((window - 1) / np.mean(rows) / np.sqrt(len(rows)) + 1 / np.maximum(of_noise, 1))
    return np.maximum(np.maximum(alone, together), 1), freedom


def _summed(correlations: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum over all lags, cut off by Geyer's rule, and how many lags that took."""
    from_zero = np.concatenate([np.ones((*correlations.shape[:-1], 1)), correlations], axis=-1)
    pairs = from_zero[..., ::2] + from_zero[..., 1::2]
    pairs = np.minimum.accumulate(pairs, axis=-1).clip(0)
    window = np.maximum(4 * np.count_nonzero(pairs, axis=-1) - 1, 1)
    # Centring takes the same share out of every lag.
    return (2 * pairs.sum(axis=-1) - 1) / np.maximum(1 - window / rows, 1 / 3), window
