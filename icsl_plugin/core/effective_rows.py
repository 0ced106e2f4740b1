"""What autocorrelated rows are worth, as a share of as many independent ones."""

from __future__ import annotations

import numpy as np

from .autocorrelation import autocorrelations
from .model.design import Design, equal_batches
from .runtime import Runtime

_MOST_SERIES = 40  # the pairs among this many already fix the mean over pairs
_RIDGE = 0.02  # keeps a regression on everything from fitting the noise


def row_worth(designs: list[Design], common: np.ndarray, runtime: Runtime) -> np.ndarray:
    """(m,) for each individual, before any graph is known.

    An edge is tested by the correlation of a residual with a regressor. The residuals here are
    what one regression on all other columns leaves, with the same slopes for everyone; the
    regressors are what each variable's own lags leave.
    """
    size = len(common)
    chosen = np.flatnonzero(~common)
    chosen = chosen[:: -(-len(chosen) // _MOST_SERIES) or 1]
    pooled = np.mean(runtime.map(lambda design: design.gram, designs), axis=0)
    ridge = _RIDGE * (np.arange(len(pooled)) < size) + 1e-9
    precision = np.linalg.inv(pooled + np.diag(ridge))[chosen]

    def inflations_of(batch: np.ndarray) -> np.ndarray:
        columns = np.array([designs[i].columns for i in batch])
        by_variable = columns.reshape(len(batch), -1, size, columns.shape[2])[:, :, chosen]
        past = by_variable[:, 1:].swapaxes(1, 2)
        pair = np.stack([precision @ columns, by_variable[:, 0]], axis=2)
        if past.size:
            pair -= pair @ np.linalg.pinv(past, 1e-7) @ past
        pair[~by_variable[:, 0].any(axis=2)] = 0.0
        return inflation(pair[:, :, 0], pair[:, :, 1], np.array([designs[i].rows for i in batch]))

    batches, inflations = equal_batches(designs), np.empty(len(designs))
    inflations[np.concatenate(batches)] = np.concatenate(runtime.map(inflations_of, batches))
    # One individual's estimate is noisy, and too low an inflation is the costly error.
    return 1 / np.maximum(inflations, np.median(inflations))


def inflation(first: np.ndarray, second: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """By how much the rows overstate the evidence of a correlation between different variables.

    Both are (m, k, n) centred series with zeros in their gaps. The chance correlation of two has
    the variance Σ ρ_a(lag) ρ_b(lag) / rows (Bartlett). The sum runs over all lags, with no window
    and no model, so a spectrum may be mostly empty.
    """
    varies = np.asarray(second.any(axis=2))
    counted = varies[:, :, None] & varies[:, None] & ~np.eye(varies.shape[1], dtype=bool)
    pairs = np.maximum(counted.sum(axis=(1, 2)), 1)
    both = np.array([first, second])
    of_first, of_second = autocorrelations(both, both.shape[3] - 1)
    sums = 1 + 2 * of_first @ of_second.swapaxes(1, 2)
    # Correlated series have correlated autocorrelations, whatever their memory.
    squares = np.einsum("sijt,sijt->sij", both, both) + 1e-150
    correlated = (first @ second.swapaxes(1, 2)) ** 2 / squares[0, :, :, None] / squares[1, :, None]
    found = (sums / (1 + correlated) * counted).sum(axis=(1, 2)) / pairs
    # Less two standard errors under independent rows, so that those count in full.
    return (found - 4 / np.sqrt(rows * pairs)).clip(1.0, np.maximum(rows / 3, 1.0))
