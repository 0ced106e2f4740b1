"""Required edges that no price can put into an order's graph. These steps pass no gate."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...dags import causal_order
from ...model.constraints import ANY_LAG
from ...model.graphs import Graphs
from ...score.total import Score
from ...tuning import TUNING
from ..cyclic import KEEP, PRUNE, cyclic_sweep, make_stable
from ..gate import Search, State
from ..levels import learn_levels
from ..sweeps import refit
from .loops import if_looped, without_order


def with_required_loops(search: Search) -> State:
    """The best state found that has the loops, whether or not they lower the score."""
    if not search.graphs.study.constraints.required_loops.any():
        return search.state
    return min(
        filter(_has_required_edges, _states_with_loops(search)), key=lambda state: state.value
    )


def _has_required_edges(state: State) -> bool:
    study = state.graphs.study
    return not (study.required & study.usable & ~state.graphs.edges).any()


def _states_with_loops(search: Search) -> Iterator[State]:
    yield search.state
    # The acyclic graphs left room for the loops, so closing them opens no forbidden path.
    closed = _closed(search.acyclic, keep_chords=True)
    yield closed
    yield from if_looped(closed.graphs.copy(), closed, PRUNE)
    # Chords that stood in for the missing edge of a long loop can keep that edge near zero.
    bare = _closed(search.acyclic, keep_chords=False)
    yield from if_looped(bare.graphs.copy(), bare, PRUNE)
    yield from without_order(bare.graphs, bare)


def _closed(acyclic: State, keep_chords: bool) -> State:
    """With the required loops. A chord is any other edge between two variables of one loop."""
    trial, score = acyclic.graphs.copy(), acyclic.score
    study, size = trial.study, trial.study.variables
    if not keep_chords:
        within = study.constraints.reach & study.constraints.reach.T
        trial.same_row[:, within], trial.coefficients[:, :, :size][:, within] = False, 0.0
    loops = study.constraints.required_loops & study.usable[:, :, :size]
    trial.same_row[loops], trial.cyclic = True, True
    # Where the data cannot divide a correlation between two directions, neither starts with it all.
    trial.coefficients[:, :, :size][loops] = study.grams[:, :size, :size][loops] / 2
    for slopes in trial.coefficients[:, :, :size]:
        make_stable(slopes)
    trial.attach_environment()
    for _ in range(TUNING.loop_rounds):
        cyclic_sweep(trial, score, KEEP)
    trial.levels = learn_levels(trial, score)
    return State(trial, score, acyclic.converged)


def add_edges_at_some_lag(graphs: Graphs, score: Score) -> None:
    """Whoever lacks an edge that is required at any lag gets it where it explains the most."""
    study, plain = graphs.study, graphs.study.columns.plain
    constraints, edges = study.constraints, graphs.edges[:, :, :plain]
    if not constraints.required_at(ANY_LAG).any():
        return
    merits = np.where(study.usable[:, :, :plain], np.abs(graphs.gains[:, :, :plain]), -np.inf)
    completed = np.array(list(map(constraints.at_some_lag, edges, merits)))
    changed = np.flatnonzero((completed != edges).any(axis=(1, 2)))
    edges[:] = completed
    if len(changed) and graphs.cyclic:
        cyclic_sweep(graphs, score, KEEP, members=changed)
    elif len(changed):
        for i in changed:
            places = np.argsort(graphs.orders[i])
            graphs.orders[i] = causal_order(graphs.same_row[i] | constraints.precedes, places)
        refit(graphs)
