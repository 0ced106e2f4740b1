"""The one estimator of autocorrelation."""

from __future__ import annotations

import numpy as np
from scipy import fft

_FEW_LAGS = 8  # up to here, multiplying shifted rows is quicker than a Fourier transform


def autocorrelations(
    series: np.ndarray,
    lags: int,
    *,
    present: np.ndarray | None = None,
    breaks: np.ndarray | None = None,
) -> np.ndarray:
    """(..., lags): each series' correlation with itself 1, 2, ..., `lags` rows earlier.

    `series` is (..., rows), centred, with zeros in its gaps. One that is all zero gives zeros.
    Both masks broadcast against it. No pair of rows reaches back across a row in `breaks`.

    Without `present`, a pair that is lost to a gap, a break or the series' end counts as zero.
    That is the usual estimate: it fades at long lags, so it is the one to sum over lags.
    With `present`, the mask of the rows that are no gaps, each lag is a mean over the pairs that
    exist. Gaps then do not lower it, and by chance it may exceed 1.
    """
    products = _lagged_sums(series, lags, breaks)
    if present is not None:
        pairs = _lagged_sums(present.astype(float), lags, breaks).round()
        products = products * (pairs > 0) / np.maximum(pairs, 1)
    squares = products[..., :1]
    return products[..., 1:] / np.where(squares > 0, squares, np.inf)


def _lagged_sums(series: np.ndarray, lags: int, breaks: np.ndarray | None) -> np.ndarray:
    """(..., 1 + lags): the summed products of rows that are 0, 1, ..., `lags` apart."""
    if breaks is not None:
        series = _spaced_out(series, breaks, lags)
    rows = series.shape[-1]
    if lags <= _FEW_LAGS:
        sums = [
            np.einsum("...t,...t->...", series[..., lag:], series[..., : max(rows - lag, 0)])
            for lag in range(lags + 1)
        ]
        return np.stack(sums, axis=-1)
    length = fft.next_fast_len(rows + lags, real=True)  # padded, so that the ends do not meet
    spectrum = fft.rfft(series, length)
    return fft.irfft(spectrum.real**2 + spectrum.imag**2, length)[..., : lags + 1]


def _spaced_out(series: np.ndarray, breaks: np.ndarray, gap: int) -> np.ndarray:
    """The series with `gap` zeros put in before each break."""
    places = np.arange(series.shape[-1]) + gap * np.cumsum(breaks, axis=-1)
    spaced = np.zeros((*series.shape[:-1], places.max() + 1))
    np.put_along_axis(spaced, np.broadcast_to(places, series.shape), series, axis=-1)
    return spaced
