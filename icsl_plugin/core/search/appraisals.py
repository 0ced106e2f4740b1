"""Kernels that appraise one set of parents: its cost, and what every single step would gain.

Each block has slopes of its own here, so one regression shows all of that. An appraisal does not
depend on the order, and a search meets most families many times, so it is remembered.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..compiled import inlined, inner, merged
from ..model.study import Study
from ..score.cost import SLOTS_PER_CANDIDATE, Cost, compiled_crowding, family_key, gaussian_cost
from ..score.price import REQUIRED
from ..score.regression import gain_of_candidate, gain_of_parent, regress

TIE = 1e-7  # gains closer than this are equal, so that rounding decides nothing
NONE: Any = np.int64(-1)  # a literal would make numba compile its callees twice

_APPRAISAL = np.dtype(
    [
        ("key", np.uint64),
        ("weakest", np.int64),  # the parent that falls furthest short of its price; if none does:
        ("cost", float),  # the Gaussian cost and the prices
        ("promising", np.int32),  # how many candidates are ranked
        ("paying", np.int32),  # and how many of the first gain more than their price
    ]
)


class Problem(NamedTuple):
    """To find one graph for some blocks."""

    members: np.ndarray  # the blocks
    prices: np.ndarray  # (p, candidates) of each edge
    cost: Cost
    precedes: np.ndarray  # (p, p) bool, [later, earlier]
    sources: np.ndarray  # (candidates,) as in `Columns`
    has_groups: bool  # of columns
    gains: np.ndarray  # (candidates,) space for what each would gain
    appraisals: np.ndarray  # (slots,)
    rankings: np.ndarray  # (slots, candidates) each one's promising candidates, the best first

    @classmethod
    def of(cls, study: Study, cost: Cost, members: np.ndarray, prices: np.ndarray) -> Problem:
        """The prices must not change while it is in use."""
        candidates = study.width + 1
        known = study.constraints.precedes, study.columns.sources, bool(study.columns.groups)
        appraisals = np.zeros(SLOTS_PER_CANDIDATE * candidates, _APPRAISAL)
        rankings = np.empty((len(appraisals), candidates), np.int16)
        return cls(members, prices, cost, *known, np.empty(candidates), appraisals, rankings)


@merged
def posed_for(problem: Problem, members: np.ndarray, prices: np.ndarray) -> Problem:
    """The same problem for other blocks, at their own prices."""
    return Problem(
        members,
        prices,
        problem.cost,
        problem.precedes,
        problem.sources,
        problem.has_groups,
        problem.gains,
        problem.appraisals,
        problem.rankings,
    )


@merged
def appraise(problem: Problem, effect: int, parents: np.ndarray, dropping: bool) -> int:
    """The slot that holds this family's appraisal. Unless `dropping`, no parent is the weakest."""
    cost, members = problem.cost, problem.members
    key = family_key(members, effect, parents)
    slot: Any = np.int64(key % np.uint64(len(problem.appraisals)))
    found = problem.appraisals[slot]
    if found.key != key:
        size = regress(cost.blocks, members, cost.fit, effect, parents)
        found.key, found.promising = key, 0
        found.weakest = _weakest_parent(problem, effect, size) if dropping else NONE
        if found.weakest == NONE:
            found.cost = gaussian_cost(cost, members, effect, size)
            found.cost += paid(problem.prices[effect], parents)
            _rank_candidates(problem, effect, parents, size, slot)
    return slot


@inner
def paid(prices: np.ndarray, parents: np.ndarray) -> float:
    total = 0.0
    for c in range(len(parents)):
        total += prices[c] if parents[c] & (prices[c] != REQUIRED) else 0.0
    return total


@inlined
def companions(problem: Problem, candidate: int) -> int:
    spans = problem.cost.blocks.companions
    return spans[candidate, 1] - spans[candidate, 0]


@inner
def write_gains(problem: Problem, effect: int) -> None:
    """For the regression that `cost.fit` holds: the most that each candidate can lower the cost."""
    fit, gains, members = problem.cost.fit, problem.gains, problem.members
    for c in range(len(gains)):
        gains[c] = 0.0
    for b in range(len(members)):
        variance, covariance = fit.variance[b], fit.covariance[b]
        rows, left = problem.cost.blocks.rows[members[b]], variance[effect]
        for c in range(len(gains)):
            gains[c] += rows * gain_of_candidate(variance[c], covariance[c], left)


@inlined
def _crowding(problem: Problem, k: int) -> float:
    total = 0.0
    for block in problem.members:
        total += compiled_crowding(problem.cost.blocks.rows[block], k)
    return total


@merged
def _weakest_parent(problem: Problem, effect: int, size: int) -> int:
    """The single column that falls furthest short of its price, if any does."""
    fit, rows, members = problem.cost.fit, problem.cost.blocks.rows, problem.members
    weakest, shortfall, crowding = NONE, TIE, _crowding(problem, size)
    for k in range(size):
        parent = fit.chosen[k]
        price, alone = problem.prices[effect, parent] + crowding, problem.sources[parent] == parent
        for other in fit.chosen[: size * problem.has_groups]:
            alone &= problem.sources[other] != parent or other == parent
        for b in range(len(members) * alone):
            price -= rows[members[b]] * np.log1p(gain_of_parent(fit, b, effect, k))
        if alone and price > shortfall + TIE:
            weakest, shortfall = parent, price
    return weakest


@merged
def _rank_candidates(
    problem: Problem, effect: int, parents: np.ndarray, size: int, slot: int
) -> None:
    """List the single columns that are promising, by what they gain beyond their price."""
    fit, rows, members = problem.cost.fit, problem.cost.blocks.rows, problem.members
    prices, gains, ranking = problem.prices[effect], problem.gains, problem.rankings[slot]
    promising, paying, crowding = 0, 0, _crowding(problem, size + 1)
    write_gains(problem, effect)
    for c in range(len(gains)):
        # Halfway from chance to its price, it may still win by replacing a parent.
        least = min((prices[c] + len(members)) / 2, prices[c])
        if gains[c] <= least or parents[c] or c == effect:
            continue
        if problem.sources[c] != c or companions(problem, c):
            continue
        gain = 0.0
        for b in range(len(members)):
            left = fit.variance[b, effect]
            own = gain_of_candidate(fit.variance[b, c], fit.covariance[b, c], left)
            gain += rows[members[b]] * np.log1p(own)
        if gain <= max(least, 0.0):
            continue
        gains[c], rank = gain - prices[c], promising
        if gains[c] > crowding + TIE:
            ranking[promising], rank = ranking[paying], paying
            while rank > 0 and gains[c] > gains[ranking[rank - 1]] + TIE:
                ranking[rank], rank = ranking[rank - 1], rank - 1
            paying += 1
        ranking[rank] = c
        promising += 1
    problem.appraisals[slot].promising, problem.appraisals[slot].paying = promising, paying
