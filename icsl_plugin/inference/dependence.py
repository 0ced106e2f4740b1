"""Dependence left between residuals, by rank correlations of their values and their sizes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ..results.fit import Fit
from ..results.hidden import residual_loadings
from .residuals import (
    agreement,
    correlogram,
    mean_where,
    standardised,
    stimulus_groups,
    used,
    varying,
)

_KINDS = np.array(["linear", "curved", "curved", "spread"])
_MODELLED = 0.05  # a pair that the hidden factors correlate by more is known to be dependent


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
    counted = varying(features)
    if fit.estimate.coarse_columns is not None:
        # Ties and floors bend the ranks of any residual; the check of coarse scales names them.
        counted &= ~np.tile(fit.estimate.coarse_columns, 2)
    counted = counted[:, left] & counted[:, right]
    effective = fit.estimate.effective_rows
    correlations, variances = np.zeros((2, *counted.shape))
    for i, table in enumerate(features):
        rows, serial, loadings = table[used(table)], correlogram(table), residual_loadings(fit, i)
        counted[i] &= np.abs(loadings @ loadings.T)[first, second] < _MODELLED
        correlations[i] = (rows.T @ rows)[left, right] / len(rows) * counted[i]
        # Filtered columns count for fewer rows than the individual's average one.
        bartlett = (1 + 2 * (serial.T @ serial)[left, right]) / len(rows)
        variances[i] = np.maximum(bartlett, 1 / (len(rows) if effective is None else effective[i]))
    # Aligned individuals repeat each other's chance correlations, in part.
    shared = np.zeros(2 * size)
    if fit.estimate.aligned:
        shared = mean_where(agreement(features, stimulus_groups(fit)), varying(features))
    repeated = np.maximum(shared[left], 0) * np.maximum(shared[right], 0)
    count = np.maximum(counted.sum(axis=0), 1)
    mean_variance = variances.mean(axis=0) * (repeated + (1 - repeated) / count)
    tested = np.array([*correlations, mean_where(correlations, counted)])
    scores = np.abs(tested) / np.sqrt([*variances, mean_variance])
    n_tests = scores[0].size if fit.population.is_single else scores.size  # one is its own mean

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
            "p_value": np.minimum(2 * stats.norm.sf(scores[where, kind, pairs]) * n_tests, 1),
        }
    )
    order = np.argsort(-scores[where, kind, pairs], kind="stable")
    return table.iloc[order].reset_index(drop=True), scores[:-1].max(axis=(1, 2))


def _ranks(table: np.ndarray) -> np.ndarray:
    """(rows, 2p): standardised ranks of the values, then of their distance from the median."""
    both = np.hstack([table, np.abs(table - np.nanmedian(table, axis=0))])
    return standardised(pd.DataFrame(both).rank().to_numpy())
