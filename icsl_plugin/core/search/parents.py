"""Kernels that choose one variable's parents, among those that come before it in an order.

The choice leaves out the non-Gaussian term, which needs a pass over the rows. That term is added
once the parents are chosen, and so bears on the order alone.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..compiled import borrowed, inlined, inner, merged
from ..model.graphs import LEVEL
from ..model.study import Study
from ..score.cost import Cost, compiled_crowding, fit_cost, gaussian_cost, shape_cost
from ..score.price import FORBIDDEN, REQUIRED
from ..score.regression import add_parent, gain_of_candidate, gain_of_parent, regress

_TIE = 1e-7  # gains closer than this are equal, so that rounding decides nothing
_NONE: Any = np.int64(-1)  # a literal would make numba compile `add_parent` twice


class Problem(NamedTuple):
    """To find one graph for some blocks."""

    cost: Cost
    members: np.ndarray  # the blocks
    prices: np.ndarray  # (p, candidates) of each edge
    precedes: np.ndarray  # (p, p) bool, [later, earlier]
    sources: np.ndarray  # (candidates,) as in `Columns`
    gains: np.ndarray  # (candidates,) space for what each would gain

    @classmethod
    def of(cls, study: Study, cost: Cost, members: np.ndarray, prices: np.ndarray) -> Problem:
        known = study.constraints.precedes, study.columns.sources
        return cls(cost, members, prices, *known, np.empty(study.width + 1))


@inlined
def posed_for(problem: Problem, members: np.ndarray, prices: np.ndarray) -> Problem:
    """The same problem for other blocks, at their own prices."""
    cost, _, _, precedes, sources, gains = problem
    return Problem(cost, members, prices, precedes, sources, gains)


@inner
def choose_parents(
    problem: Problem, effect: int, place: np.ndarray, parents: np.ndarray, promising: np.ndarray
) -> float:
    """Improve the `parents` of `effect` among the variables of lower `place`.

    Returns their cost and prices. `promising` gets the candidates that are worth trying, should
    the order allow it.
    """
    problem, place, parents, promising = borrowed((problem, place, parents, promising))
    cost, members, prices = problem.cost, problem.members, problem.prices[effect]
    any_groups = False
    for c in range(len(parents)):
        wanted = parents[c] or prices[c] == REQUIRED
        parents[c] = wanted and _is_open(problem, effect, place, c)
        if problem.sources[c] != c:
            parents[c] &= parents[problem.sources[c]]
            any_groups = True
    quick = not len(cost.sharing.means) and not _companions(problem, effect)
    total = _grow_and_shrink(problem, effect, place, parents, promising, quick)
    if any_groups or not quick:
        # In near-singular data, rounding can make these two steps undo each other for ever.
        for _ in range(4 * len(parents)):
            if not _toggle_best(problem, effect, place, parents, promising):
                break
            _grow_and_shrink(problem, effect, place, parents, promising, quick)
        total = fit_cost(cost, members, effect, parents)
    return total + _paid(prices, parents) + shape_cost(cost, members, effect, parents)


@inlined
def _is_open(problem: Problem, effect: int, place: np.ndarray, candidate: int) -> bool:
    source = problem.sources[candidate]
    earlier = source >= len(place) or place[source] < place[effect]
    return earlier and problem.prices[effect, candidate] != FORBIDDEN


@inlined
def _companions(problem: Problem, candidate: int) -> int:
    spans = problem.cost.blocks.companions
    return spans[candidate, 1] - spans[candidate, 0]


@inlined
def _paid(prices: np.ndarray, parents: np.ndarray) -> float:
    total = 0.0
    for c in range(len(parents)):
        if parents[c] and prices[c] != REQUIRED:
            total += prices[c]
    return total


@inner
def _grow_and_shrink(
    problem: Problem,
    effect: int,
    place: np.ndarray,
    parents: np.ndarray,
    promising: np.ndarray,
    moving: bool,
) -> float:
    """Drop and add single columns while that pays, and return the Gaussian cost.

    Each block has slopes of its own here, so one regression shows what every step would gain.
    Unless `moving`, this only finds those gains.
    """
    problem, place, parents, promising = borrowed((problem, place, parents, promising))
    blocks, members, fit = problem.cost.blocks, problem.members, problem.cost.fit
    size = regress(blocks, members, fit, effect, parents)
    # Every step lowers the cost; the bound guards against rounding in near-singular data.
    for _ in range(4 * len(parents)):
        weakest = _weakest_parent(problem, effect, size) if moving else _NONE
        if weakest != _NONE:
            parents[weakest] = False
            size = regress(blocks, members, fit, effect, parents)
            continue
        strongest = _strongest_candidate(problem, effect, place, parents, promising, size)
        if strongest == _NONE or not moving:
            break
        parents[strongest] = True
        add_parent(blocks, members, fit, effect, size, strongest)
        size += 1
    return gaussian_cost(problem.cost, members, effect, size)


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
    weakest, shortfall, crowding = _NONE, _TIE, _crowding(problem, size)
    for k in range(size):
        parent = fit.chosen[k]
        price, alone = problem.prices[effect, parent] + crowding, problem.sources[parent] == parent
        for other in fit.chosen[:size]:
            alone &= problem.sources[other] != parent or other == parent
        for b in range(len(members) * alone):
            price -= rows[members[b]] * np.log1p(gain_of_parent(fit, b, effect, k))
        if alone and price > shortfall + _TIE:
            weakest, shortfall = parent, price
    return weakest


@merged
def _strongest_candidate(
    problem: Problem,
    effect: int,
    place: np.ndarray,
    parents: np.ndarray,
    promising: np.ndarray,
    size: int,
) -> int:
    """The single column that gains most beyond its price, if any does."""
    fit, rows, members = problem.cost.fit, problem.cost.blocks.rows, problem.members
    prices, gains = problem.prices[effect], problem.gains
    # log(1 + gain) is at most the gain itself, which rules out most candidates at little cost.
    for c in range(len(gains)):
        gains[c] = 0.0
    for b in range(len(members)):
        for c in range(len(gains)):
            gains[c] += rows[members[b]] * gain_of_candidate(fit, b, effect, c)
    strongest, surplus = _NONE, _crowding(problem, size + 1)
    for c in range(len(gains)):
        promising[c] = False
        if (
            2 * gains[c] > prices[c]
            and c != effect
            and not parents[c]
            and problem.sources[c] == c
            and not _companions(problem, c)
        ):
            gain = 0.0
            for b in range(len(members)):
                gain += rows[members[b]] * np.log1p(gain_of_candidate(fit, b, effect, c))
            # With half the price, it may still win by replacing a parent.
            promising[c] = gain > 0 and 2 * gain > prices[c]
            if (
                gain > 0
                and gain - prices[c] > surplus + _TIE
                and _is_open(problem, effect, place, c)
            ):
                strongest, surplus = c, gain - prices[c]
    return strongest


@merged
def _toggle_best(
    problem: Problem, effect: int, place: np.ndarray, parents: np.ndarray, promising: np.ndarray
) -> bool:
    """Make the best change that only the whole cost can judge, if it pays.

    Those are a group of columns, and any parent of a category or of a shared mechanism.
    """
    cost, members, prices = problem.cost, problem.members, problem.prices[effect]
    best, least = _NONE, fit_cost(cost, members, effect, parents) + _paid(prices, parents)
    for c in range(len(parents)):
        if prices[c] == REQUIRED or prices[c] == FORBIDDEN:
            continue
        if not parents[c]:
            hopeful = _is_hopeful(problem, effect, parents, c)
            promising[problem.sources[c]] |= hopeful
            if not hopeful or not _is_open(problem, effect, place, c):
                continue
        _toggled(problem, parents, c, cost.mask)
        value = fit_cost(cost, members, effect, cost.mask) + _paid(prices, cost.mask)
        if value < least - _TIE:
            best, least = c, value
    if best != _NONE:
        _toggled(problem, parents, best, parents)
    return best != _NONE


@merged
def _is_hopeful(problem: Problem, effect: int, parents: np.ndarray, candidate: int) -> bool:
    """Whether a candidate is worth costing, by what its columns would gain one at a time."""
    spans, source = problem.cost.blocks.companions, problem.sources[candidate]
    gain, price = problem.gains[candidate], problem.prices[effect, candidate]
    if len(problem.cost.sharing.means):
        # Chance gives each block's own slope a gain of 1, and the means may show the rest.
        within = 4 * (gain - len(problem.members) + 1) > price
        return within or _shows_in_means(problem.cost, candidate)
    for column in range(spans[candidate, 0], spans[candidate, 1]):
        gain += problem.gains[column]
    if source != candidate and not parents[source]:
        gain, price = gain + problem.gains[source], price + problem.prices[effect, source]
    is_group = source != candidate or _companions(problem, candidate) > 0
    return _companions(problem, effect) > 0 or (is_group and 2 * gain > price)


@inlined
def _shows_in_means(cost: Cost, column: int) -> bool:
    """Whether some block holds the column, or what it does, at a constant."""
    found = False
    for block in range(len(cost.sharing.means) * (column < cost.sharing.means.shape[1])):
        found |= (
            cost.sharing.acts_on[block, column] != LEVEL
            or cost.blocks.variances[block, column] < 1e-6
        )
    return found


@inner
def _toggled(problem: Problem, parents: np.ndarray, candidate: int, into: np.ndarray) -> None:
    """A form of an edge comes with the edge, and an edge goes with its forms."""
    taken, source = not parents[candidate], problem.sources[candidate]
    for c in range(len(parents)):
        if c == candidate or (taken and c == source):
            into[c] = taken
        else:
            into[c] = parents[c] and problem.sources[c] != candidate
