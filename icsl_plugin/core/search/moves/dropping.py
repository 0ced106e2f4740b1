"""The move that drops, for all holders at once, edges that rest on an accident of the environment."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...tuning import TUNING
from ..gate import Move, Search, State
from ..levels import learn_levels
from ..strengths import standard_errors
from ..sweeps import refit
from .refining import settled


def _applies(search: Search) -> bool:
    return search.graphs.environment is not None


def _propose(search: Search) -> Iterator[State]:
    graphs, study = search.graphs, search.graphs.study
    holders = np.maximum(graphs.edges.sum(axis=0), 1)
    separately = np.einsum("i,ijk->jk", study.rows, np.abs(graphs.gains[:, :, :-1]) * graphs.edges)
    faint = (
        (2 * holders > study.count) & ~study.required & (separately < 2 * TUNING.faint * holders)
    )
    if not faint.any():
        return
    trial = graphs.copy()
    # These errors allow for what is not known of the environment, which the members' gains do not.
    errors = np.where(graphs.edges, standard_errors(trial), np.inf)
    together = ((trial.strengths / errors) ** 2).sum(axis=0)
    weak = faint & (together < 2 * TUNING.decisive * holders) & (1.5 * together < separately)
    if weak.any():
        trial.edges[:, weak] = False
        refit(trial, afresh=True)
        trial.levels = learn_levels(trial, search.score)
        yield settled(search, trial)


DROP_TOGETHER = Move("dropping shared edges", _applies, _propose)
