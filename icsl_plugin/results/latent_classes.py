"""Choose where to cut the tree of the individuals' graphs, by a latent class model.

Each pair of variables is, in each graph, unlinked or linked in one of two directions. A pair
has either one distribution over those three states for everyone, or one per group. With the
distributions integrated out, a split pays only if it explains several pairs at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from .ward import distances_between, ward_tree

# From groups whose members agree on nearly every pair, to loose ones.
_CONCENTRATIONS = np.array([0.3, 0.8, 2.5])[:, None, None]
_SHARES_THAT_DIFFER = np.array([0.01, 0.03, 0.1, 0.3, 0.6, 0.9])[:, None, None]
# For one group, and for a group each, over any cut between. A tree offers its best cuts, and
# among unrelated graphs some two are always alike.
_LOG_ODDS_FOR_ONE_GROUP, _LOG_ODDS_FOR_NO_GROUP = 2.0, 4.0


def count_classes(states: np.ndarray) -> int:
    """How many groups of Ward's tree explain these `pair_states` best."""
    distances = distances_between(edge_profiles(states))
    if not distances.any():
        return 1
    model = _LatentClasses(states)
    evidence = {1: model.evidence(model.common, np.array([len(states)])) + _LOG_ODDS_FOR_ONE_GROUP}
    evidence.update(model.cuts(ward_tree(distances)))
    best = max(evidence, key=evidence.__getitem__)
    apart = evidence.get(len(states), -np.inf) + _LOG_ODDS_FOR_NO_GROUP
    return len(states) if best > 1 and apart > evidence[best] else best


def edge_profiles(states: np.ndarray) -> np.ndarray:
    """(m, edges): who has each of the edges that anyone has."""
    linked = states[:, 1:].reshape(len(states), -1)
    return linked[:, linked.any(axis=0)].astype(float)


def pair_states(edges: np.ndarray, undecided: np.ndarray) -> np.ndarray:
    """(m, 3, pairs), one-hot: unlinked, forward, backward."""
    upper = np.triu_indices(edges.shape[1], 1)
    forward, backward = edges[:, upper[0], upper[1]], edges[:, upper[1], upper[0]]
    doubtful = (undecided | undecided.swapaxes(1, 2))[:, upper[0], upper[1]]
    linked = forward | backward
    # A coin toss must not found a group, so an undecided edge follows the majority.
    forward = np.where(doubtful, forward.sum(axis=0) >= backward.sum(axis=0), forward) & linked
    return np.stack([~linked, forward, linked & ~forward], axis=1)


class _LatentClasses:
    def __init__(self, states: np.ndarray) -> None:
        # Pairs with the same states in every graph score alike, and most are unlinked in all.
        codes = np.ascontiguousarray(states.argmax(axis=1).T, dtype=np.uint8)
        _, first, self._repeats = np.unique(
            codes.view(f"V{len(states)}").ravel(), return_index=True, return_counts=True
        )
        self.states = states[:, :, first]
        density = np.clip(1 - states[:, 0].mean(), 0.1, 0.9)
        # A few unrelated graphs would otherwise pass for one very loose group.
        concentration = np.minimum(_CONCENTRATIONS, len(states) / 4)
        prior = concentration * np.array([[1 - density], [density / 2], [density / 2]])
        counts = np.arange(len(states) + 1)
        self._rising = gammaln(prior + counts) - gammaln(prior)
        self._rising_total = gammaln(concentration + counts) - gammaln(concentration)
        self.common = self._pair_evidence(self.states.sum(axis=0))

    def _pair_evidence(self, counts: np.ndarray) -> np.ndarray:
        """Dirichlet-multinomial log probability of one group's states: (concentrations, pairs)."""
        terms = np.take_along_axis(self._rising, counts[None], axis=2)
        return terms.sum(axis=1) - self._rising_total[:, :, counts[:, 0].sum()]

    def evidence(self, by_group: np.ndarray, sizes: np.ndarray) -> float:
        share = _SHARES_THAT_DIFFER
        pairs = np.logaddexp(np.log1p(-share) + self.common, np.log(share) + by_group)
        # The partition's prior is a Chinese restaurant process of unknown concentration.
        total = len(self.states)
        alpha = np.geomspace(0.1, total**2, 12)
        partition = len(sizes) * np.log(alpha) + gammaln(alpha) - gammaln(alpha + total)
        return logsumexp(pairs @ self._repeats) + logsumexp(partition) + gammaln(sizes).sum()

    def cuts(self, tree: np.ndarray) -> Iterator[tuple[int, float]]:
        """The number of groups and the evidence of each cut; equal graphs are never parted."""
        counts: dict[int, Any] = dict(enumerate(self.states.astype(np.int32)))
        sizes = dict.fromkeys(counts, 1)
        by_group = sum(map(self._pair_evidence, counts.values()), np.zeros_like(self.common))
        height = 0.0
        for node, (left, right, next_height, size) in enumerate(tree, start=len(self.states)):
            if next_height > height + 1e-9:
                yield len(sizes), self.evidence(by_group, np.array(list(sizes.values())))
            first, second = counts.pop(int(left)), counts.pop(int(right))
            del sizes[int(left)], sizes[int(right)]
            counts[node], sizes[node], height = first + second, int(size), next_height
            by_group += self._pair_evidence(counts[node])
            by_group -= self._pair_evidence(first) + self._pair_evidence(second)
