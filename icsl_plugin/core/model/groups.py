"""Adding groups of columns to a study, and to the graphs that were found on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .columns import Group
from .graphs import Graphs
from .study import Study

_RIDGE = 1e-10  # as in a design


def with_groups(study: Study, further: Mapping[Group, np.ndarray]) -> Study:
    """Each group comes with its (size, N) columns: standardised by block, or zero there."""
    at, new = study.columns.observed, np.vstack(list(further.values()))
    columns = replace(study.columns, groups=(*study.columns.groups, *further))
    series = np.vstack([study.series[:at], new, study.series[at:]])
    added = slice(at, at + len(new))
    grams = _with_room(_with_room(study.grams, at, len(new), axis=1), at, len(new), axis=2)
    for i, gram in enumerate(grams):
        own = series[:, study.block(i)]
        gram[added] = own[added] @ own.T / study.used[i]
        gram[:, added] = gram[added].T
        gram[added, added] += _RIDGE * np.eye(len(new))
    return replace(study, series=series, grams=grams, columns=columns)


def widened(graphs: Graphs, study: Study) -> Graphs:
    """A copy of the graphs, on their own study with more groups. Nobody has taken those yet."""
    at, count = graphs.study.columns.observed, study.width - graphs.study.width
    wider = replace(graphs.copy(), study=study)
    for name in ("parents", "coefficients", "gains"):
        setattr(wider, name, _with_room(getattr(graphs, name), at, count, axis=2))
    if levels := graphs.levels:
        edges, usual, prices = (_with_room(each, at, count, axis=2) for each in levels[1:4])
        wider.levels = levels._replace(edges=edges, usual=usual, prices=prices)
    return wider


def orthonormal(study: Study, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(k, N) columns, each centred and made orthonormal to those before it within every block.

    One that adds nothing there is zero. Also returns the (m, k, k) weights that give the new
    columns from the centred `raw` ones.
    """
    starts, count = study.borders[:-1], len(raw)

    def means(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, axis=-1) / study.used

    columns = raw * study.present
    columns -= means(columns).repeat(study.lengths, axis=1) * study.present
    weights = np.tile(np.eye(count), (study.count, 1, 1))
    for k in range(count):
        before = means(columns[k] ** 2)
        for earlier in range(k):
            overlap = means(columns[k] * columns[earlier])
            columns[k] -= overlap.repeat(study.lengths) * columns[earlier]
            weights[:, k] -= overlap[:, None] * weights[:, earlier]
        left = means(columns[k] ** 2)
        scale = np.where(left > 1e-9 * before + 1e-20, left, np.inf) ** -0.5
        columns[k] *= scale.repeat(study.lengths)
        weights[:, k] *= scale[:, None]
    return columns, weights


def _with_room(values: np.ndarray, at: int, count: int, axis: int) -> np.ndarray:
    return np.ascontiguousarray(np.insert(values, [at] * count, 0, axis=axis))
