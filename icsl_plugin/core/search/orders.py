"""Kernels that search for a causal order, and so for a graph: the one order search.

Two kinds of move: a variable slides to its best place (BOSS; Andrews et al., NeurIPS 2023),
and an effect is tucked before its cause along with its other ancestors (GRaSP; Lam et al.,
UAI 2022), which reverses edges that no single slide can reach.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import inlined, inner, kernel, merged
from ..references import by_reference
from ..tuning import TUNING
from .appraisals import Problem, posed_for
from .parents import choose_parents

_GAIN = 1e-5  # smaller gains are rounding between equivalent graphs
_SETBACKS = TUNING.setbacks


KEPT, TRIED = range(2)


class Families(NamedTuple):
    """A parent set for every variable: those that are `KEPT`, and those being `TRIED`."""

    parents: np.ndarray  # (2, p, candidates) bool
    promising: np.ndarray  # likewise; see `choose_parents`
    score: np.ndarray  # (2, p)
    moved: np.ndarray  # (p,) space for the variables that a tuck moves, the latest first

    @classmethod
    def empty(cls, variables: int, candidates: int) -> Families:
        parents, promising = np.zeros((2, 2, variables, candidates), dtype=bool)
        return cls(parents, promising, np.zeros((2, variables)), np.empty(variables, np.int64))


class Tasks(NamedTuple):
    """k graphs to be found, each from s starts."""

    members: np.ndarray  # (k, blocks)
    prices: np.ndarray  # (k, p, candidates)
    orders: np.ndarray  # (s, k, p)
    parents: np.ndarray  # (s, k, p, candidates) bool


class Effort(NamedTuple):
    passes: int  # with none, only the parents are chosen again
    sliding: bool  # False allows the tucks alone
    stop: np.ndarray  # (1,) bool, which another thread may set


class Found(NamedTuple):
    """The k graphs."""

    orders: np.ndarray  # (k, p)
    parents: np.ndarray  # (k, p, candidates) bool
    scores: np.ndarray  # (k,) their costs and prices
    rested: np.ndarray  # (k,) bool: no move was left that gains


@inner
def _copy(families: Families, source: int, target: int, variable: int) -> None:
    families.score[target, variable] = families.score[source, variable]
    parents, promising = families.parents, families.promising
    for c in range(parents.shape[2] * (source != target)):
        parents[target, variable, c] = parents[source, variable, c]
        promising[target, variable, c] = promising[source, variable, c]


@merged
def _choose_again(
    problem: Problem,
    families: Families,
    layer: int,
    variable: int,
    place: np.ndarray,
) -> float:
    """Update a variable's parents for a changed order, and return the change in score."""
    parents, promising = families.parents[layer, variable], families.promising[layer, variable]
    before = families.score[layer, variable]
    after = choose_parents(problem, variable, place, parents, promising)
    families.score[layer, variable] = after
    return after - before


@merged
def _slide(
    problem: Problem,
    families: Families,
    layer: int,
    order: np.ndarray,
    place: np.ndarray,
    start: int,
    end: int,
) -> tuple[float, int]:
    """Slide order[start] towards `end`, writing to `layer`; return the best change and stop."""
    variable, kept = order[start], np.int64(KEPT)
    step = 1 if end > start else -1
    _copy(families, kept, layer, variable)
    change, best, best_stop, setbacks = 0.0, 0.0, start, 0
    for stop in range(start + step, end + step, step):
        other = order[stop]
        if problem.precedes[other, variable] or problem.precedes[variable, other]:
            break
        place[variable], before = stop + step / 2, change
        for turn in range(2):
            own, crossed, source = (variable, other, layer) if turn else (other, variable, kept)
            earlier = place[crossed] < place[own]
            # Most crossings take away no parent and offer no promising one, and so change nothing.
            if (families.promising if earlier else families.parents)[source, own, crossed]:
                _copy(families, source, layer, own)
                families.parents[layer, own, crossed] = earlier
                change += _choose_again(problem, families, layer, own, place)
        if change < best - _GAIN:
            best, best_stop, setbacks = change, stop, 0
        setbacks += change > before + _GAIN
        if setbacks > _SETBACKS:
            break
    place[variable] = start
    return best, best_stop


@merged
def _insert_best(
    problem: Problem,
    families: Families,
    order: np.ndarray,
    place: np.ndarray,
    variable: int,
) -> bool:
    """Try sliding to either end of the order, then slide to the best place for good."""
    start = np.int64(place[variable])
    best, stop = 0.0, start
    for turn in range(3):
        layer, end = (TRIED, turn * (len(order) - 1)) if turn < 2 else (KEPT, stop)
        change, reached = _slide(problem, families, layer, order, place, start, end)
        if turn < 2 and change < best - _GAIN:
            best, stop = change, reached
    if stop != start:
        place[variable] = stop + (0.5 if stop > start else -0.5)
        _sort(order, place)
        _renumber(order, place)
    return stop != start


@merged
def _tuck(
    problem: Problem,
    families: Families,
    layer: int,
    order: np.ndarray,
    place: np.ndarray,
    cause: int,
    effect: int,
) -> float:
    """Put `effect` before `cause`; write families to `layer` and return the change in score.

    The new order is left in `place`, as ranks that are not whole numbers.
    """
    size, parents, moved, count = len(order), families.parents[KEPT], families.moved, 0
    first, last = np.int64(place[cause]), np.int64(place[effect])
    # Those that move get a place between first - 1 and first, in their present order.
    for at in range(last, first, -1):
        variable = order[at]
        moves = variable == effect
        for k in range(count):
            moves |= parents[moved[k], variable] | problem.precedes[moved[k], variable]
        if moves:
            if problem.precedes[variable, cause]:
                return np.inf
            place[variable], moved[count] = first - 1 + at / size, variable
            count += 1
    change = 0.0
    for at in range(first, last + 1):
        variable = order[at]
        if place[variable] < first:
            stale = parents[variable, cause]
        else:
            while count and place[moved[count - 1]] < first - 1 + at / size:
                count -= 1  # it was earlier already
            stale = False
            for k in range(count):
                stale |= families.promising[KEPT, variable, moved[k]]
        if stale:
            _copy(families, np.int64(KEPT), layer, variable)
            families.parents[layer, variable, effect] |= variable == cause
            change += _choose_again(problem, families, layer, variable, place)
    return change


@inlined
def _renumber(order: np.ndarray, place: np.ndarray) -> None:
    for at in range(len(order)):
        place[order[at]] = at


@inner
def _sort(order: np.ndarray, place: np.ndarray) -> None:
    for at in range(1, len(order)):
        while at > 0 and place[order[at]] < place[order[at - 1]]:
            order[at], order[at - 1] = order[at - 1], order[at]
            at -= 1


@merged
def _tuck_parents(
    problem: Problem,
    families: Families,
    order: np.ndarray,
    place: np.ndarray,
    effect: int,
) -> bool:
    moved = False
    for cause in range(len(order)):
        for layer in range(TRIED, KEPT - 1, -1):
            if not families.parents[KEPT, effect, cause]:
                break
            change = _tuck(problem, families, layer, order, place, cause, effect)
            if layer == KEPT:
                _sort(order, place)
                moved = True
            _renumber(order, place)
            if change >= -_GAIN:
                break
    return moved


@merged
def _improve_order(
    problem: Problem,
    families: Families,
    order: np.ndarray,
    place: np.ndarray,
    effort: Effort,
) -> bool:
    """Improve `order` and `families` in place, and return whether they came to rest.

    A pass slides each variable to its best place, and then tucks each one before its parents.
    """
    size, idle = len(order), 0
    _renumber(order, place)
    for variable in range(size):
        _choose_again(problem, families, KEPT, variable, place)
    for step in range(2 * size * effort.passes):
        variable, moved = step % size, False
        if step // size % 2:
            moved = _tuck_parents(problem, families, order, place, variable)
        elif effort.sliding:
            moved = _insert_best(problem, families, order, place, variable)
        idle = 0 if moved else idle + 1
        if idle == 2 * size or effort.stop[0]:
            break
    return idle == 2 * size


@inlined
def _goes_against(parents: np.ndarray, order: np.ndarray) -> bool:
    for at in range(len(order)):
        for later in order[at + 1 :]:
            if parents[order[at], later]:
                return True
    return False


@kernel
def search_orders(
    template: Problem,
    tasks: Tasks,
    effort: Effort,
    families: Families,
    order: np.ndarray,
    place: np.ndarray,
    best: Found,
) -> None:
    """For each task, search from each of its starts, and write the result to `best`."""
    template, tasks, families = by_reference(template), by_reference(tasks), by_reference(families)
    effort, best = by_reference(effort), by_reference(best)
    size, candidates = families.parents.shape[1:]
    for task in range(len(tasks.members)):
        problem = by_reference(posed_for(template, tasks.members[task], tasks.prices[task]))
        for start in range(len(tasks.orders)):
            # A graph with no edge against the best order so far has nothing new to offer.
            if start and not _goes_against(tasks.parents[start, task], best.orders[task]):
                continue
            for j in range(size):
                order[j] = tasks.orders[start, task, j]
                for c in range(candidates):
                    families.parents[KEPT, j, c] = tasks.parents[start, task, j, c]
            rested = _improve_order(problem, families, order, place, effort)
            score = 0.0
            for j in range(size):
                score += families.score[KEPT, j]
            if not start or score < best.scores[task] - _GAIN:
                best.scores[task], best.rested[task] = score, rested
                for j in range(size):
                    best.orders[task, j] = order[j]
                    for c in range(candidates):
                        best.parents[task, j, c] = families.parents[KEPT, j, c]
