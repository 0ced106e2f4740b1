"""Edges whose strength changes within a recording, as groups of columns.

Each change has a column that is the cause up to that row and zero afterwards. So the slope on the
cause itself is the strength at the end, and the slope on a change is how much larger it was before.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .columns import CHANGING, Group
from .groups import with_groups
from .study import Study


def with_changes(study: Study, moments: Mapping[tuple[int, int], np.ndarray]) -> Study:
    """`moments` has, by (effect, cause), the (m, k) first rows of new regimes, padded with 0."""
    groups = {
        Group(cause, rows.shape[1], CHANGING, effect): rows
        for (effect, cause), rows in moments.items()
    }
    columns = {group: change_columns(study, group, rows)[0] for group, rows in groups.items()}
    return replace(with_groups(study, columns), moments=study.moments | groups)


def change_columns(
    study: Study, group: Group, moments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (k, N) standardised columns, and the (m, k) factors that gave them their spread of 1."""
    starts, lengths = study.borders[:-1], study.lengths
    row = np.arange(len(study.present)) - starts.repeat(lengths)
    columns = study.series[group.source] * (row < moments.T.repeat(lengths, axis=1))
    means = np.add.reduceat(columns, starts, axis=1) / study.used
    columns -= means.repeat(lengths, axis=1) * study.present
    variances = np.add.reduceat(columns**2, starts, axis=1) / study.used
    factors = np.where(variances > 1e-9, variances, np.inf) ** -0.5
    return columns * factors.repeat(lengths, axis=1), factors.T
