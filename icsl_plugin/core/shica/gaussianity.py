"""Tests of Gaussianity, for the choice between ICSL-J and ICSL-ML and for the diagnostics."""

from __future__ import annotations

import numpy as np
from scipy import stats

MIN_ROWS = 20  # below this the test's approximation fails
_LEVEL = 0.01


def gaussianity_p_values(samples: np.ndarray) -> np.ndarray:
    """D'Agostino and Pearson's test of each column: (..., n, p) samples give (..., p) values.

    Where there are too few rows to tell, or a column is constant, the p-value is 1.
    """
    columns = samples.swapaxes(-1, -2)
    p_values = np.ones(columns.shape[:-1])
    if columns.shape[-1] >= MIN_ROWS and (varies := np.ptp(columns, axis=-1) > 0).any():
        p_values[varies] = stats.normaltest(stats.zscore(columns[varies], axis=1), axis=1).pvalue
    return p_values


def combined_p_value(p_values: np.ndarray) -> float:
    """Fisher's p-value for the hypothesis that all of some independent columns are Gaussian."""
    positive = np.maximum(np.ravel(p_values), np.finfo(float).tiny)
    return float(stats.combine_pvalues(positive).pvalue)


def is_heavy_tailed(samples: np.ndarray) -> bool:
    """Whether (n, p) samples are non-Gaussian in the way that ShICA-ML's prior expects."""
    rejected = combined_p_value(gaussianity_p_values(samples)) < _LEVEL
    return bool(rejected and stats.kurtosis(samples).mean() > 0)
