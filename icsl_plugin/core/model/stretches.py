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
