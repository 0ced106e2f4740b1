"""One pass over the individuals, and the score that such passes lower."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..runtime import Runtime
from .environment import refresh
from .penalties import Kinship, Prior, edge_penalties
from .shape import learn_shapes
from .state import State, Update

_MOST_PASSES = 10
_BLOCKS = 8
LENIENT = 0.4  # the share of the penalty that a loosening sweep charges


@dataclass(frozen=True)
class Objective:
    """The terms of the score that are switched on. The search adds them as the graphs firm up."""

    runtime: Runtime
    prior: Prior
    share_structure: bool = False
    price_environment: bool = False
    shapes: np.ndarray | None = None  # the non-Gaussian term's weights
    discount: float = 1.0  # on every edge's penalty

    def learning_from(self, state: State) -> Objective:
        return replace(self, prior=Prior.of(state.edges, state.gains, state.task.allowed))

    def kinship(self, state: State) -> Kinship | None:
        return Kinship.of(state.edges) if self.share_structure else None

    def costs(self, state: State, kin: Kinship | None) -> np.ndarray:
        """(m, p, candidates) everyone's penalty factors."""
        task = state.task
        penalties = edge_penalties(task.rows, self.prior, state.edges, kin)
        per_row = np.minimum(
            self.discount * task.sparsity * penalties / task.rows[:, None, None], 30
        )
        costs = np.ones(state.parents.shape)
        costs[:, :, :-1] = np.where(task.allowed, np.exp(per_row), np.inf)
        if self.price_environment:
            # If it were free, a variable with no environment of its own could borrow a child's.
            costs[:, :, -1] = (task.rows ** (1 / task.rows))[:, None]
        return costs

    def even_handed_costs(self, state: State) -> np.ndarray:
        """The costs, made the same both ways, so that only the data speak on direction."""
        costs = self.costs(state, self.kinship(state))
        same_row = costs[:, :, : state.task.variables]
        np.minimum(same_row, same_row.swapaxes(1, 2), out=same_row, where=np.isfinite(same_row))
        return costs

    def total(self, state: State) -> float:
        """An aligned population's penalised Gaussian deviance, after refreshing its environment."""
        assert state.environment is not None
        refresh(state.environment, 10, 0.0)
        factors = np.where(state.parents, self.costs(state, self.kinship(state)), 1.0)
        penalty = np.log(factors).sum(axis=(1, 2)) @ state.task.rows
        return round(state.environment.deviances().sum() + penalty, 4)

    def sweep(
        self, state: State, stage: str, passes: int = _MOST_PASSES, rivals: Sequence[State] = ()
    ) -> bool:
        """Improve each individual's graph in turn. Say whether things are still changing.

        Each also searches from its graph in the `rivals`, and from its nearest kin's graph.
        """
        count, kin = len(state.orders), self.kinship(state)
        costs = self.costs(state, kin)
        if state.environment is not None:
            refresh(state.environment, 3, 0.0)

        def improve(i: int) -> Update:
            starts = [(rival.orders[i], rival.parents[i]) for rival in rivals]
            starts += [(state.orders[k], state.parents[k]) for k in (kin.nearest(i) if kin else ())]
            return state.improve(i, costs[i], self.shapes, passes, starts)

        self.runtime.stage(stage, count)
        # A block's members may run at once. Its size ignores n_jobs, and so does the result.
        size, changed = max(1, count // _BLOCKS), 0
        for first in range(0, count, size):
            block = range(first, min(first + size, count))
            changed += sum(map(state.apply, block, self.runtime.map(improve, block)))
        # In a large population somebody is always on the edge of a decision.
        return changed > count // 50

    def shake(self, state: State, stage: str, rivals: Sequence[State] = ()) -> None:
        """Let in parents that only pay off together, and loosen the order; then prune again."""
        # Learned before the lenient sweep, whose surplus edges would inflate the density.
        objective = self.learning_from(state)
        replace(objective, discount=LENIENT).sweep(state, f"{stage}, sweep 1", passes=1)
        objective.sweep(state, f"{stage}, sweep 2", rivals=rivals)

    def settle(self, state: State, stage: str, most_sweeps: int) -> None:
        for number in range(1, most_sweeps + 1):
            if not self.learning_from(state).sweep(state, f"{stage}, sweep {number}"):
                return


def residual_shapes(state: State) -> np.ndarray | None:
    """Learn the non-Gaussian term from what neither parents nor environment explain."""
    task, private = state.task, []
    for i, rows in enumerate(task.rows):
        residuals, shared = state.residuals(i), state.view(i).values
        residuals -= (residuals * shared).sum(axis=1, keepdims=True) / rows * shared
        private.append(residuals[~task.common])
    # Rows drawn with replacement depart from a Gaussian twice as much by chance.
    return learn_shapes(private, task.rows, overstatement=2.0 if task.resampled else 1.0)
