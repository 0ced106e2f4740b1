"""The move that turns the edges which the witnesses speak against.

The score knows nothing of memory or of changing variances, and where the model fails, what it
knows of direction is overstated. The witnesses' word enters it as a price on a direction.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...model.columns import SAME_ROW
from ...score.objections import Objections
from ...tuning import TUNING
from ..gate import Move, Search, State
from .refining import settled
from .reversing import turned


def _applies(search: Search) -> bool:
    return not (search.graphs.cyclic or search.score.conditions) and search.graphs.same_row.any()


def _propose(search: Search) -> Iterator[State]:
    state = search.state
    leaning = state.hearing.leaning()
    if not (against := np.flatnonzero(leaning < 0)).size:
        return
    search.relearn(replace(state.score, objections=_objections(state, leaning)))
    clearest_first = against[leaning[against].round(4).argsort(kind="stable")]
    trial = turned(search.state, state.reversals.claims, clearest_first, apart=False)
    yield settled(search, trial or state.graphs.copy())


def _objections(state: State, leaning: np.ndarray) -> Objections:
    """A price on the direction of each claim that the witnesses lean away from.

    Against an edge that is there, it also makes up for what turning it would lose.
    """
    graphs, claims, (who, effects, causes) = (
        state.graphs,
        state.reversals.claims,
        state.reversals.claims.at,
    )
    against = leaning < 0
    losses = claims.total(state.reversals.losses(against).sum(axis=1))
    # Once it is turned, both ends may need the parents of either.
    apart = (graphs.edges[who, causes] ^ graphs.edges[who, effects]).sum(axis=1) - 1
    further_edges = apart * state.score.prior.price(graphs.study.rows[who], SAME_ROW)
    prices = ((np.abs(leaning) + against * np.maximum(losses, 0)) / claims.holders)[claims.claim]
    against = against[claims.claim]
    prices += further_edges * (against & ~state.hearing.case.model_holds[claims.claim])
    ends = np.where(against, [effects, causes], [causes, effects])
    return Objections(who, *ends, prices).where(claims.holds)


HEED_THE_WITNESSES = Move("heeding the witnesses", _applies, _propose, rounds=TUNING.hearings)
