"""How much of a completed table's evidence was really seen.

An edge and its direction rest on the rows that saw both its ends, since a filled-in value would
look like an effect of what it was predicted from. For a standard error, such a row counts for less
if it lacks another cause of the effect.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..model.design import Design, typical_pair
from ..model.study import Study
from ..types import Solution

_RIDGE = 1e-6


def typical_share(design: Design, variables: int) -> float:
    """The share of the rows in use that saw both of a typical pair of variables."""
    if design.filled is None:
        return 1.0
    seen = design.seen[:variables].astype(float)
    varying = np.count_nonzero(design.columns[:variables], axis=1) > 0
    return float(typical_pair(seen @ seen.T, varying)) / design.rows


def with_wider_errors(solution: Solution, study: Study) -> Solution:
    """The standard errors count the typical pair's rows. Make each count what its own edge saw."""
    if study.seen is None:
        return solution
    errors, typical = solution.errors.copy(), study.typical_pair / study.used
    for i, edges in enumerate(solution.coefficients != 0):
        rows = study.borders[i] + np.flatnonzero(study.present[study.block(i)])
        columns, seen = study.series[: len(study.seen), rows], study.seen[:, rows]
        for effect in np.flatnonzero(edges.any(axis=1)):
            causes = np.flatnonzero(edges[effect])
            shares = information_shares(columns, seen, effect, causes)
            errors[i, effect, causes] *= np.sqrt(typical[i] / shares)
    return replace(solution, errors=errors)


def information_shares(
    columns: np.ndarray, seen: np.ndarray, effect: int, causes: np.ndarray
) -> np.ndarray:
    """For each cause's slope, the share of its information that lies in values that were seen.

    `columns` and `seen` are (columns, rows in use). A row counts if it saw the effect and that
    cause. It counts for less if it lacks other causes, since what they do is then noise.
    """
    regressors = np.vstack([columns[causes], np.ones(columns.shape[1])])

    def inverse_products(weights: np.ndarray | float) -> np.ndarray:
        products = regressors * weights @ regressors.T
        return np.linalg.inv(products + _RIDGE * np.eye(len(products)))

    whole = inverse_products(1.0)
    slopes = whole @ regressors @ columns[effect]
    noise = (columns[effect] - slopes @ regressors).var() + _RIDGE
    weights = seen[effect] * noise / (noise + slopes[:-1] ** 2 @ ~seen[causes])
    variances = [inverse_products(weights * seen[cause])[k, k] for k, cause in enumerate(causes)]
    return whole.diagonal()[:-1] / variances
