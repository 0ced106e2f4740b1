"""The changes of strength that the graphs hold, as a list."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .model.changes import change_columns
from .model.columns import CHANGING
from .model.graphs import Graphs
from .types import Change


def list_changes(graphs: Graphs) -> Iterator[Change]:
    study = graphs.study
    for group, own in study.columns.placed(CHANGING):
        assert group.effect is not None
        moments = study.moments[group]
        drops = graphs.coefficients[:, group.effect, own] * change_columns(study, group, moments)[1]
        last = graphs.coefficients[:, group.effect, group.source, None]
        before = last + drops[:, ::-1].cumsum(axis=1)[:, ::-1]
        for i, k in np.argwhere(graphs.edges[:, group.effect, own[0], None] & (moments > 0)):
            strengths = before[i, k], before[i, k] - drops[i, k]
            yield Change(i, group.effect, group.source, moments[i, k], *strengths)
