"""The search as a whole: first graphs, sweeps over the individuals, then the strengths."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..runtime import Runtime
from ..types import Solution
from . import reversals
from .directions import DECISIVE, undecided_edges
from .penalties import Prior
from .starts import first_graphs
from .state import State, Task
from .strengths import refit
from .sweeps import LENIENT, Objective, residual_shapes

_MOST_SWEEPS = 6
_MOST_REVERSAL_ROUNDS = 4


def search(task: Task, aligned: bool, share: bool, runtime: Runtime) -> Solution:
    """Learn the graphs. `share` favours the edges of similar graphs."""
    find = _search_aligned if aligned else _search_unaligned
    state, objective, doubtful = find(task, share, Objective(runtime, Prior.guess(task.allowed)))
    errors = refit(state)
    undecided = np.zeros((*state.orders.shape, task.variables), dtype=bool)
    if not task.resampled:
        undecided = undecided_edges(state, objective, reselect=True)
        for reversal in doubtful:
            undecided[reversal.members, reversal.effect, reversal.cause] = True
    shared = () if state.environment is None else state.environment.in_model_units(task.common)
    return Solution("search", state.coefficients, errors, undecided, state.orders, *shared)


def mark_undecided(task: Task, solution: Solution, aligned: bool, runtime: Runtime) -> Solution:
    """Judge the directions in another method's graphs by the search's likelihood."""
    state = State.empty(task)
    state.orders[:], state.coefficients[:] = solution.orders, solution.coefficients
    state.edges[:] = solution.coefficients != 0
    if aligned:
        state.parents[:, :, -1] = ~task.common
        state.attach_environment()
    objective = Objective(runtime, Prior.guess(task.allowed), shapes=residual_shapes(state))
    return replace(solution, undecided=undecided_edges(state, objective, reselect=False))


def _search_aligned(
    task: Task, share: bool, objective: Objective
) -> tuple[State, Objective, list[reversals.Reversal]]:
    """Also returns the majority's edges that would fit about as well if all reversed them."""
    states = first_graphs(task, objective)
    objective = replace(objective, share_structure=share, price_environment=True)
    state, *rivals = sorted(states, key=objective.learning_from(states[0]).total)

    objective = replace(objective, shapes=residual_shapes(state))
    objective.shake(state, "merging the starts", rivals)
    # With little private noise, sweeps alone bring the strengths to rest too slowly.
    refit(state)
    objective.settle(state, "refining", _MOST_SWEEPS)

    objective = objective.learning_from(state)
    weighed = reversals.by_environment(state)
    for _ in range(_MOST_REVERSAL_ROUNDS):
        trial = state.copy()
        if not reversals.reverse(trial, weighed):
            break
        trial.attach_environment()
        refit(trial)
        objective.settle(trial, "reversing common edges", _MOST_SWEEPS)
        if objective.total(trial) >= objective.total(state):
            break
        state, weighed = trial, reversals.by_environment(trial)
    return state, objective, [each for each in weighed if abs(each.gain) < DECISIVE]


def _search_unaligned(
    task: Task, share: bool, objective: Objective
) -> tuple[State, Objective, list[reversals.Reversal]]:
    state = State.empty(task)
    replace(objective, discount=LENIENT).sweep(state, "first graphs")
    objective = replace(objective, shapes=residual_shapes(state))
    objective.shake(state, "finding directions")

    objective = replace(objective, share_structure=share, shapes=residual_shapes(state))
    objective.shake(state, "comparing individuals")
    for _ in range(_MOST_REVERSAL_ROUNDS if share else 0):
        costs = objective.even_handed_costs(state)
        weighed = reversals.by_pooled_evidence(state, costs, objective.shapes)
        if not reversals.reverse(state, weighed):
            break
    objective.settle(state, "refining", _MOST_SWEEPS)
    return state, objective.learning_from(state), []
