"""Variables with unordered levels, as a group of contrasts between those levels.

The first contrast stands in the variable's own column. The score does not depend on which that
is, so it is the one that goes best with the other variables.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from .columns import LEVELS, Contrasts, Group
from .groups import orthonormal, with_groups
from .study import Study

_RIDGE = 0.05  # keeps a regression on all other columns from fitting the noise


def with_categories(study: Study, levels: np.ndarray) -> Study:
    """`levels` (p,) counts each variable's, and is 0 for a number. Its column holds codes."""
    series, grams = study.series.copy(), study.grams.copy()
    means, spreads = study.means.copy(), study.spreads.copy()
    contrasts, groups = {}, {}
    for variable in np.flatnonzero(levels > 1).tolist():
        scores = _scores(study, variable, levels[variable])
        for column in range(variable, study.columns.plain, study.variables):
            raw = scores[:, _codes(study, column, levels[variable])]
            own, weights = orthonormal(study, raw)
            contrasts[column] = Contrasts(scores, weights)
            if len(own) == 1:  # two levels need only their codes
                continue
            series[column], groups[Group(column, len(own) - 1, LEVELS)] = own[0], own[1:]
            means[:, column] = (
                np.add.reduceat(raw[0] * study.present, study.borders[:-1]) / study.used
            )
            spreads[:, column] = 1 / np.where(weights[:, 0, 0] > 0, weights[:, 0, 0], 1.0)
    study = replace(study, contrasts=contrasts)
    if not groups:
        return study
    changed = [group.source for group in groups]
    for i, gram in enumerate(grams):
        own = series[:, study.block(i)]
        gram[changed] = own[changed] @ own.T / study.used[i]
        gram[:, changed] = gram[changed].T
        gram[changed, changed] += 1e-10
    study = replace(study, series=series, grams=grams, means=means, spreads=spreads)
    return with_groups(study, groups)


def _codes(study: Study, column: int, count: int) -> np.ndarray:
    means, spreads = (
        each[:, column].repeat(study.lengths) for each in (study.means, study.spreads)
    )
    return np.rint(study.series[column] * spreads + means).astype(int).clip(0, count - 1)


def _scores(study: Study, variable: int, count: int) -> np.ndarray:
    """Contrasts in the order of how well the other columns explain them, within individuals."""
    if count == 2:
        return np.array([[0.0, 1.0]])
    indicators = np.eye(count)[:, _codes(study, variable, count)] * study.present
    shares = np.add.reduceat(indicators, study.borders[:-1], axis=1) / study.used
    centred = (indicators - shares.repeat(study.lengths, axis=1) * study.present)[1:]
    others, explained = np.arange(study.width) != variable, 0.0
    for i, gram in enumerate(study.grams):
        cross = study.series[others, study.block(i)] @ centred[:, study.block(i)].T
        ridged = gram[np.ix_(others, others)] + _RIDGE * np.eye(others.sum())
        explained += cross.T @ np.linalg.solve(ridged, cross) / study.used[i]
    rows = study.used.sum()
    whole = centred @ centred.T / rows + 1e-6 * np.eye(count - 1)
    scores = np.pad(eigh(explained / rows, whole)[1].T[::-1], ((0, 0), (1, 0)))
    scores -= scores @ indicators.sum(axis=1, keepdims=True) / rows
    # The sign must not depend on the order of the levels.
    return scores * np.where(scores**3 @ indicators.sum(axis=1, keepdims=True) < 0, -1, 1)
