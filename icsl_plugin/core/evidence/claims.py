"""Who has which edge: the units in which directions are judged."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..model.graphs import Graphs


class Claim(NamedTuple):
    """An edge, and those for whom its direction is judged together."""

    cause: int
    effect: int
    holders: np.ndarray
    majority: bool  # they make up most of those from whom their environment is known


@dataclass(frozen=True, eq=False)
class Claims:
    """Every same-row edge, once for each group or individual whose edge it is.

    A claim has an *entry* for each holder, and for each member of its group who has the reverse.
    """

    graphs: Graphs
    causes: np.ndarray  # (claims,)
    effects: np.ndarray
    of_population: np.ndarray  # (claims,) bool
    claim: np.ndarray  # (entries,) in rising order
    who: np.ndarray
    holds: np.ndarray  # (entries,) bool

    @classmethod
    def of(cls, graphs: Graphs) -> Claims:
        count, size = graphs.orders.shape
        who, effects, causes = np.nonzero(graphs.same_row)
        pairs, turned = effects * size + causes, causes * size + effects
        owners = _groups_with(graphs, who, effects, causes)
        # A majority shapes the environment, so its edge cannot be judged with that held fixed.
        most = 2 * np.bincount(pairs, owners < 0)[pairs] > count
        owners = np.where(owners < 0, count + np.where(most, 0, 1 + who), owners)
        keys, claim = np.unique(owners * size**2 + pairs, return_inverse=True)
        against = _groups_with(graphs, who, causes, effects) * size**2 + turned
        opposed = np.minimum(keys.searchsorted(against), len(keys) - 1)
        opposes = (keys[opposed] == against) & ~graphs.same_row[who, causes, effects]
        claim, who = np.append(claim, opposed[opposes]), np.append(who, who[opposes])
        order = claim.argsort(kind="stable")
        edges = keys % size, keys // size % size, keys < size**2
        return cls(graphs, *edges, claim[order], who[order], order < len(pairs))

    def __len__(self) -> int:
        return len(self.causes)

    def __getitem__(self, k: int) -> Claim:
        holders = self.who[self.firsts[k] : self.firsts[k] + self.holders[k]]
        return Claim(int(self.causes[k]), int(self.effects[k]), holders, bool(self.majorities[k]))

    @cached_property
    def sizes(self) -> np.ndarray:
        """(claims,) how many entries each has."""
        return np.bincount(self.claim)

    @cached_property
    def firsts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def holders(self) -> np.ndarray:
        return np.bincount(self.claim[self.holds])

    @cached_property
    def at(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each entry's individual, and its claim's effect and cause."""
        return self.who, self.effects[self.claim], self.causes[self.claim]

    def edges_of(self, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
        """As `at`, for the holders of the claims masked by `chosen`."""
        return tuple(each[chosen[self.claim] & self.holds] for each in self.at)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum (entries, ...) values by claim."""
        return np.add.reduceat(values, self.firsts, dtype=float)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average (entries,) values over each claim's holders."""
        return self.total(values * self.holds) / self.holders

    @cached_property
    def majorities(self) -> np.ndarray:
        """(claims,) whether the entries are most of those from whom their environment is known."""
        if self.graphs.environment is None:
            return np.zeros(len(self), dtype=bool)
        stimulus = self.graphs.environment.stimulus
        involved = np.zeros((len(self), stimulus.max() + 1), dtype=bool)
        involved[self.claim, stimulus[self.who]] = True
        return (self.sizes > 1) & (2 * self.sizes > involved @ np.bincount(stimulus))


def _groups_with(
    graphs: Graphs, who: np.ndarray, effects: np.ndarray, causes: np.ndarray
) -> np.ndarray:
    """For each of these individuals, the widest of its groups that has this edge, or -1."""
    if graphs.levels is None:
        return np.full(len(who), -1)
    shared, groups = graphs.levels.edges, graphs.levels.groups[who]
    # Unlike graphs share a few edges by chance, which say nothing of each other's direction.
    typical = 2 * (graphs.edges & shared[0]).sum(axis=(1, 2)) >= graphs.edges.sum(axis=(1, 2))
    found = np.where(shared[0, effects, causes] & typical[who], 0, np.where(groups, groups, -1))
    return np.where(shared[groups, effects, causes], found, -1)
