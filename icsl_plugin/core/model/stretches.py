"""Each recording, cut into stretches over which evidence can be seen to repeat."""

from __future__ import annotations

from statistics import median

import numpy as np

from ..tuning import TUNING
from .study import Study


def stretch_starts(study: Study) -> np.ndarray:
    """(m, stretches) first rows, within each block; the same moments for all if they are aligned.

    The stretches have about equally many rows in use.
    """
    count = min(max(int(median(study.rows.tolist()) // 2), 4), TUNING.stretches, study.used.min())

    def starts(present: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(present)
        return used[np.arange(int(count)) * len(used) // int(count)]

    if study.aligned:
        return np.tile(starts(study.paired_present.max(axis=0)), (study.count, 1))
    return np.array([starts(study.present[study.block(i)]) for i in range(study.count)])


def sum_by_stretch(by_row: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(k, ..., stretches) from (k, ..., n) values, which must be zero in unused rows."""
    if not len(by_row):
        return np.zeros((*by_row.shape[:-1], starts.shape[1]))
    lines = np.arange(by_row[..., 0].size).reshape(len(by_row), -1, 1)
    places = starts[:, None] + by_row.shape[-1] * lines
    return np.add.reduceat(by_row.ravel(), places.ravel()).reshape(*by_row.shape[:-1], -1)
