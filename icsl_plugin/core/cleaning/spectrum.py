"""The spectrum that all series have together, and the test for a line in it.

A cycle puts its power at one frequency. Memory, filters and a film spread theirs over many, so a
frequency is compared with its neighbours on both sides, which show what it would have anyway.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import fdtrc

from ..autocorrelation import autocorrelations
from .waves import waves

_NEIGHBOURS = 8  # on each side, a step apart; a step is one cycle more in a whole recording
_NEAR = 2  # the neighbours that tell a line from the broad peak of a damped oscillation
_POINTS_PER_STEP = 8
_OFFSETS = np.r_[-_NEIGHBOURS:0, 1 : _NEIGHBOURS + 1]
_SIDES = np.array([_OFFSETS < 0, _OFFSETS > 0])
_GROUPS = np.vstack([_SIDES, _SIDES & (np.abs(_OFFSETS) <= _NEAR)])


class Line(NamedTuple):
    frequency: float  # in cycles per row
    power: float
    ratio: float  # of its power to that of its neighbours
    neighbours: np.ndarray  # their frequencies


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Of k stretches of rows, each with its own phase."""

    series: np.ndarray  # (k, p, n) centred, and zero in the gaps
    present: np.ndarray  # (k, n) bool
    rows: float  # the length of a typical stretch, gaps included

    @cached_property
    def innovations(self) -> np.ndarray:
        """What the last row present does not predict. Slow power would leak everywhere."""
        series, present = self.series, self.present[:, None]
        memory = autocorrelations(series, 1, present=present).clip(0, 1)
        steps = np.zeros_like(series)
        if self.present.all():
            steps[..., 1:] = series[..., 1:] - memory * series[..., :-1]
        else:
            rows = np.arange(series.shape[2])
            last = np.maximum.accumulate(rows * present, axis=2)[..., :-1]
            before = np.take_along_axis(series, last, axis=2)
            steps[..., 1:] = series[..., 1:] - memory ** (rows[1:] - last) * before
        steps *= self._followers[:, None]
        counts = np.maximum(self._followers.sum(axis=1), 1)[:, None, None]
        steps -= steps.sum(axis=2, keepdims=True) / counts * self._followers[:, None]
        return steps / np.sqrt(np.einsum("kjt,kjt->kj", steps, steps)[..., None] / counts + 1e-12)

    @cached_property
    def _followers(self) -> np.ndarray:
        return self.present & (self.present.cumsum(axis=1) > 1)

    @cached_property
    def _power(self) -> np.ndarray:
        """Summed over the series, on a fine grid of frequencies from 0 to 1/2."""
        rows = self.series.shape[2]
        length = 2 * fft.next_fast_len(rows, real=True)
        transform = fft.rfft(self.innovations.astype(np.float32), length).reshape(
            -1, length // 2 + 1
        )
        summed = (transform.real**2 + transform.imag**2).sum(axis=0, dtype=float)
        covariances = fft.irfft(summed)[:rows]
        power = 2 * fft.rfft(covariances, _POINTS_PER_STEP * length // 2).real - covariances[0]
        return np.maximum(power, 1e-6 * covariances[0] + 1e-30)

    def power_at(self, lines: np.ndarray) -> np.ndarray:
        folded = np.abs(lines - np.round(lines))
        return self._power[np.round(folded * 2 * (len(self._power) - 1)).astype(int)]

    def peaks(self, ratio: float, most: int) -> np.ndarray:
        """The frequencies that stand highest over their neighbours, and by `ratio` at least."""
        power = self._power
        tops = (power[1:] > power[:-1]) & (power[1:] >= np.append(power[2:], 0))
        lines = (1 + np.flatnonzero(tops)) / (2 * (len(power) - 1))
        around = np.sort(self.power_at(lines[:, None] + _OFFSETS / self.rows), axis=1)
        ratios = self.power_at(lines) / around[:, _NEIGHBOURS - 1]
        best = np.argsort(-ratios)[:most]
        return lines[best[ratios[best] > ratio]]

    def line(self, frequency: float, fundamental: float) -> Line:
        """Neighbours that are themselves harmonics of `fundamental` are passed over."""
        around = frequency + _OFFSETS / self.rows
        apart = np.abs(around - fundamental * np.round(around / fundamental)) * self.rows
        usable = (apart > 0.5) & (around > 0) & (around <= 0.5)
        power, own = self.power_at(around), float(self.power_at(np.array(frequency)))
        groups = [each for each in usable & _GROUPS if each.any()]
        # The highest of these, so that the edge of a filter's band is no line.
        level = max((power @ each / each.sum() for each in groups), default=np.inf)
        return Line(frequency, own, own / level, around[usable])

    def is_clear(self, line: Line, level: float) -> bool:
        """Whether chance gives so high a ratio less often than `level`."""

        def chance(series: float) -> float:
            # A wave of two rows has no phase, and so half the degrees of freedom.
            freedom = series * (1 if (0.5 - line.frequency) * self.rows < 0.5 else 2)
            return float(fdtrc(freedom, 2 * series * len(line.neighbours), line.ratio))

        most = self.series.shape[0] * self.series.shape[1]
        if len(line.neighbours) < 2 or chance(most) >= level:
            return False
        return chance(self.independent_series(line)) < level

    def independent_series(self, line: Line) -> float:
        """Series that move together count once, and that shows as overlap between neighbours."""
        rows = self.series.shape[2]
        products = self.innovations.reshape(-1, rows) @ waves(np.arange(rows), line.neighbours)
        coefficients = products.view(complex)
        overlaps = np.abs(coefficients.conj().T @ coefficients)
        sizes, pairs = overlaps.diagonal(), ~np.eye(len(overlaps), dtype=bool)
        independent = np.outer(sizes, sizes)[pairs].sum() / ((overlaps**2)[pairs].sum() + 1e-300)
        return float(np.clip(independent, 1, len(coefficients)))

    def explained(self, lines: np.ndarray) -> float:
        """The innovations' sum of squares that waves at these frequencies account for."""
        return float((_fitted(self.innovations, self._followers, lines) ** 2).sum())

    def without(self, lines: np.ndarray) -> Spectrum:
        rest = self.series - _fitted(self.series, self.present, lines)
        # What rounding leaves of a series that is all cycle is a cycle too.
        rest *= np.ptp(rest, axis=2, keepdims=True) > 1e-4 * np.ptp(self.series, 2, keepdims=True)
        return Spectrum(rest, self.present, self.rows)


def _fitted(series: np.ndarray, present: np.ndarray, lines: np.ndarray) -> np.ndarray:
    rows = np.arange(series.shape[2])
    regressors = np.column_stack([np.ones(len(rows)), waves(rows, lines)])
    grams = (regressors.T * present[:, None]) @ regressors
    grams += 1e-7 * np.eye(regressors.shape[1])  # regular gaps make some waves alike
    slopes = np.linalg.solve(grams, (series @ regressors).swapaxes(1, 2)).swapaxes(1, 2)
    return slopes @ regressors.T * present[:, None]
