"""The start and the moves of an experiment: one graph for conditions that share mechanisms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ...dags import causal_order, rerooted
from ...evidence.intervention import shown_within
from ...model.blocks import Blocks
from ...model.graphs import ACTIVITY, BLOCKED, LEVEL, Graphs, Levels
from ...model.moments import Moments
from ...model.study import Study
from ...score.conditions import Conditions
from ...score.cost import Cost
from ...score.price import FORBIDDEN, REQUIRED, group_prices
from ...score.total import Score
from ...tuning import TUNING
from ...types import SHIFTS
from ..acyclic import search_acyclic
from ..best_graphs import Start, best_graphs
from ..gate import Move, Search, State
from ..orders import Found
from ..population import population_graph
from ..sweeps import refit
from ..undeclared import may_be_experiment, shifts_propagate

_ALL = np.s_[:]


def started_as_experiment(study: Study) -> Search | None:
    """None unless an experiment was declared, or the data plainly show one."""
    declared = study.targets is not None
    if not study.options.share_structure or study.count < (2 if declared else 3):
        return None
    moments = Moments.of(study)
    if not (declared or may_be_experiment(moments, study.rows, study.variables)):
        return None
    study.runtime.stage("shared mechanisms")
    score = Score.first(study)
    stacked = population_graph(study, score)[0]
    on_levels = np.full((study.count, study.variables), LEVEL, dtype=np.int8)
    conditions = Conditions.of(study, moments)
    score = replace(score.assuming_no_noise(), conditions=conditions)
    found = _shared_graph(study, score, on_levels, [(stacked.orders, stacked.parents)])
    if not (
        declared
        or shifts_propagate(moments, study.rows, conditions.shifts(on_levels, found.parents[0]))
    ):
        return None
    conditions = conditions.weighted_by_scatter(on_levels, found.parents[0])
    score = replace(score, conditions=conditions)
    # Slopes that scatter between conditions do so between rows too, and that imitates shapes.
    if conditions.weight_of_covariances == 1:
        score = score.with_shapes_of(_with_graph(study, found))
    found = _shared_graph(study, score, on_levels, [(found.orders, found.parents)])
    return Search(_as_state(study, score, on_levels, found))


def _shared_graph(
    study: Study, score: Score, acts_on: np.ndarray, starts: list[Start], passes: int | None = None
) -> Found:
    """The order search, over all conditions at once. By default it goes on until it rests."""
    assert score.conditions is not None
    sharing, everyone = score.conditions.sharing(acts_on), np.arange(study.count)[None]
    cost = Cost.of(
        study, Blocks.of(study, _ALL), score.shapes, together=study.count, sharing=sharing
    )
    prices = _prices(study, score)
    if passes is not None:
        return best_graphs(study, cost, everyone, prices, starts, passes)
    found = best_graphs(study, cost, everyone, prices, starts)
    # An intervention may call for a whole chain to turn, in steps that each gain nothing.
    for _ in range(study.variables):
        orders = rerooted(found.parents[0, :, : study.variables], found.orders[0])
        starts = [_in_order(study, found, order.argsort()) for order in orders]
        best = best_graphs(study, cost, everyone, prices, starts, passes=0) if starts else found
        if best.scores[0] > found.scores[0] - TUNING.least_gain:
            break
        found = best_graphs(study, cost, everyone, prices, [(best.orders, best.parents)])
    return found


def _prices(study: Study, score: Score) -> np.ndarray:
    prices = group_prices(study, _ALL, score.prior, strengths=1)
    prices[:, :, -1] = FORBIDDEN  # a shared mechanism is one of the variables alone
    return prices


def _in_order(study: Study, found: Found, places: np.ndarray) -> Start:
    """The same pairs, directed by other places in the order as far as the knowledge allows."""
    parents, size = found.parents.copy(), study.variables
    parents[0, :, :size] |= found.parents[0, :, :size].T
    return causal_order(study.constraints.precedes, places)[None], parents


def _with_graph(study: Study, found: Found) -> Graphs:
    graphs = Graphs.empty(study)
    graphs.orders[:], graphs.edges[:] = found.orders, found.parents[:, :, :-1] & study.usable
    refit(graphs, afresh=True)
    return graphs


def _as_state(study: Study, score: Score, acts_on: np.ndarray, found: Found) -> State:
    """Every condition has the shared graph, except where its mechanism has shifted."""
    assert score.conditions is not None
    graphs, (shared,) = _with_graph(study, found), found.parents
    graphs.acts_on = acts_on
    # The score counts each condition's own fit, so the group's charge is for the rest.
    own_fits = study.rows @ np.log(_without_environment(graphs).unexplained).sum(axis=1)
    misfit = score.conditions.costs(acts_on, np.arange(study.variables), shared).sum() - own_fits
    edges = shared[None, :, :-1]
    # A condition that cuts an edge is spared its strength.
    having = edges * score.prior.strength(study.rows.mean())
    charge = misfit + _prices(study, score)[0, shared].sum() - (having * graphs.edges).sum()
    charge += np.count_nonzero(acts_on) * score.conditions.price_of_activity
    rates = score.prior.rates[None] * np.exp(-TUNING.surcharge / 2)
    graphs.levels = Levels(np.zeros(study.count, int), edges, having, 0 * having, rates, charge)
    _free_shifted_mechanisms(graphs, score, shared)
    return State(graphs, score, bool(found.rested[0]))


def _without_environment(graphs: Graphs) -> Graphs:
    if graphs.environment is not None:
        graphs = replace(graphs.copy(), environment=None)
        refit(graphs)
    return graphs


def _free_shifted_mechanisms(graphs: Graphs, score: Score, shared: np.ndarray) -> None:
    """They choose their own parents, within the shared order."""
    assert score.conditions is not None
    study, shifts = graphs.study, score.conditions.shifts_that_count(graphs.acts_on, shared)
    # A shifted intercept alone leaves the parents as they are.
    free = np.delete(shifts, SHIFTS.index("intercept"), axis=2).any(axis=2)
    free |= score.conditions.expected_shifts(graphs.acts_on, shared)
    prices = score.prices(graphs, _ALL)
    # An edge that a few conditions have paid for is theirs alone, unless an activity is behind it.
    of_a_few = (
        graphs.edges
        & ~shown_within(graphs)
        & ~(graphs.acts_on != LEVEL).any(axis=0)[np.arange(study.width) % study.variables]
    )
    fixed = np.where(of_a_few, prices[:, :, :-1], np.where(graphs.edges, REQUIRED, FORBIDDEN))
    prices[:, :, :-1] = np.where(free[:, :, None], prices[:, :, :-1], fixed)
    cost, each_alone = Cost.of(study, graphs.blocks(_ALL)[0]), np.arange(study.count)[:, None]
    starts = [(graphs.orders, graphs.parents)]
    graphs.parents = best_graphs(study, cost, each_alone, prices, starts, passes=0).parents
    refit(graphs)


def _present_graph(graphs: Graphs) -> Start:
    assert graphs.levels is not None
    return graphs.orders[:1], np.pad(graphs.levels.edges, ((0, 0), (0, 0), (0, 1)))


def _has_targets(search: Search) -> bool:
    return search.score.conditions is not None and bool(search.score.conditions.targets.any())


def _with_activities(search: Search) -> Iterator[State]:
    """Let each target's activity be set in place of its level, or the reverse, where that gains."""
    study, score, acts_on = search.graphs.study, search.score, search.graphs.acts_on
    assert score.conditions is not None
    gaussian, start = replace(score, shapes=None), _present_graph(search.graphs)
    best = _shared_graph(study, gaussian, acts_on, [start], passes=0)
    targets = np.argwhere(score.conditions.targets)
    for (condition, target), way in product(targets, (LEVEL, ACTIVITY, BLOCKED)):
        if acts_on[condition, target] == way:
            continue
        trial, starts = acts_on.copy(), [(best.orders, best.parents)]
        trial[condition, target] = way
        # Whatever the intervention moves could be the target's effect, if the target came first.
        places = np.where(np.arange(study.variables) == target, -1, best.orders[0].argsort())
        starts.append(_in_order(study, best, places))
        found = _shared_graph(study, gaussian, trial, starts, passes=0)
        extra = (
            np.count_nonzero(trial) - np.count_nonzero(acts_on)
        ) * score.conditions.price_of_activity
        if found.scores[0] + extra < best.scores[0]:
            best, acts_on = found, trial
    if acts_on is not search.graphs.acts_on:
        found = _shared_graph(study, score, acts_on, [(best.orders, best.parents)])
        yield _as_state(study, score, acts_on, found)


def _has_environment(search: Search) -> bool:
    return search.score.conditions is not None and search.graphs.study.aligned


def _as_the_environment_says(search: Search) -> Iterator[State]:
    """The shared graph's own search does not see the environment. That of individuals does."""
    study, acts_on = search.graphs.study, search.graphs.acts_on
    alone = search_acyclic(study, search.depth + 1).graphs
    typical = np.abs(alone.edges - alone.edges.mean(axis=0)).sum(axis=(1, 2)).argmin()
    start = alone.orders[typical, None], alone.parents[typical, None]
    found = _shared_graph(study, search.score, acts_on, [start], passes=0)
    yield _as_state(study, search.score, acts_on, found._replace(rested=np.ones(1, bool)))


FOLLOW_THE_ENVIRONMENT = Move(
    "following the environment", _has_environment, _as_the_environment_says
)
SET_ACTIVITIES = Move(
    "activity or level", _has_targets, _with_activities, rounds=TUNING.most_rounds
)
