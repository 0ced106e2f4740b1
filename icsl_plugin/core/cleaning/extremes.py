"""How far out each value lies, on a scale that the far ones do not move."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from .adjustment import Adjuster

# The scale is this quantile of the distances from the median. It bears a fifth of bad rows,
# and unlike the median distance it is close to the standard deviation under heavy tails too.
_SCALE_QUANTILE = 0.8
_GAUSSIAN_QUANTILE = ndtri((1 + _SCALE_QUANTILE) / 2)
_CHANCE = 1e-7  # of a Gaussian value beyond the limit on one side: 5.2 deviations at many rows
_SCALE_EFFICIENCY = 0.6  # degrees of freedom of that scale, per row
_RARE_LEVEL = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Screened:
    """One individual's rows, without what runs, confounds, trends and given columns explain."""

    deviations: np.ndarray  # (rows, p) robust deviations; zero in gaps, holes, unmeasured columns
    tested: np.ndarray  # (p,) bool: measured on a scale fine enough to call a value extreme
    limit: float  # a tested value beyond this is extreme
    extreme: np.ndarray  # (rows,) bool
    ordinary: np.ndarray  # (rows,) bool: complete, and not extreme

    @property
    def events(self) -> np.ndarray:
        """(rows,) bool: a coarse column, such as the marker of an event, is at a rare level."""
        return (np.abs(self.deviations[:, ~self.tested]) > _RARE_LEVEL).any(axis=1)


def screen(adjuster: Adjuster, degree: int, coarse: np.ndarray) -> Screened:
    first = _screen(adjuster, adjuster.present, degree, coarse)
    # Extreme rows bend the regression, so it is fitted again without them.
    return _screen(adjuster, first.ordinary, degree, coarse) if first.extreme.any() else first


def _screen(adjuster: Adjuster, fitted: np.ndarray, degree: int, coarse: np.ndarray) -> Screened:
    present, measured = adjuster.present, adjuster.measured
    values = adjuster.unexplained(fitted, degree).compress(present, axis=0)
    count = len(values)
    ranked = np.sort(values, axis=0)
    values -= (ranked[(count - 1) // 2] + ranked[count // 2]) / 2
    distances = np.sort(np.abs(values), axis=0)
    scale = distances[int(_SCALE_QUANTILE * count)] / _GAUSSIAN_QUANTILE
    fine = (scale > 0) & ~coarse[measured]
    if not fine.all():
        largest = np.where(distances[-1] > 0, distances[-1], 1.0)
        squares = np.maximum(((distances / largest) ** 2).mean(axis=0), 1 / count)
        scale = np.where(fine, scale, largest * np.sqrt(squares))

    deviations = np.zeros(adjuster.recording.values.shape)
    deviations[present[:, None] & measured] = (values / scale).ravel()
    if adjuster.recording.holes is not None:
        deviations[adjuster.recording.holes] = 0.0
    tested = measured.copy()
    tested[measured] = fine
    limit = float(-stdtrit(_SCALE_EFFICIENCY * count, _CHANCE))
    extreme = (np.abs(deviations) > limit) @ tested
    if 2 * np.count_nonzero(extreme) > count:  # what most rows do is not extreme
        extreme[:] = False
    return Screened(deviations, tested, limit, extreme, present & ~extreme)
