"""The move in which subgroups search together, for when one individual's rows show too little.

Like k-means, it alternates between finding each group's graph from all its members' rows, and
moving each individual to the graph that suits it best.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...model.blocks import Blocks
from ...model.graphs import Graphs
from ...score.cost import Cost, crowding
from ...score.price import group_prices
from ...score.regression import fit_families
from ...score.total import Score
from ...tuning import TUNING
from ..best_graphs import best_graphs
from ..clusters import agreement, likeness, ward_clusters
from ..gate import Move, Search, State
from ..levels import learn_levels
from ..orders import Found
from ..population import are_alike
from ..strengths import solve_strengths
from ..sweeps import refit
from .refining import settled


def _applies(search: Search) -> bool:
    """Not where the population's graph has served, or each individual's own rows are enough."""
    graphs, study, levels = search.graphs, search.graphs.study, search.graphs.levels
    if study.count < 4 or not (
        study.options.share_structure and study.has_rows_to_spare and levels
    ):
        return False
    edges, total = graphs.edges, graphs.edges.sum()
    served = 3 * (edges & ~levels.usual[0]).sum() < total
    # Among many variables, subgroups show in the graphs so far if there are any.
    undivided = study.is_wide and 2 * np.count_nonzero(levels.groups) < study.count
    if (served or undivided) and are_alike(study):
        return False
    if graphs.typical_evidence(edges) < 4 * TUNING.faint:
        return True
    # With no environment to set the order, even clear rows leave members of a group astray.
    return graphs.environment is None and 2 * (edges & levels.usual[levels.groups]).sum() > total


def _propose(search: Search) -> Iterator[State]:
    study, trial, labels = search.graphs.study, search.graphs.copy(), _first_groups(search.graphs)
    known: list[list[int]] = []
    for _ in range(TUNING.most_rounds):
        before, blocks = trial.edges.copy(), trial.blocks(np.s_[:])[0]
        groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
        found = study.runtime.map(partial(_group_graph, trial, search.score, blocks, known), groups)
        orders = np.concatenate([each.orders for each in found])
        parents = np.concatenate([each.parents for each in found])
        labels = _costs_as_member(trial, search.score, blocks, parents).round(4).argmin(axis=1)
        trial.orders[:], trial.parents[:] = orders[labels], parents[labels]
        trial.edges[:] &= study.usable
        refit(trial)
        solve_strengths(trial)  # or the environment would keep the errors that a group shares
        if agreement(trial.edges, before) >= TUNING.at_rest:
            break
        alike = (likeness(parents[:, :, :-1]) > TUNING.likeness) | np.eye(len(groups), dtype=bool)
        labels, known = alike.argmax(axis=1)[labels], groups
    score = search.score.with_prior_of(trial)
    trial.levels = learn_levels(trial, score)
    yield settled(search, trial, score)


def _first_groups(graphs: Graphs) -> np.ndarray:
    """Too many groups rather than too few, since alike ones merge and mixed ones do not split."""
    study, size = graphs.study, graphs.study.variables
    linked = graphs.edges.astype(float)
    linked[:, :, :size] += graphs.same_row.swapaxes(1, 2)
    features = (np.abs(study.grams[:, :size]) + linked / 2).reshape(study.count, -1)
    return ward_clusters(features, min(study.count // 2 + 1, TUNING.most_groups))


def _group_graph(
    graphs: Graphs, score: Score, blocks: Blocks, known: list[list[int]], group: list[int]
) -> Found:
    """One graph for these blocks, each with strengths of its own.

    A new group first takes in surplus parents. One that is `known` goes on from its graph.
    """
    study, members = graphs.study, np.array(group[:: -(-len(group) // TUNING.most_members)])
    cost = Cost.of(study, blocks, remembering=score.remembering, together=len(members))
    prices = group_prices(study, members, score.prior, len(members))
    starts = [(graphs.orders[i, None], graphs.parents[i, None]) for i in members[:2]]
    if group not in known:
        loose = best_graphs(study, cost, members[None], TUNING.lenient * prices, starts, passes=1)
        starts = [(loose.orders, loose.parents)]
    return best_graphs(study, cost, members[None], prices, starts)


def _costs_as_member(
    graphs: Graphs, score: Score, blocks: Blocks, parents: np.ndarray
) -> np.ndarray:
    """(m, k) everyone's cost with exactly each of these k graphs, and strengths of their own."""
    study, costs = graphs.study, []
    everyone, effects = np.arange(study.count)[:, None], np.arange(study.variables)
    rows = study.rows[:, None]
    by_rank = crowding(rows, np.arange(1, study.width + 2)) + score.prior.strength(rows)
    by_size = np.hstack([np.zeros_like(rows), by_rank.cumsum(axis=1)])
    for graph in parents:
        own = np.tile(graph, (study.count, 1, 1))
        own[:, :, :-1] &= study.usable
        fitted = fit_families(blocks, everyone, effects, own)
        slopes = np.minimum(
            (own[:, :, :-1] * study.columns.numbers).sum(axis=2) + own[:, :, -1], study.width + 1
        )
        costs.append(
            (rows * (np.log(fitted.unexplained) + fitted.further) + by_size[everyone, slopes]).sum(
                axis=1
            )
        )
    return np.array(costs).T


POOL_SUBGROUPS = Move("pooling subgroups", _applies, _propose, rounds=TUNING.most_rounds)
