"""The start of an experiment, and the moves that change its shared graph.

An intervention may act on its target in three ways. If it moves the level, the target's effects
follow by the shared slopes. If it moves the activity, they keep those slopes and may move by a
constant. If it holds the activity, they no longer follow the level at all, and may move likewise.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ...model.graphs import ACTIVITY, BLOCKED, LEVEL
from ...model.moments import Moments
from ...model.study import Study
from ...score.total import Score
from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..gate import Move, Search, State
from ..population import population_graph
from ..shared_graph import (
    as_state,
    in_every_condition,
    in_order,
    search_shared,
    shared_parents,
    with_conditions,
)
from ..undeclared import may_be_experiment, shifts_propagate


def started_as_experiment(study: Study) -> Search | None:
    """None unless an experiment was declared, or the data plainly show one."""
    declared = study.targets is not None
    if not study.options.share_structure or study.count < 2:
        return None
    moments = Moments.of(study)
    if not (declared or may_be_experiment(moments, study.rows, study.variables)):
        return None
    study.runtime.stage("shared mechanisms")
    stacked, score = population_graph(study, Score.first(study))[0], with_conditions(study, moments)
    assert score.conditions is not None
    on_levels = np.full((study.count, study.variables), LEVEL, dtype=np.int8)
    found = search_shared(study, score, on_levels, [(stacked.orders, stacked.parents)])
    shifts = score.conditions.shifts(on_levels, found.parents[0])
    if not (declared or shifts_propagate(moments, study.rows, shifts)):
        return None
    conditions = score.conditions.weighted_by_scatter(on_levels, found.parents[0])
    score = replace(score, conditions=conditions)
    # Slopes that scatter between conditions do so between rows too, and that imitates shapes.
    if conditions.weight_of_covariances == 1:
        score = score.with_shapes_of(in_every_condition(study, found))
    found = search_shared(study, score, on_levels, [(found.orders, found.parents)])
    return Search(as_state(study, score, on_levels, found))


def _has_targets(search: Search) -> bool:
    return search.score.conditions is not None and bool(search.score.conditions.targets.any())


def _with_activities(search: Search) -> Iterator[State]:
    """Let each intervention act on its target in another way, where that gains."""
    graphs, study, score = search.graphs, search.graphs.study, search.score
    assert score.conditions is not None
    gaussian, acts_on = replace(score, shapes=None), graphs.acts_on
    present = graphs.orders[:1], shared_parents(graphs)[None]
    best = search_shared(study, gaussian, acts_on, [present], keep_order=True)
    targets = np.argwhere(score.conditions.targets)
    for (condition, target), way in product(targets, (LEVEL, ACTIVITY, BLOCKED)):
        if acts_on[condition, target] == way:
            continue
        trial = acts_on.copy()
        trial[condition, target] = way
        # Whatever the intervention moves could be the target's effect, if the target came first.
        places = np.where(np.arange(study.variables) == target, -1, best.orders[0].argsort())
        starts = [(best.orders, best.parents), in_order(study, best, places)]
        found = search_shared(study, gaussian, trial, starts, keep_order=True)
        further = np.count_nonzero(trial) - np.count_nonzero(acts_on)
        gain = best.scores[0] - found.scores[0] - further * score.conditions.price_of_activity
        if gain > TUNING.least_gain:
            best, acts_on = found, trial
    if acts_on is not graphs.acts_on:
        found = search_shared(study, score, acts_on, [(best.orders, best.parents)])
        yield as_state(study, score, acts_on, found)


def _has_environment(search: Search) -> bool:
    return search.score.conditions is not None and search.graphs.study.aligned


def _in_the_environments_order(search: Search) -> Iterator[State]:
    """The search for the shared graph does not see the environment. That of individuals does."""
    study, acts_on = search.graphs.study, search.graphs.acts_on
    alone = search_acyclic(study, search.depth + 1)
    edges = alone.graphs.edges
    typical = np.abs(edges - edges.mean(axis=0)).sum(axis=(1, 2)).argmin()
    start = alone.graphs.orders[typical, None], alone.graphs.parents[typical, None]
    found = search_shared(study, search.score, acts_on, [start], keep_order=True)
    yield replace(as_state(study, search.score, acts_on, found), converged=alone.state.converged)


SET_ACTIVITIES = Move(
    "activity or level", _has_targets, _with_activities, rounds=TUNING.most_rounds
)
FOLLOW_THE_ENVIRONMENT = Move(
    "the environment's order", _has_environment, _in_the_environments_order
)
