"""Is a row the same moment for everyone? A test against circular shifts of the individuals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from .autocorrelation import autocorrelations
from .model.design import Design, equal_batches
from .runtime import Runtime

_LEVEL = 1e-3
_SMALLEST_CORRELATION = 0.05  # below this, even a real environment is of no use
_CLIP = 3.0  # so that two outliers which meet by chance prove nothing


@dataclass(frozen=True)
class Alignment:
    found: bool
    p_value: float
    correlation: float  # between individuals, averaged over pairs and variables


def measure_alignment(designs: list[Design], tested: np.ndarray, runtime: Runtime) -> Alignment:
    """Test whether the `tested` variables (indices) move together across individuals."""
    if not len(tested):
        return Alignment(False, 1.0, 0.0)
    present = np.array([design.present for design in designs])[:, None, :]
    series = _unit_length(np.array([design.columns[tested] for design in designs]))
    correlations = _mean_correlations(series)
    batches = equal_batches(designs)
    innovations = np.concatenate(
        runtime.map(lambda k: _innovations(series[k], present[k]), batches)
    )
    p_value = _shift_p_value(innovations, runtime)
    strongest = max(correlations.max(), _mean_correlations(innovations).max())
    found = p_value < _LEVEL and strongest > _SMALLEST_CORRELATION
    return Alignment(bool(found), p_value, float(correlations.mean()))


def _unit_length(series: np.ndarray) -> np.ndarray:
    return series / np.sqrt(np.einsum("ijt,ijt->ij", series, series) + 1e-24)[:, :, None]


def _mean_correlations(series: np.ndarray) -> np.ndarray:
    count = len(series)
    together = (series.sum(axis=0) ** 2).sum(axis=1) - np.einsum("ijt,ijt->j", series, series)
    return together / (count * (count - 1))


def _innovations(series: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Take out what would fool or blunt the test: trends, outliers, correlated variables."""
    # Shifting a trending series breaks it in the middle, but its steps can be shifted.
    memory = autocorrelations(series, 1)
    usable = present[..., 1:] & present[..., :-1]
    steps = _unit_length((series[..., 1:] - memory * series[..., :-1]) * usable)
    rows = np.maximum(usable.sum(axis=2, keepdims=True), 1)
    # The symmetric root keeps each whitened series as close as it can be to its own variable.
    values, vectors = np.linalg.eigh(steps @ steps.swapaxes(1, 2))
    whitener = vectors / np.sqrt(values[:, None, :] + 0.1) @ vectors.swapaxes(1, 2)
    limit = _CLIP / np.sqrt(rows)
    white = np.clip(_unit_length(whitener @ steps), -limit, limit)
    return _unit_length((white - white.sum(axis=2, keepdims=True) / rows) * usable)


def _shift_p_value(series: np.ndarray, runtime: Runtime) -> float:
    """Compare the summed correlation of all pairs with its spread over every circular shift.

    That spread has a closed form in the Fourier domain, so nothing is drawn at random, and
    the p-value is not bounded below by the number of shifts.
    """
    count, variables, rows = series.shape
    pairs = count * (count - 1) / 2
    observed = _mean_correlations(series).sum() * pairs
    spectra = np.fft.rfft(series, axis=2).transpose(2, 0, 1)[1:]
    mirrored = np.where(2 * np.arange(1, len(spectra) + 1) == rows, 1, 2)

    def squares_from(start: int) -> float:
        block = np.ascontiguousarray(spectra[start : start + 64])
        flipped = block.conj().swapaxes(1, 2)
        products = (block @ flipped if count < variables else flipped @ block).view(float)
        own = (np.einsum("fij,fij->fi", block.view(float), block.view(float)) ** 2).sum(axis=1)
        return mirrored[start : start + 64] @ (np.einsum("fij,fij->f", products, products) - own)

    squares = sum(runtime.map(squares_from, range(0, len(spectra), 64)))
    # Leave the unshifted pairing out of the null, or a strong signal would hide itself.
    variance = (squares / (2 * rows) - observed**2 / pairs) / max(rows - 1, 1)
    statistic = observed / np.sqrt(max(variance, 1e-300))
    return float(stdtr(max(rows - 2, 1), -statistic))
