"""The start and the moves of an experiment: one graph for conditions that share mechanisms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...dags import causal_order, rerooted
from ...model.blocks import Blocks
from ...model.graphs import Graphs, Levels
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
    on_levels = np.zeros((study.count, study.variables), dtype=bool)
    conditions = Conditions.of(study, moments)
    score = replace(score.assuming_no_noise(), conditions=conditions)
    found = _shared_graph(study, score, on_levels, [(stacked.orders, stacked.parents)])
    if not (
        declared
        or shifts_propagate(moments, study.rows, conditions.shifts(on_levels, found.parents[0]))
    ):
        return None
    score = replace(score, conditions=conditions.weighted_by_scatter(on_levels, found.parents[0]))
    score = score.with_shapes_of(_with_graph(study, found))
    found = _shared_graph(study, score, on_levels, [(found.orders, found.parents)])
    return Search(_as_state(study, score, on_levels, found))


def _shared_graph(
    study: Study, score: Score, activity: np.ndarray, starts: list[Start], passes: int | None = None
) -> Found:
    """The order search, over all conditions at once. By default it goes on until it rests."""
    assert score.conditions is not None
    sharing, everyone = score.conditions.sharing(activity), np.arange(study.count)[None]
    cost = Cost.of(
        study, Blocks.of(study, _ALL), score.shapes, together=study.count, sharing=sharing
    )
    prices = _prices(study, score)
    if passes is not None:
        return best_graphs(study, cost, everyone, prices, starts, passes)
    found = best_graphs(study, cost, everyone, prices, starts)
    # An intervention may call for a whole chain to turn, in steps that each gain nothing.
    for _ in range(study.variables):
        starts = list(_equivalent_starts(study, found))
        best = best_graphs(study, cost, everyone, prices, starts, passes=0) if starts else found
        if best.scores[0] > found.scores[0] - TUNING.least_gain:
            break
        found = best_graphs(study, cost, everyone, prices, [(best.orders, best.parents)])
    return found


def _prices(study: Study, score: Score) -> np.ndarray:
    prices = group_prices(study, _ALL, score.prior, strengths=1)
    prices[:, :, -1] = FORBIDDEN  # a shared mechanism is one of the variables alone
    return prices


def _equivalent_starts(study: Study, found: Found) -> Iterator[Start]:
    """For each variable that could be a root, a Markov equivalent graph in which it is one."""
    size, precedes = study.variables, study.constraints.precedes
    for order in rerooted(found.parents[0, :, :size], found.orders[0]):
        parents = found.parents.copy()
        parents[0, :, :size] |= found.parents[0, :, :size].T  # the order will pick the direction
        yield causal_order(precedes, np.argsort(order))[None], parents


def _with_graph(study: Study, found: Found) -> Graphs:
    graphs = Graphs.empty(study)
    graphs.orders[:], graphs.edges[:] = found.orders, found.parents[:, :, :-1] & study.usable
    refit(graphs, afresh=True)
    return graphs


def _as_state(study: Study, score: Score, activity: np.ndarray, found: Found) -> State:
    """Every condition has the shared graph, except where its mechanism has shifted."""
    assert score.conditions is not None
    graphs, (shared,) = _with_graph(study, found), found.parents
    graphs.activity = activity
    # The score counts each condition's own fit, so the group's charge is for the rest.
    own_fits = study.rows @ np.log(_without_environment(graphs).unexplained).sum(axis=1)
    misfit = score.conditions.costs(activity, np.arange(study.variables), shared).sum() - own_fits
    edges = shared[None, :, :-1]
    # A condition that cuts an edge is spared its strength.
    having = edges * score.prior.strength(study.rows.mean())
    charge = misfit + _prices(study, score)[0, shared].sum() - (having * graphs.edges).sum()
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
    study, shifts = graphs.study, score.conditions.shifts_that_count(graphs.activity, shared)
    # A shifted intercept alone leaves the parents as they are.
    free = np.delete(shifts, SHIFTS.index("intercept"), axis=2).any(axis=2)
    free |= score.conditions.targets | graphs.activity @ shared[:, : study.variables].T
    prices = score.prices(graphs, _ALL)
    fixed = np.where(graphs.edges, REQUIRED, FORBIDDEN)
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


def _other_accounts_of_targets(search: Search) -> Iterator[State]:
    """For one target at a time: its activity is set and not its level, or the other way round."""
    study, score = search.graphs.study, search.score
    assert score.conditions is not None
    for condition, target in np.argwhere(score.conditions.targets):
        activity, start = search.graphs.activity.copy(), _present_graph(search.graphs)
        shifts = score.conditions.shifts_that_count(activity, start[1][0])[condition]
        # Where the rest follows the target's level, there is nothing to explain.
        if activity[condition, target] or shifts[~score.conditions.targets[condition]].any():
            activity[condition, target] ^= True
            yield _as_state(study, score, activity, _shared_graph(study, score, activity, [start]))


def _has_environment(search: Search) -> bool:
    return search.score.conditions is not None and search.graphs.study.aligned


def _as_the_environment_says(search: Search) -> Iterator[State]:
    """The shared graph's own search does not see the environment. That of individuals does."""
    study, activity = search.graphs.study, search.graphs.activity
    alone = search_acyclic(study, search.depth + 1).graphs
    typical = np.abs(alone.edges - alone.edges.mean(axis=0)).sum(axis=(1, 2)).argmin()
    start = alone.orders[typical, None], alone.parents[typical, None]
    found = _shared_graph(study, search.score, activity, [start], passes=0)
    yield _as_state(study, search.score, activity, found._replace(rested=np.ones(1, bool)))


FOLLOW_THE_ENVIRONMENT = Move(
    "following the environment", _has_environment, _as_the_environment_says
)
SET_ACTIVITIES = Move(
    "activity or level", _has_targets, _other_accounts_of_targets, TUNING.decisive, 2
)
