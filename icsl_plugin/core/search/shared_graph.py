"""One graph for conditions that share their mechanisms, and each condition's graph from it.

A condition whose mechanism has shifted chooses its own parents, within the shared order. An edge
that the median condition does not show stays only in the conditions that do. A column that a
condition lacks is filled in from its relations in the others, since it would otherwise be a hidden
cause there; that condition then helps to find pairs, but not to orient them.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..dags import causal_order, rerooted
from ..evidence.witnesses.intervention import shown_within
from ..model.blocks import Blocks
from ..model.graphs import LEVEL, Graphs, Levels
from ..model.moments import Moments
from ..model.study import Study
from ..score.conditions import Conditions
from ..score.cost import Cost
from ..score.price import FORBIDDEN, REQUIRED, group_prices
from ..score.regression import fit_families
from ..score.total import Score
from ..tuning import TUNING
from ..types import SHIFTS
from .best_graphs import UNTIL_SETTLED, Start, best_graphs
from .gate import State
from .orders import Found
from .sweeps import refit

_ALL = np.s_[:]


def with_conditions(study: Study, moments: Moments) -> Score:
    """The first score of an experiment. Noisy measurements are left to the marks."""
    return replace(Score.first(study).assuming_no_noise(), conditions=Conditions.of(study, moments))


def shared_prices(study: Study, score: Score) -> np.ndarray:
    """(1, p, candidates) A shared mechanism is one of the variables alone."""
    prices = group_prices(study, _ALL, score.prior, strengths=1)
    prices[:, :, study.columns.plain :] = FORBIDDEN
    return prices


def shared_parents(graphs: Graphs) -> np.ndarray:
    """(p, candidates) those of the shared graph."""
    assert graphs.levels is not None
    return np.pad(graphs.levels.edges[0], ((0, 0), (0, 1)))


def search_shared(
    study: Study, score: Score, acts_on: np.ndarray, starts: list[Start], keep_order: bool = False
) -> Found:
    """The order search, with all the conditions as its blocks."""
    assert score.conditions is not None
    sharing, everyone = score.conditions.sharing(acts_on), np.arange(study.count)[None]
    blocks, prices = Blocks.of(study, _ALL), shared_prices(study, score)
    cost = Cost.of(study, blocks, score.shapes, together=study.count, sharing=sharing)

    def search(starts: list[Start], passes: int) -> Found:
        return best_graphs(study, cost, everyone, prices, starts, passes)

    found = search(starts, 0 if keep_order else UNTIL_SETTLED)
    # An intervention may call for a whole chain to turn, in steps that each gain nothing.
    for _ in range(0 if keep_order else study.variables):
        orders = rerooted(found.parents[0, :, : study.variables], found.orders[0])
        equivalents = [in_order(study, found, order.argsort()) for order in orders]
        best = search(equivalents, 0) if equivalents else found
        if best.scores[0] > found.scores[0] - TUNING.least_gain:
            break
        found = search([(best.orders, best.parents)], UNTIL_SETTLED)
    return found


def in_order(study: Study, found: Found, places: np.ndarray) -> Start:
    """The same pairs, directed by other places in the order as far as the knowledge allows."""
    parents, size = found.parents.copy(), study.variables
    parents[0, :, :size] |= found.parents[0, :, :size].T
    return causal_order(study.constraints.precedes, places)[None], parents


def in_every_condition(study: Study, found: Found) -> Graphs:
    graphs = Graphs.empty(study)
    graphs.orders[:], graphs.edges[:] = found.orders, found.parents[:, :, :-1] & study.usable
    refit(graphs, afresh=True)
    return graphs


def as_state(study: Study, score: Score, acts_on: np.ndarray, found: Found) -> State:
    """Every condition has the shared graph, except where its mechanism has shifted."""
    graphs = in_every_condition(study, found)
    graphs.acts_on = acts_on
    graphs.levels = _as_levels(graphs, score, found.parents[0])
    _free_shifted_mechanisms(graphs, score)
    return State(graphs, score, bool(found.rested[0]))


def _as_levels(graphs: Graphs, score: Score, shared: np.ndarray) -> Levels:
    """The score counts each condition's own fit, and the group's charge is what sharing adds."""
    study, conditions, variables = graphs.study, score.conditions, np.arange(len(shared))
    assert conditions is not None
    own_parents = graphs.parents & shared
    own = fit_families(
        Blocks.of(study, _ALL), np.arange(study.count)[:, None], variables, own_parents
    )
    own_fits = study.rows @ np.log(own.unexplained).sum(axis=1)
    charge = conditions.costs(graphs.acts_on, variables, shared).sum() - own_fits
    charge += shared_prices(study, score)[0, shared].sum()
    charge += np.count_nonzero(graphs.acts_on) * conditions.price_of_activity
    # A condition that cuts an edge is spared its strength.
    edges = shared[None, :, :-1]
    prices = edges.repeat(study.count, axis=0) * score.prior.strength(study.rows.mean())
    charge -= (prices * graphs.edges).sum()
    rates = score.prior.rates[None] * np.exp(-TUNING.surcharge / 2)
    return Levels(np.zeros(study.count, int), edges, edges, prices, rates, charge)


def _free_shifted_mechanisms(graphs: Graphs, score: Score) -> None:
    """They choose their own parents, within the shared order."""
    study, conditions, shared = graphs.study, score.conditions, shared_parents(graphs)
    assert conditions is not None
    # A shifted intercept alone leaves the parents as they are.
    shifts = conditions.shifts_that_count(graphs.acts_on, shared)
    shifted = np.delete(shifts, SHIFTS.index("intercept"), axis=2).any(axis=2)
    shifted |= conditions.expected_shifts(graphs.acts_on, shared)
    # An edge that only a few conditions show is theirs alone, unless an activity is behind it.
    is_active = (graphs.acts_on != LEVEL).any(axis=0)[np.arange(study.width) % study.variables]
    of_a_few = graphs.edges & ~shown_within(graphs) & ~is_active
    prices, fixed = score.prices(graphs, _ALL), np.where(graphs.edges, REQUIRED, FORBIDDEN)
    prices[:, :, :-1] = np.where(shifted[:, :, None] | of_a_few, prices[:, :, :-1], fixed)
    cost, each_alone = Cost.of(study, graphs.blocks(_ALL)[0]), np.arange(study.count)[:, None]
    starts = [(graphs.orders, graphs.parents)]
    graphs.parents = best_graphs(study, cost, each_alone, prices, starts, passes=0).parents
    refit(graphs)
