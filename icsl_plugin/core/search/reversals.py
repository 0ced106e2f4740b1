"""Reversals that several individuals must make together, or not at all.

When a group has the same edge the wrong way round, each member is held there by the others:
through the shared structure, and through an environment estimated from their wrong residuals.
So the two directions are also compared for the group as a whole. On reversal both ends keep
all the other parents of either, so that the two directions describe the same covariances.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..dags import causal_order, reachability
from .environment import refresh
from .parents import score_family
from .problem import Regression
from .state import State


@dataclass(frozen=True)
class Reversal:
    cause: int
    effect: int
    members: list[int]  # they have cause → effect now
    gain: float  # by how much the score would fall


def by_environment(state: State) -> list[Reversal]:
    """Weigh the edges of the majority by refitting both ends' environment in each direction."""
    assert state.environment is not None
    reversible = _reversible(state)
    reversals = []
    for effect, cause in np.argwhere(2 * reversible.sum(axis=0) > len(reversible)).tolist():
        members = np.flatnonzero(reversible[:, effect, cause]).tolist()
        ends = np.array([cause, effect, cause, effect])
        residuals = np.ascontiguousarray(state.environment.residuals[:, ends])
        for i in members:
            design = state.task.designs[i]
            others = np.flatnonzero(_other_parents(state, i, cause, effect))
            pair = design.columns[ends[:2]]
            pair -= _slopes(design.gram, others, ends[:2]).T @ design.columns[others]
            (first, both), (_, second) = pair @ pair.T + 1e-12
            residuals[i] = [[1, 0], [-both / first, 1], [1, -both / second], [0, 1]] @ pair
        environment = state.task.environment_of(residuals, ends)
        refresh(environment, 5, 0.0)
        gain = float(environment.deviances() @ [1, 1, -1, -1])
        reversals.append(Reversal(cause, effect, members, gain))
    return reversals


def by_pooled_evidence(
    state: State, costs: np.ndarray, shapes: np.ndarray | None
) -> list[Reversal]:
    """Add up the evidence of individuals in whom a pair has the same other parents."""
    who, effects, causes = np.nonzero(_reversible(state))
    covered = (state.edges[who, effects] != state.edges[who, causes]).sum(axis=1) == 1
    # For each such family and direction: who has it, and what reversal would gain them.
    members: dict[tuple[int, int, bytes], list[int]] = defaultdict(list)
    gains: dict[tuple[int, int, bytes], float] = defaultdict(float)
    for i in np.unique(who[covered]).tolist():
        problem = state.problem(i, state.view(i), costs[i], shapes)
        scratch = Regression.of(problem)
        own = covered & (who == i)
        for effect, cause in zip(effects[own].tolist(), causes[own].tolist(), strict=True):
            family = cause, effect, state.edges[i, cause].tobytes()
            members[family].append(i)
            for variable, other in ((effect, cause), (cause, effect)):
                parents = state.parents[i, variable].copy()
                gains[family] += score_family(problem, scratch, variable, parents)
                parents[other] ^= True
                gains[family] -= score_family(problem, scratch, variable, parents)
    reversals = []
    for (cause, effect, others), group in members.items():
        gain = gains[cause, effect, others] - gains.get((effect, cause, others), 0.0)
        reversals.append(Reversal(cause, effect, group, gain))
    return reversals


def reverse(state: State, reversals: list[Reversal]) -> bool:
    """Carry out the reversals that gain, the best first. Say whether there were any.

    The graphs then need a sweep, to prune them and to check them against the knowledge.
    """
    task = state.task
    touched = np.zeros(state.orders.shape, dtype=bool)
    for reversal in sorted(reversals, key=lambda each: -round(each.gain, 4)):
        if reversal.gain < 1e-4:
            break
        cause, effect = reversal.cause, reversal.effect
        for i in reversal.members:
            edges = state.edges[i].copy()
            edges[[cause, effect]] = _other_parents(state, i, cause, effect)
            edges[cause, effect] = True
            ordering = edges[:, : task.variables] | task.constraints.precedes
            if touched[i, [cause, effect]].any() or reachability(ordering).diagonal().any():
                continue
            touched[i, [cause, effect]] = True
            state.edges[i] = edges
            state.orders[i] = causal_order(ordering, np.argsort(state.orders[i]))
            for variable in (cause, effect):
                parents = np.flatnonzero(edges[variable])
                state.coefficients[i, variable] = 0.0
                slopes = _slopes(task.designs[i].gram, parents, np.array([variable]))
                state.coefficients[i, variable, parents] = slopes[:, 0]
    return bool(touched.any())


def _reversible(state: State) -> np.ndarray:
    """(m, p, p) the edges that the knowledge lets turn, and that no longer path runs beside."""
    edges = state.edges[:, :, : state.task.variables]
    detours = reachability(edges).astype(np.float32) @ edges.astype(np.float32) > 0
    return edges & ~detours & state.task.constraints.allowed.T


def _other_parents(state: State, i: int, cause: int, effect: int) -> np.ndarray:
    others = state.edges[i, cause] | state.edges[i, effect]
    others[cause] = False
    return others


def _slopes(gram: np.ndarray, causes: np.ndarray, effects: np.ndarray) -> np.ndarray:
    rows = gram[causes]
    return np.linalg.solve(rows[:, causes], rows[:, effects])
