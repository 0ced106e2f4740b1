"""The way into the order search, for individuals, groups and experiments alike."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..model.study import Study
from ..score.cost import Cost
from ..score.price import FORBIDDEN, REQUIRED
from ..score.regression import fit_families
from .appraisals import Problem
from .orders import Effort, Families, Found, Tasks, search_orders

Start = tuple[np.ndarray, np.ndarray]  # k orders, and their (k, p, candidates) parents
UNTIL_SETTLED = 10  # passes; hardly any search needs more than four


def best_graphs(
    study: Study,
    cost: Cost,
    members: np.ndarray,
    prices: np.ndarray,
    starts: Sequence[Start],
    passes: int = UNTIL_SETTLED,
    sliding: bool = True,
) -> Found:
    """A graph for each line of `members`, which lists blocks of the cost, at its own `prices`."""
    count, size, candidates = prices.shape
    orders, parents = (np.array(each) for each in zip(*starts, strict=True))
    prices = with_required(study, prices)
    tasks, effort = (
        Tasks(members, prices, orders, parents),
        Effort(passes, sliding, study.runtime.stop),
    )
    found = Found(orders[0].copy(), parents[0].copy(), np.empty(count), np.empty(count, bool))
    space = Families.empty(size, candidates), orders[0, 0].copy(), np.empty(size)
    while True:
        problem = Problem.of(study, cost, members[0], prices[0])
        study.runtime.run(search_orders, problem, tasks, effort, *space, found)
        if not study.constraints.has_paths or not _price_broken_paths(study, cost, tasks, found):
            return found
        tasks = tasks._replace(orders=found.orders[None].copy(), parents=found.parents[None].copy())


def with_required(study: Study, prices: np.ndarray) -> np.ndarray:
    """A copy of (k, p, candidates) prices, in which the knowledge's edges cannot be dropped."""
    prices = prices.copy()
    prices[:, :, :-1][study.required & (prices[:, :, :-1] != FORBIDDEN)] = REQUIRED
    return prices


def _price_broken_paths(study: Study, cost: Cost, tasks: Tasks, found: Found) -> bool:
    """Restate the knowledge of paths that a graph breaks as knowledge of edges, if any does."""
    size, amended = study.variables, False
    gains = fit_families(cost.blocks, tasks.members[:, :1], np.arange(size), found.parents).gains
    for parents, prices, merit in zip(found.parents, tasks.prices, np.abs(gains), strict=True):
        edges, prices = parents[:, :size], prices[:, :size]
        kept = study.constraints.enforce(edges, merit[:, :size])
        if (surplus := edges & ~kept).any():
            prices[surplus], amended = FORBIDDEN, True
        elif (lacking := kept & ~edges & np.isfinite(prices)).any():
            prices[lacking], amended = REQUIRED, True
    return amended
