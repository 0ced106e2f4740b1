"""Prior knowledge as boolean matrices, and the one way in which graphs are made to obey it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..dags import reachability

ANY_LAG = -1  # among `named_lags`: forbidden at every lag, or required at one at least


@dataclass(frozen=True, eq=False)
class Constraints:
    """Boolean matrices, [effect, cause], free of contradictions. They suit any number of lags."""

    forbidden_edges: np.ndarray  # (p, p) these four speak of the same row
    required_edges: np.ndarray
    forbidden_paths: np.ndarray
    required_paths: np.ndarray
    exogenous: np.ndarray | None = None  # (p,) bool: no causes at any lag but their own past
    named_lags: np.ndarray | None = None  # (j,) each from 1, or ANY_LAG
    forbidden_by_lag: np.ndarray | None = None  # (j, p, p) these two have a matrix for each
    required_by_lag: np.ndarray | None = None

    @classmethod
    def none(cls, n_variables: int) -> Constraints:
        return cls(*np.zeros((4, n_variables, n_variables), dtype=bool))

    def permuted(self, columns: np.ndarray) -> Constraints:
        def reordered(matrices: np.ndarray) -> np.ndarray:
            return matrices.take(columns, axis=-1).take(columns, axis=-2)

        return Constraints(
            reordered(self.forbidden_edges),
            reordered(self.required_edges),
            reordered(self.forbidden_paths),
            reordered(self.required_paths),
            None if self.exogenous is None else self.exogenous[columns],
            self.named_lags,
            None if self.forbidden_by_lag is None else reordered(self.forbidden_by_lag),
            None if self.required_by_lag is None else reordered(self.required_by_lag),
        )

    # Within a row

    @cached_property
    def reach(self) -> np.ndarray:
        """The paths that every graph has."""
        return reachability(self.required_edges | self.required_paths)

    @cached_property
    def precedes(self) -> np.ndarray:
        """[later, earlier]: the pairs whose place in every causal order is fixed."""
        return self.reach & ~self.reach.T

    @cached_property
    def required_loops(self) -> np.ndarray:
        """The required edges that lie in a required loop. No acyclic graph has them all."""
        return self.required_edges & self.reach.T

    @cached_property
    def allowed_in_loops(self) -> np.ndarray:
        """The edges that a graph with loops may hold, each taken by itself."""
        # An edge joins its cause's required ancestors to its effect's required descendants.
        spread = (self.reach | self._itself).T.astype(float)
        opens_forbidden_path = spread @ self.forbidden_paths @ spread > 0
        return ~(self.forbidden_edges | opens_forbidden_path | self._itself)

    @cached_property
    def allowed(self) -> np.ndarray:
        """Those that go against no required direction, and so an acyclic graph may hold."""
        against = (self.precedes | self.required_edges).T & ~self.required_edges
        return self.allowed_in_loops & ~against

    @cached_property
    def has_paths(self) -> bool:
        return bool(self.forbidden_paths.any() or self.required_paths.any())

    def with_roots(self, roots: np.ndarray) -> Constraints:
        """Forbid parents to the masked variables, unless the user required one."""
        roots = roots & ~self.reach.any(axis=1)
        return replace(self, forbidden_edges=self.forbidden_edges | roots[:, None])

    def paths_hold_in(self, edges: np.ndarray) -> bool:
        """Whether these (..., p, p) graphs have every required path and no forbidden one."""
        reach = reachability(edges)
        return not ((reach & self.forbidden_paths).any() or (self.required_paths & ~reach).any())

    def enforce(self, edges: np.ndarray, merit: np.ndarray) -> np.ndarray:
        """Return an acyclic graph close to `edges` that obeys every constraint but the loops.

        Edges enter in order of `merit`, so a cycle or forbidden path loses its weakest
        edge.
        """
        # `reach` also leads through the required loops, which will be closed later.
        order, reach = self.precedes | self._itself, self.reach | self._itself
        kept = self.required_edges & ~self.required_loops
        effects, causes = np.nonzero(edges & self.allowed & ~kept)
        for k in np.argsort(-merit[effects, causes], kind="stable"):
            effect, cause = effects[k], causes[k]
            opened = np.outer(reach[:, effect], reach[cause])
            if not order[cause, effect] and not (opened & self.forbidden_paths).any():
                kept[effect, cause] = True
                order |= np.outer(order[:, effect], order[cause])
                reach |= opened
        closed = self.with_required_paths(kept | self.required_loops, reach)
        return kept | (closed & ~self.required_loops)

    def with_required_paths(self, edges: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Close each missing required path by a direct edge. `reach` includes those paths."""
        kept = edges.copy()
        if not self.required_paths.any():
            return kept
        # Short spans first, since closing those often closes the long ones.
        effects, causes = np.nonzero(self.required_paths & ~reachability(kept))
        spans = (reach[effects] & reach.T[causes]).sum(axis=1)
        for k in np.argsort(spans, kind="stable"):
            if not reachability(kept)[effects[k], causes[k]]:
                kept[effects[k], causes[k]] = True
        return kept

    # Across lags

    def forbidden_at(self, lag: int) -> np.ndarray:
        """(p, p) the edges that no graph has at this lag. ANY_LAG gives those that it never has."""
        if lag == 0:
            return self.forbidden_edges
        forbidden = self._at(self.forbidden_by_lag, lag) | self._at(self.forbidden_by_lag, ANY_LAG)
        if self.exogenous is not None:
            forbidden |= self.exogenous[:, None] & ~self._itself
        return forbidden

    def required_at(self, lag: int) -> np.ndarray:
        """(p, p) the edges that every graph has at this lag or, for ANY_LAG, at one at least."""
        return self._at(self.required_by_lag, lag) if lag else self.required_edges

    def assumed_at(self, lag: int) -> np.ndarray:
        """(p, p) the edges at this lag that may be in a graph only because they were required."""
        return self.required_at(lag) | self.required_at(ANY_LAG)

    @cached_property
    def required_lags(self) -> list[int]:
        """The lags from 1 at which some edge is required."""
        named = [] if self.named_lags is None else self.named_lags.tolist()
        return [lag for lag in named if lag != ANY_LAG and self.required_at(lag).any()]

    @cached_property
    def longest_required_lag(self) -> int:
        """The fewest lags that have room for every required edge, with no further loop."""
        lags = max(self.required_lags, default=0)
        while True:
            settled = self.within(lags)
            moved = settled.required_edges & ~self.required_edges
            clashes = moved & (~settled.allowed_in_loops | settled.reach.T)
            if not clashes.any():
                return lags
            lags += 1

    def within(self, lags: int) -> Constraints:
        """For a fit with so many lags. "Any lag" means the same row where no other is left."""
        cornered = self.required_at(ANY_LAG)
        for lag in range(1, lags + 1):
            cornered = cornered & self.forbidden_at(lag)
        return replace(self, required_edges=self.required_edges | cornered)

    def candidates(self, lags: int, roots: np.ndarray) -> np.ndarray:
        """(p, (lags + 1) * p) the edges allowed at every lag.

        `roots` get no lagged causes but those that the user required.
        """
        lagged = [
            (~roots[:, None] | self.assumed_at(lag)) & ~self.forbidden_at(lag)
            for lag in range(1, lags + 1)
        ]
        return np.hstack([self.allowed, *lagged])

    def requirements(self, lags: int) -> np.ndarray:
        """(p, (lags + 1) * p) the edges required at every lag."""
        return np.hstack([self.required_at(lag) for lag in range(lags + 1)])

    def at_some_lag(self, edges: np.ndarray, merit: np.ndarray) -> np.ndarray:
        """One graph's (p, (lags + 1) * p) edges, with those added that are required at any lag.

        A missing one enters at the lag of most `merit`. That is -inf where an edge cannot be.
        """
        kept, size = edges.copy(), len(edges)
        for effect, cause in np.argwhere(self.required_at(ANY_LAG)):
            if kept[effect, cause::size].any():
                continue
            merits = merit[effect, cause::size].copy()
            reach = reachability(kept[:, :size] | self.reach) | self._itself
            opened = np.outer(reach[:, effect], reach[cause])
            if reach[cause, effect] or (opened & self.forbidden_paths).any():
                merits[0] = -np.inf
            kept[effect, cause + size * merits.argmax()] = merits.max() > -np.inf
        return kept

    def _at(self, by_lag: np.ndarray | None, lag: int) -> np.ndarray:
        if by_lag is None:
            return np.zeros_like(self._itself)
        return by_lag[self.named_lags == lag].any(axis=0)

    @cached_property
    def _itself(self) -> np.ndarray:
        return np.eye(len(self.required_edges), dtype=bool)
