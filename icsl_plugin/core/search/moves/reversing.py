"""The move that turns an edge round for all its holders at once.

When a group has the same edge the wrong way round, each member is held there by the others:
through the group's graph, and through an environment estimated from their wrong residuals.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...dags import causal_order, descendants
from ...model.graphs import Graphs
from ...tuning import TUNING
from ..gate import Move, Search, State
from ..levels import learn_levels
from ..sweeps import refit
from .refining import settled


def _applies(search: Search) -> bool:
    return search.graphs.study.count > 1


def _propose(search: Search) -> Iterator[State]:
    """Turn each shared edge that its holders prefer turned."""
    state, reversals = search.state, search.state.reversals
    claims, allowed = reversals.claims, state.graphs.study.constraints.allowed
    shared = (claims.holders > 1) & allowed[claims.causes, claims.effects]
    by_entry = (reversals.losses(shared) + reversals.by_skew()).sum(axis=1)
    losses = claims.total(by_entry).round(4) * shared
    wanted = losses.argsort(kind="stable")[: (losses <= -1).sum()]
    if len(wanted) and (trial := _turned(state, wanted)):
        yield settled(search, trial)


def _turned(state: State, chosen: np.ndarray) -> Graphs | None:
    """Both ends get all the other parents of either, so the result needs a sweep to prune it."""
    study, size = state.graphs.study, state.graphs.study.variables
    trial, touched = state.graphs.copy(), np.zeros(state.graphs.orders.shape, dtype=bool)
    for k in chosen:
        cause, effect, holders, _ = state.reversals.claims[k]
        ends = [cause, effect]
        for i in holders[~touched[holders][:, ends].any(axis=1)]:
            edges = trial.edges[i].copy()
            edges[ends] = edges[ends].any(axis=0)
            edges[ends, cause], edges[cause, effect] = False, True
            edges &= study.usable[i]
            if not descendants(edges[:, :size] | study.constraints.precedes, cause)[cause]:
                touched[i, ends], trial.edges[i] = True, edges
    if not touched.any():
        return None
    for i, edges in enumerate(trial.same_row | study.constraints.precedes):
        trial.orders[i] = causal_order(edges, np.argsort(trial.orders[i]))
    refit(trial, afresh=True)
    trial.levels = learn_levels(trial, state.score)
    return trial


REVERSE_TOGETHER = Move("reversing shared edges", _applies, _propose, rounds=TUNING.most_rounds)
