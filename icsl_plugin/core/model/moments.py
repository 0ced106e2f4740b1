"""The blocks' means and covariances on one common scale, as an experiment compares them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .study import Study


class Moments(NamedTuple):
    """m blocks over the w columns that are variables at some lag."""

    means: np.ndarray  # (m, w)
    covariances: np.ndarray  # (m, w, w)
    varying: np.ndarray  # (m, w) bool
    lacking: np.ndarray  # (m, w) bool: skipped. A column that is neither is clamped.

    @classmethod
    def of(cls, study: Study) -> Moments:
        """About each column's median mean, and in units of its median standard deviation."""
        width = study.columns.plain
        lacking: np.ndarray = np.zeros((study.count, width), dtype=bool)
        if study.skipped is not None:
            lacking = np.tile(study.skipped, study.columns.lags + 1)
        varying = study.varying[:, :width] & ~lacking
        means = (study.means - median_where(study.means, ~lacking)) * ~lacking
        units = median_where(study.spreads, varying)
        # A dose never varies within a condition.
        units = np.where(units > 0, units, np.abs(means).max(axis=0))
        units[units == 0] = 1.0
        spreads = study.spreads * varying / units
        covariances = study.grams[:, :width, :width] * spreads[:, :, None] * spreads[:, None, :]
        return cls(means / units, covariances, varying, lacking)

    def filled(self, rows: np.ndarray) -> Moments:
        """Let a lacking column relate to the rest as it does in the other blocks.

        Left out, it would be a hidden cause in that block, and buy false edges around itself.
        """
        if not self.lacking.any():
            return self
        present, covariances = ~self.lacking, self.covariances.copy()
        rows_with_both = (present.T * rows) @ present
        pooled = np.tensordot(rows, covariances, axes=1) / np.maximum(rows_with_both, 1e-12)
        values, vectors = np.linalg.eigh(pooled)  # its entries come from different blocks
        pooled = (vectors * np.maximum(values, 1e-6)) @ vectors.T
        for block in np.flatnonzero(self.lacking.any(axis=1)):
            has = np.ix_(present[block], present[block])
            slopes = np.linalg.solve(pooled[has], pooled[present[block]]).T
            covariances[block] = pooled + slopes @ (covariances[block] - pooled)[has] @ slopes.T
        return self._replace(covariances=covariances)


def median_where(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Each column's median over its `counted` entries, or 0 if it has none."""
    ranked = np.sort(np.where(counted, values, np.inf), axis=0)
    counts, columns = counted.sum(axis=0), np.arange(values.shape[1])
    middle = ranked[(counts - 1) // 2, columns] + ranked[counts // 2, columns]
    return np.where(counts > 0, middle / 2, 0.0)
