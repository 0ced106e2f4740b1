"""The default method as a whole: a start, a list of moves under one gate, and the marks.

Three steps do not follow the score, which is taken after them. Loops are opened unless feedback was
asked for, loops that the knowledge requires are closed, and the links that only the shared series
show are kept.
"""

from __future__ import annotations

import numpy as np

from ..changes import list_changes
from ..curves import borrow_shapes, edge_shapes, level_effects
from ..evidence.marks import mark
from ..evidence.record import record_of
from ..model.graphs import LEVEL
from ..model.study import Study
from ..types import Solution
from .acyclic import search_acyclic
from .gate import Search
from .moves.curves import BEND_EDGES
from .moves.experiments import FOLLOW_THE_ENVIRONMENT, SET_ACTIVITIES, started_as_experiment
from .moves.heeding import HEED_THE_WITNESSES
from .moves.hidden_causes import ADD_HIDDEN_CAUSES
from .moves.loops import CLOSE_LOOPS, CLOSE_LOOPS_AGAIN, in_causal_order
from .moves.regimes import CHANGE_STRENGTHS
from .moves.remembering import REMEMBER
from .moves.required import add_edges_at_some_lag, with_required_loops
from .shared_graph import shared_parents
from .shared_links import keep_shared_links
from .strengths import standard_errors
from .sweeps import restate

MOVES = [
    SET_ACTIVITIES,
    FOLLOW_THE_ENVIRONMENT,
    REMEMBER,
    CHANGE_STRENGTHS,
    CLOSE_LOOPS,
    BEND_EDGES,
    ADD_HIDDEN_CAUSES,
    CLOSE_LOOPS_AGAIN,
    HEED_THE_WITNESSES,
]


def run_schedule(study: Study) -> Search:
    search = started_as_experiment(study) or search_acyclic(study)
    for move in MOVES:
        search.run(move)
    search.state = with_required_loops(search)
    return search


def solve(study: Study) -> Solution:
    search = run_schedule(study)
    best, acyclic, score = search.state, search.acyclic, search.score
    if best.graphs.cyclic:
        graphs = in_causal_order(best, acyclic.graphs, keep_loops=study.options.feedback)
    else:
        graphs = best.graphs.copy()
    add_edges_at_some_lag(graphs, score)
    errors, plain = standard_errors(graphs), study.columns.plain
    if curves := borrow_shapes(graphs):
        restate(graphs)
    shared = keep_shared_links(graphs, acyclic, errors)
    doubts, record = np.zeros(graphs.same_row.shape, dtype=np.int8), None
    if not study.resampled:
        study.runtime.stage("checking directions")
        rivals = [] if score.conditions else acyclic.rivals
        doubts = mark(graphs, best.graphs, acyclic.hearing, rivals, shared)
        record = record_of(graphs, doubts, acyclic.hearing, shared)
    environment, shifts = graphs.environment, None
    series, loadings, noise = (
        environment.in_model_units(study.common) if environment else [None] * 3
    )
    if score.conditions:
        shifts = score.conditions.shifts(graphs.acts_on, shared_parents(graphs))
    return Solution(
        study.options.method,
        graphs.strengths[:, :, :plain],
        errors[:, :, :plain],
        doubts,
        graphs.orders,
        study.rows,
        environment=series,
        loadings=loadings,
        noise=noise,
        score=score(graphs),
        converged=best.converged,
        skew=score.skew.sign * score.skew.trusted if score.skew else 0,
        stimulus=environment.stimulus if environment else None,
        hidden_loadings=graphs.strengths[:, :, graphs.study.columns.observed :],
        shifts=shifts,
        activities=graphs.acts_on != LEVEL if score.conditions else None,
        shapes=edge_shapes(graphs),
        curves=[*curves, *level_effects(graphs)],
        changes=list(list_changes(graphs)),
        record=record,
    )
