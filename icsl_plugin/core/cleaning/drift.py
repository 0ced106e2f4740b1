"""How high a polynomial the drift needs.

Each series is expanded in orthogonal polynomials. A stationary series has about as much power in
the lowest degrees as in the next ones, however it was filtered; a drifting one has far more.

The highest degree that is clearly stronger is removed, with those below it, from all of an
individual's columns. Time is the row number, in which absent rows count. The conditions of an
experiment are treated alike, since instruments drift too.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import fdtrc

from ..autocorrelation import autocorrelations
from ..runtime import Runtime
from .adjustment import Adjuster, polynomials
from .extremes import Screened

_HIGHEST = 4  # slower than this is drift; the search counts the rest as autocorrelation
_REFERENCES = 12  # the next degrees, which show what a stationary series would have
_FEWEST_ROWS = 25  # of a run, to hold all those degrees
_LEVEL = 1e-3
_TYPICAL_RATIO = 2.0  # to its references, in the median individual, for a population's degree
_WORTH_REMOVING = 4.0  # power of a degree, as a multiple of that of the average degree


def trend_degrees(
    adjusters: Sequence[Adjuster], screened: Sequence[Screened], runtime: Runtime
) -> np.ndarray:
    """(m,) the degree that the population needs, or the individual's own if that is higher."""
    expansions = runtime.map(lambda pair: _expand(*pair), zip(adjusters, screened, strict=True))
    degrees = np.array([_degree([each], _LEVEL / len(expansions)) for each in expansions])
    judged = np.array([each.size > 0 for each in expansions])
    if judged.any():
        # One individual's drift is no reason to detrend the others.
        powers = [(each[1] ** 2).sum(axis=1) / each.shape[2] for each in expansions if each.size]
        typical = np.median(powers, axis=0)
        pooled = _degree(expansions, _LEVEL, typical[:_HIGHEST] > _TYPICAL_RATIO)
        degrees[judged] = np.maximum(degrees[judged], pooled)
    return degrees


def _expand(adjuster: Adjuster, screened: Screened) -> np.ndarray:
    """(2, degrees, series): coefficients against the series' spread, and against its references."""
    parts: list[np.ndarray] = [np.zeros((2, _HIGHEST + _REFERENCES, 0))]
    for run in adjuster.runs:
        rows = run[screened.ordinary[run]]
        if len(rows) < _FEWEST_ROWS:
            continue
        series = screened.deviations[rows]
        series = series.compress((series != series[0]).any(axis=0), axis=1)
        series -= series.sum(axis=0) / len(rows)
        series /= np.sqrt(np.einsum("tj,tj->j", series, series) / len(rows))
        basis, roughness = _basis(len(rows))
        plain = basis.T @ series
        # Memory alone makes power fall with the degree: undo the fall of an AR(1) spectrum.
        memory = autocorrelations(series.T, 1)[:, 0]
        memory = (memory + (1 + 3 * memory) / len(rows)).clip(0, 1)  # less its bias
        level = plain * np.sqrt((1 - memory) ** 2 + memory * roughness)
        level /= np.maximum(np.sqrt((level[_HIGHEST:] ** 2).sum(axis=0) / _REFERENCES), 1e-12)
        parts.append(np.array([plain, level]))
    return np.concatenate(parts, axis=2)


@lru_cache(maxsize=8)
def _basis(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal polynomials from degree 1, and the squared frequency of each."""
    basis = np.linalg.qr(polynomials(np.arange(rows), _HIGHEST + _REFERENCES))[0][:, 1:]
    return basis, (np.diff(basis, axis=0) ** 2).sum(axis=0)[:, None]


def _degree(expansions: list[np.ndarray], level: float, allowed: np.ndarray | bool = True) -> int:
    """The highest degree whose power, over all the series, is clearly beyond the references'."""
    expansion = np.concatenate(expansions, axis=2)
    if not expansion.size:
        return 0
    size, ratio = (expansion[:, :_HIGHEST] ** 2).sum(axis=2) / expansion.shape[2]
    if size.max() <= _WORTH_REMOVING:
        return 0
    # Series that move together count once, and that shows as overlap between the references.
    references = expansion[1, _HIGHEST:]
    overlaps = np.triu(references @ references.T / references.shape[1], 1)
    overlap = (overlaps**2).sum() / (_REFERENCES * (_REFERENCES - 1) / 2)
    independent = 1 / max(overlap, 1 / references.shape[1])
    # Each series has references of its own. Counting only some allows for the ratios' long tail.
    freedom = _REFERENCES * np.sqrt(min(independent, len(expansions)))
    clear = (fdtrc(independent, freedom, ratio) < level) & (size > _WORTH_REMOVING) & allowed
    return int(np.flatnonzero(clear).max(initial=-1)) + 1
