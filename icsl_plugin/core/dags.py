"""Small facts about directed graphs held as [effect, cause] matrices."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np


def reachability(edges: np.ndarray) -> np.ndarray:
    """[effect, cause] is True where a directed path leads from the cause to the effect."""
    reach = np.asarray(edges) != 0
    while True:
        steps = reach.astype(np.float32)
        longer = reach | (steps @ steps > 0)
        if (longer == reach).all():
            return reach
        reach = longer


def causal_order(edges: np.ndarray, rank: np.ndarray | None = None) -> np.ndarray:
    """Causes before effects; where the graph leaves a choice, the lowest `rank` goes first."""
    edges = np.asarray(edges) != 0
    size = len(edges)
    priority = list(range(size)) if rank is None else rank.tolist()
    waiting_for = edges.sum(axis=1).tolist()
    children: list[list[int]] = [[] for _ in range(size)]
    for effect, cause in np.argwhere(edges).tolist():
        children[cause].append(effect)
    ready = sorted((priority[node], node) for node in range(size) if not waiting_for[node])
    order = []
    while ready:
        order.append(heappop(ready)[1])
        for child in children[order[-1]]:
            waiting_for[child] -= 1
            if not waiting_for[child]:
                heappush(ready, (priority[child], child))
    if len(order) < size:
        raise ValueError("a graph with a loop has no causal order")
    return np.array(order, dtype=np.int64)


def descendants(edges: np.ndarray, node: int) -> np.ndarray:
    """Mask the nodes to which a path leads from this one."""
    found = latest = edges[:, node]
    while latest.any():
        latest = edges[:, latest].any(axis=1) & ~found
        found = found | latest
    return found


def break_loops(edges: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """An acyclic graph on the same pairs: each loop's edge of least `merit` is turned round."""
    looped = edges & reachability(edges).T
    kept = edges & ~looped
    reach = reachability(kept) | np.eye(len(edges), dtype=bool)
    effects, causes = np.nonzero(looped)
    for k in np.argsort(-merit[effects, causes], kind="stable"):
        effect, cause = effects[k], causes[k]
        if reach[cause, effect]:
            effect, cause = cause, effect
        kept[effect, cause] = True
        reach |= np.outer(reach[:, effect], reach[cause])
    return kept


def rerooted(edges: np.ndarray, order: np.ndarray) -> Iterator[np.ndarray]:
    """Orders of Markov equivalent graphs: for each variable with an edge that could turn, one in
    which all such edges leave it.
    """
    fixed = compelled(edges, order)
    free = edges & ~fixed
    places, neighbours = np.argsort(order), free | free.T
    for root in np.flatnonzero(free.any(axis=1)):
        # Visiting whoever has most visited neighbours orients a chordal graph without colliders.
        turned, waiting = fixed | free, descendants(neighbours, root)
        visited, node = np.zeros(len(edges), dtype=bool), root
        while waiting.any():
            turned[node] = fixed[node] | (neighbours[node] & visited)
            visited[node], waiting[node] = True, False
            counts = neighbours[:, visited].sum(axis=1) - places / len(edges)
            node = np.where(waiting, counts, -np.inf).argmax()
        yield causal_order(turned, places)


def compelled(edges: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The edges that all Markov equivalent graphs have (Chickering, UAI 1995)."""
    fixed, places = np.zeros(edges.shape, dtype=bool), np.argsort(order)
    for node in order[edges[order].any(axis=1)]:
        latest = np.where(edges[node], places, -1).argmax()
        collides = (edges[node] & ~edges[latest]).sum() > 1
        follows = (fixed[latest] & ~edges[node]).any()
        fixed[node] = edges[node] if collides or follows else fixed[latest]
    return fixed
