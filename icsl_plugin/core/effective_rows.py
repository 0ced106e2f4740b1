"""What autocorrelated rows are worth, as a share of as many independent ones."""

from __future__ import annotations

import numpy as np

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
    the variance Σ ρ_a(lag) ρ_b(lag) / rows (Bartlett), which is the mean product of their spectra.
    Periodograms estimate that with no window and no model, so a spectrum may be mostly empty.
    """
    count = second.any(axis=2).sum(axis=1)
    pairs = np.maximum(count * (count - 1), 1)
    # Each frequency as its real and its imaginary part, side by side.
    waves = np.fft.rfft([first, second]).view(float)[..., 2:]
    power, frequencies = waves[..., ::2] ** 2 + waves[..., 1::2] ** 2, waves.shape[3] // 2
    totals = power.sum(axis=3) + 1e-150
    scales = totals[0, :, :, None] * totals[1, :, None]
    # Correlated series have correlated periodograms, whatever their spectrum.
    overlaps = (waves[0] @ waves[1].swapaxes(1, 2)) ** 2
    products = power[0] @ power[1].swapaxes(1, 2) * frequencies / (scales + overlaps)
    found = (products.sum(axis=(1, 2)) - products.trace(0, 1, 2)) / pairs
    # Less two standard errors under independent rows, so that those count in full.
    return (found - 4 / np.sqrt(rows * pairs)).clip(1.0, np.maximum(rows / 3, 1.0))
