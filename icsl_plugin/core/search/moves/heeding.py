"""The move that turns the edges which the witnesses speak against.

Where the model fails, what the score says of a direction grows with the rows, whichever way it
points. So the witnesses set the order, and the score only chooses the parents within it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...dags import break_loops, causal_order
from ...model.graphs import Graphs
from ...tuning import TUNING
from ..gate import Move, Search, State
from ..levels import learn_levels
from ..strengths import solve_strengths
from ..sweeps import refit, sweep


def _applies(search: Search) -> bool:
    if search.graphs.cyclic or search.score.conditions:
        return False
    return search.state.hearing.may_overrule()


def _propose(search: Search) -> Iterator[State]:
    state = search.state
    trial = _as_the_witnesses_lean(state)
    turned = state.graphs.same_row & trial.same_row.swapaxes(1, 2)
    if not turned.any():
        return
    if state.score.overruled is not None:
        turned |= state.score.overruled & ~trial.same_row
    score = replace(state.score, overruled=turned)
    refit(trial, afresh=True)
    trial.levels = learn_levels(trial, score)
    sweep(trial, score, passes=0)
    solve_strengths(trial)
    yield State(trial, score, state.converged)


def _as_the_witnesses_lean(state: State) -> Graphs:
    """The same links and their orders. Where they would close a loop, the faintest gives way."""
    trial, claims, study = state.graphs.copy(), state.hearing.claims, state.graphs.study
    (who, effects, causes), leaning = claims.at, state.hearing.leaning()[claims.claim].round(4)
    precedes = study.constraints.precedes
    for i in np.unique(who[(leaning < 0) & claims.holds]):
        own, merit = (who == i) & claims.holds, np.zeros(precedes.shape)
        merit[effects[own], causes[own]] = leaning[own]
        edges, merit = trial.same_row[i], merit - merit.T
        wanted = (edges & (merit >= 0)) | (merit > 0) | precedes
        ordered = break_loops(wanted, np.where(precedes, np.inf, merit))
        trial.same_row[i] = ordered & (edges | edges.T) & study.usable[i, :, : study.variables]
        trial.orders[i] = causal_order(ordered, np.argsort(trial.orders[i]))
    return trial


HEED_THE_WITNESSES = Move(
    "heeding the witnesses", _applies, _propose, rounds=TUNING.hearings, adds_a_term=True
)
