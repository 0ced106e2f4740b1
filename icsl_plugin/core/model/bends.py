"""The columns that let an edge bend: a natural cubic spline of its cause, less the line."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .groups import orthonormal
from .study import Study

_KNOTS = np.array([0.05, 0.275, 0.5, 0.725, 0.95])  # quantiles, as Harrell places five knots
_ENOUGH = 4000  # rows, to place them


class Spline(NamedTuple):
    """Of one standardised column. Everyone has the same knots, so their bends can be compared."""

    knots: np.ndarray  # (k,) at least three
    columns: np.ndarray  # (k - 1, N) orthonormal in each block; the first is the column itself
    weights: np.ndarray  # (m, k - 1, k - 1) that make them from `basis`

    @classmethod
    def of(cls, study: Study, column: int) -> Spline | None:
        """None for a column with too few values to bend."""
        values = study.series[column]
        sample = np.sort(values[study.present][:: -(-len(values) // _ENOUGH)])
        knots = np.unique(sample[(_KNOTS * len(sample)).astype(int)].round(6))
        if len(knots) < 3:
            return None
        return cls(knots, *orthonormal(study, basis(values, knots)))


def basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(..., k - 1, n) the values, and cubics that are straight beyond the outer of k knots."""
    values, knots = values[..., None, :], knots[..., None]
    beyond = np.maximum(values - knots, 0)
    cubes = beyond * beyond * beyond
    divided = (cubes[..., :-1, :] - cubes[..., -1:, :]) / (knots[..., -1:, :] - knots[..., :-1, :])
    return np.concatenate([values, divided[..., :-1, :] - divided[..., -1:, :]], axis=-2)


def own_basis(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """`basis` of (..., n) standardised series, each with knots of its own."""
    ranked = np.sort(np.where(present, values, np.inf), axis=-1)
    places = (_KNOTS * present.sum(axis=-1, keepdims=True)).astype(int)
    knots = np.nan_to_num(np.take_along_axis(ranked, places, axis=-1), posinf=0.0)
    return basis(values, knots + 1e-3 * _KNOTS)  # so that tied knots differ
