"""First graphs for an aligned population. Each start escapes traps that hold the others."""

from __future__ import annotations

import numpy as np

from ..dags import causal_order
from ..paper import j_orders
from .state import State, Task
from .sweeps import Objective

_AGREEMENT = 0.9  # the F1 between two starts' graphs at which a third would add nothing


def first_graphs(task: Task, objective: Objective) -> list[State]:
    states: list[State] = []
    for start in (_from_icsl_j, _from_empty, _from_separate):
        if len(states) == 2 and _agree(states[0].edges, states[1].edges):
            break
        if (state := start(task, objective)) is not None:
            objective.shake(state, f"start {len(states) + 1}")
            states.append(state)
    return states


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(2 * (first & second).sum() >= _AGREEMENT * (first.sum() + second.sum()))


def _from_separate(task: Task, objective: Objective) -> State:
    """Ignore the environment at first: it would absorb an edge that everybody has."""
    state = State.empty(task)
    objective.sweep(state, "start from separate graphs", passes=1)
    state.attach_environment()
    return state


def _from_empty(task: Task, objective: Objective) -> State:
    """Take the data themselves as residuals. This needs the fewest rows."""
    state = State.empty(task)
    state.attach_environment()
    objective.sweep(state, "start from empty graphs", passes=1)
    return state


def _from_icsl_j(task: Task, objective: Objective) -> State | None:
    """Take ICSL-J's orders and residuals, where there are rows enough. Best at low noise."""
    private = np.flatnonzero(~task.common)
    if len(private) < 2:
        return None
    residuals = np.array([design.columns[: task.variables] for design in task.designs])
    try:
        orders, unmixing = j_orders(residuals[:, private].swapaxes(1, 2))
    except np.linalg.LinAlgError:
        return None
    residuals[:, private] = unmixing @ residuals[:, private]
    state = State.empty(task)
    ranks = np.full(state.orders.shape, -1)
    ranks[:, private] = np.argsort(orders, axis=1)
    state.orders[:] = [causal_order(task.constraints.precedes, rank) for rank in ranks]
    state.environment = task.environment_of(residuals, slice(None))
    objective.sweep(state, "start from ICSL-J", passes=0)
    return state
