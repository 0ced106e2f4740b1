"""Kernels that choose one variable's parents, among those that come before it in an order.

The choice leaves out the non-Gaussian term, which needs a pass over the rows. That term is added
once the parents are chosen, and so bears on the order alone.
"""

from __future__ import annotations

import numpy as np

from ..compiled import inlined, inner, merged
from ..model.graphs import LEVEL
from ..score.cost import Cost, fit_cost, shape_cost
from ..score.price import FORBIDDEN, REQUIRED
from ..score.regression import regress
from .appraisals import NONE, TIE, Problem, appraise, companions, paid, write_gains


@inner
def choose_parents(
    problem: Problem, effect: int, place: np.ndarray, parents: np.ndarray, promising: np.ndarray
) -> float:
    """Improve the `parents` of `effect` among the variables of lower `place`.

    Returns their cost and prices. `promising` gets the candidates that are worth trying, should
    the order allow it.
    """
    cost, members, prices = problem.cost, problem.members, problem.prices[effect]
    for c in range(len(parents)):
        if parents[c] or prices[c] == REQUIRED:
            source = problem.sources[c]
            parents[c] = _is_open(problem, effect, place, c) and (source == c or parents[source])
    quick = not len(cost.sharing.means) and not companions(problem, effect)
    total = 0.0
    # In near-singular data, rounding can make these two steps undo each other for ever.
    for _ in range(4 * len(parents)):
        total = _grow_and_shrink(problem, effect, place, parents, promising, quick)
        if quick and not problem.has_groups:
            break
        changed, total = _toggle_best(problem, effect, place, parents, promising)
        if not changed:
            break
    return total + shape_cost(cost, members, effect, parents)


@inlined
def _is_open(problem: Problem, effect: int, place: np.ndarray, candidate: int) -> bool:
    source = problem.sources[candidate]
    earlier = source >= len(place) or place[source] < place[effect]
    return earlier and problem.prices[effect, candidate] != FORBIDDEN


@merged
def _grow_and_shrink(
    problem: Problem,
    effect: int,
    place: np.ndarray,
    parents: np.ndarray,
    promising: np.ndarray,
    moving: bool,
) -> float:
    """Drop and add single columns while that pays, and return the Gaussian cost and the prices.

    Unless `moving`, this only finds the promising candidates.
    """
    slot = 0
    # Every step lowers the cost; the bound guards against rounding in near-singular data.
    for _ in range(4 * len(parents)):
        slot = appraise(problem, effect, parents, moving)
        found, added = problem.appraisals[slot], NONE
        if found.weakest != NONE:
            parents[found.weakest] = False
            continue
        for rank in range(found.paying * moving):
            if _is_open(problem, effect, place, np.int64(problem.rankings[slot, rank])):
                added = np.int64(problem.rankings[slot, rank])
                break
        if added == NONE:
            break
        parents[added] = True
    for c in range(len(promising)):
        promising[c] = False
    for rank in range(problem.appraisals[slot].promising):
        promising[problem.rankings[slot, rank]] = True
    return problem.appraisals[slot].cost


@merged
def _toggle_best(
    problem: Problem, effect: int, place: np.ndarray, parents: np.ndarray, promising: np.ndarray
) -> tuple[bool, float]:
    """Make the best change that only the whole cost can judge, if it pays. Also gives that cost.

    Those are a group of columns, and any parent of a category or of a shared mechanism.
    """
    cost, members, prices = problem.cost, problem.members, problem.prices[effect]
    regress(cost.blocks, members, cost.fit, effect, parents)
    write_gains(problem, effect)
    best, least = NONE, np.inf
    for c in range(NONE, len(parents)):  # first as they are
        if c != NONE and not _may_toggle(problem, effect, place, parents, promising, c):
            continue
        _toggled(problem, parents, c, cost.mask)
        value = fit_cost(cost, members, effect, cost.mask) + paid(prices, cost.mask)
        if value < least - TIE:
            best, least = c, value
    _toggled(problem, parents, best, parents)
    return best != NONE, least


@merged
def _may_toggle(
    problem: Problem,
    effect: int,
    place: np.ndarray,
    parents: np.ndarray,
    promising: np.ndarray,
    candidate: int,
) -> bool:
    """A hopeful candidate is noted as promising, whether or not the order allows it."""
    if np.isinf(problem.prices[effect, candidate]):  # required or forbidden
        return False
    if parents[candidate]:
        return True
    hopeful = _is_hopeful(problem, effect, parents, candidate)
    promising[problem.sources[candidate]] |= hopeful
    return hopeful and _is_open(problem, effect, place, candidate)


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
    is_group = source != candidate or companions(problem, candidate) > 0
    return companions(problem, effect) > 0 or (is_group and 2 * gain > price)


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
        if candidate == NONE:
            into[c] = parents[c]
        elif c == candidate or (taken and c == source):
            into[c] = taken
        else:
            into[c] = parents[c] and problem.sources[c] != candidate
