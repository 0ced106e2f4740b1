"""Dependence left between residuals, by rank correlations of their values and their sizes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ..results.fit import Fit
from .residuals import agreement, autocorrelations, standardised, used

_KINDS = np.array(["linear", "curved", "curved", "spread"])


def residual_dependence(
    fit: Fit, residuals: Sequence[np.ndarray]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return one row per pair of variables, and each individual's largest z score.

    A pair is tested in every individual and in their mean; its row reports the strongest of
    those tests, with a Bonferroni correction over the whole table.
    """
    size = len(fit.names)
    first, second = np.triu_indices(size, 1)
    left = np.array([first, first + size, first, first + size])  # (kinds, pairs)
    right = np.array([second, second, second + size, second + size])
    features = [_ranks(table) for table in residuals]
    correlations, variances = [], []
    for table, serial in zip(features, autocorrelations(features), strict=True):
        rows = table[used(table)]
        correlations.append((rows.T @ rows)[left, right] / len(rows))
        carried = np.maximum(serial[left] * serial[right], 0)
        variances.append((1 + carried) / (1 - carried) / len(rows))
    # Aligned individuals repeat each other's chance correlations, in part.
    shared = np.zeros(2 * size)
    if fit.estimate.aligned:
        shared = np.maximum(agreement(features).mean(axis=0), 0)
    repeated = shared[left] * shared[right]
    mean_variance = np.mean(variances, axis=0) * (repeated + (1 - repeated) / len(features))
    tested = np.array([*correlations, np.mean(correlations, axis=0)])
    scores = np.abs(tested) / np.sqrt([*variances, mean_variance])

    pairs = np.arange(len(first))
    strongest = scores.reshape(-1, len(pairs)).argmax(axis=0)
    where, kind = np.unravel_index(strongest, scores.shape[:2])
    places = np.array([*map(str, fit.population.individuals), "on average"])
    table = pd.DataFrame(
        {
            "first": fit.names[first],
            "second": fit.names[second],
            "kind": _KINDS[kind],
            "correlation": tested[where, kind, pairs],
            "where": places[where],
            "p_value": np.minimum(2 * stats.norm.sf(scores[where, kind, pairs]) * scores.size, 1),
        }
    )
    order = np.argsort(-scores[where, kind, pairs], kind="stable")
    return table.iloc[order].reset_index(drop=True), scores[:-1].max(axis=(1, 2))


def _ranks(table: np.ndarray) -> np.ndarray:
    """(rows, 2p): standardised ranks of the values, then of their distance from the median."""
    both = np.hstack([table, np.abs(table - np.nanmedian(table, axis=0))])
    return standardised(pd.DataFrame(both).rank().to_numpy())
