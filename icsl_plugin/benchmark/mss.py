"""The mechanism shift score (Perry, von Kügelgen and Schölkopf, NeurIPS 2022)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from .mechanisms import Mechanisms

_LEVEL = 0.05


def fewest_shifts(pattern: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
    """Pick the member of an equivalence class whose mechanisms change least.

    A mechanism is a variable's regression on its parents. The score counts, over variables and
    pairs of individuals, the mechanisms that differ at a Bonferroni-corrected 5% level; ties go
    to the larger sum of p-values.

    Parameters
    ----------
    pattern : ndarray of bool, shape (p, p)
        The class (a CPDAG), as ``[effect, cause]`` with both entries set for an undirected edge.
    tables : sequence of ndarrays of shape (rows, p)

    Returns
    -------
    ndarray of bool, shape (p, p)
    """
    undirected = pattern & pattern.T
    graph = pattern & ~undirected
    mechanisms = Mechanisms(tables)
    fixed_parents = [set(np.flatnonzero(row)) for row in graph]
    neighbours = [frozenset(np.flatnonzero(row)) for row in undirected]

    @cache
    def cost(effect: int, parents: frozenset[int]) -> np.ndarray:
        p_values = mechanisms.pairwise_p_values(effect, sorted(fixed_parents[effect] | parents))
        return np.array([np.sum(p_values < _LEVEL / len(pattern)), -p_values.sum()])

    def adds_no_collider(parents: frozenset[int]) -> bool:
        return all(undirected[a, b] for a, b in combinations(parents, 2))

    @cache
    def best(left: frozenset[int]) -> tuple[tuple[float, ...], tuple[int, ...]]:
        """The lowest cost of the variables left, and their order with effects first."""
        if not left:
            return (0.0, 0.0), ()
        choices = []
        for sink in left:
            if adds_no_collider(neighbours[sink] & left):
                rest, order = best(left - {sink})
                choices.append((tuple(cost(sink, neighbours[sink] & left) + rest), (sink, *order)))
        return min(choices)

    # The score is a sum over variables, so each undirected component is oriented on its own.
    count, labels = connected_components(undirected)
    for component in range(count):
        _, order = best(frozenset(np.flatnonzero(labels == component)))
        for effect, cause in combinations(order, 2):
            graph[effect, cause] |= undirected[effect, cause]
    return graph
