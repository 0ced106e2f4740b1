"""The search as a whole: several starts, sweeps over the individuals, then the strengths."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ..dags import causal_order
from ..paper import j_orders
from ..runtime import Runtime
from ..types import Solution
from . import penalties
from .directions import reversible_alike, reversible_nearby
from .parents import negentropy
from .state import State, Task

T = dict(
    n1=3,
    n2=8,
    em=2,
    prior=0.0,
    starts=("plain", "empty", "j"),
    n15=0,
    shape=1.0,
    passes=10,
    cross=1,
)


@dataclass
class Search:
    task: Task
    runtime: Runtime
    share: bool = False
    shape_weight: float = 0.0
    price_environment: bool = False

    def costs(self, state: State, learned: bool = True) -> np.ndarray:
        task = self.task
        rates = penalties.base_rates(state.edges if learned else None, task.allowed)
        shared = (
            penalties.shared_rates(state.edges, rates, state.edges.astype(float))
            if self.share
            else None
        )
        edges = task.sparsity * penalties.edge_penalties(task.rows, rates, shared)
        costs = np.empty(state.parents.shape)
        costs[:, :, :-1] = np.where(
            task.allowed, np.exp(np.minimum(edges / task.rows[:, None, None], 30)), np.inf
        )
        costs[:, :, -1] = (task.rows ** (self.price_environment * penalties.T["env"] / task.rows))[
            :, None
        ]
        return costs

    def sweep(
        self, state: State, stage: str, passes: int | None = None, learned: bool = True
    ) -> int:
        passes = T["passes"] if passes is None else passes
        count = len(state.orders)
        costs = self.costs(state, learned)
        if state.environment is not None:
            state.environment.refresh(T["em"], T["prior"])
        self.runtime.stage(stage, count)
        size = count if state.environment is None else max(1, count // 8)
        changed = 0
        for start in range(0, count, size):
            block = range(start, min(start + size, count))
            updates = self.runtime.map(
                lambda i: state.improve(i, costs[i], self.shape_weight, passes), block
            )
            changed += sum(map(state.apply, block, updates))
        return changed

    def settle(self, state: State, stage: str, sweeps: int) -> None:
        for number in range(sweeps):
            if not self.sweep(state, f"{stage}, sweep {number + 1}") and number:
                break

    def start(self, kind: str) -> State | None:
        task = self.task
        state = State.empty(task)
        if kind == "plain":
            self.sweep(state, "first graphs", learned=False)
            state.attach_environment()
        elif kind == "empty":
            state.attach_environment()
            self.sweep(state, "empty start", learned=False)
        else:
            private = np.flatnonzero(~task.common)
            residuals = np.array([design.columns[: task.variables] for design in task.designs])
            try:
                orders, unmixing = j_orders(residuals[:, private].swapaxes(1, 2))
            except np.linalg.LinAlgError:
                return None
            residuals[:, private] = unmixing @ residuals[:, private]
            ranks = np.full(state.orders.shape, -1)
            ranks[:, private] = np.argsort(orders, axis=1)
            state.orders[:] = [causal_order(task.constraints.precedes, rank) for rank in ranks]
            state.attach_environment(residuals)
            self.sweep(state, "ICSL-J start", passes=0, learned=False)
        return state


def non_gaussian(state: State) -> bool:
    statistics = []
    for i, design in enumerate(state.task.designs):
        residuals = state.private_residuals(i)[~state.task.common]
        spreads = np.sqrt((residuals**2).sum(axis=1) / design.rows)
        statistics += [
            2 * design.rows * negentropy(values, spread, float(design.rows))
            for values, spread in zip(residuals, spreads, strict=True)
            if spread > 1e-6
        ]
    if not statistics:
        return False
    count = len(statistics)
    return bool(min(chdtrc(2 * count, sum(statistics)), count * chdtrc(2, max(statistics))) < 1e-3)


def search(task: Task, aligned: bool, share: bool, runtime: Runtime, marks: bool) -> Solution:
    run = Search(task, runtime)
    if aligned:
        states = [state for kind in T["starts"] if (state := run.start(kind))]
        for state in states:
            run.settle(state, "start", T["n1"])
        run.share, run.price_environment = share, True
        for state in states:
            run.settle(state, "start", T["n15"])
        state = min(states, key=lambda state: state.total(run.costs(state)))
    else:
        state = State.empty(task)
        run.sweep(state, "first graphs", learned=False)
    run.shape_weight = T["shape"] * float(non_gaussian(state))
    if not aligned:
        run.settle(state, "directions", 2)
    run.share = share
    run.settle(state, "refining", T["n2"])
    errors = state.refit(3)
    undecided = np.zeros((len(task.designs), task.variables, task.variables), dtype=bool)
    if marks:
        undecided = _undecided(run, state, nearby=True)
    if state.environment is None:
        return Solution("search", state.coefficients, errors, undecided, state.orders)
    return Solution(
        "search",
        state.coefficients,
        errors,
        undecided,
        state.orders,
        *state.environment.in_model_units(),
    )


def mark_undecided(task: Task, solution: Solution, aligned: bool, runtime: Runtime) -> np.ndarray:
    state = State.empty(task)
    state.orders[:], state.coefficients[:] = solution.orders, solution.coefficients
    state.edges[:] = solution.coefficients != 0
    if aligned:
        state.parents[:, :, -1] = ~task.common
        state.attach_environment()
    run = Search(task, runtime, shape_weight=float(non_gaussian(state)))
    return _undecided(run, state, nearby=False)


def _undecided(run: Search, state: State, nearby: bool) -> np.ndarray:
    variables = run.task.variables
    costs = run.costs(state)
    same_row = costs[:, :, :variables]
    same_row[:] = np.where(
        np.isinf(same_row), np.inf, np.minimum(same_row, same_row.swapaxes(1, 2))
    )

    def mark(i: int) -> np.ndarray:
        problem = state.problem(i, costs[i], run.shape_weight)[0]
        marked = reversible_alike(problem, state.parents[i])
        if nearby:
            marked |= reversible_nearby(problem, state.parents[i], state.orders[i])
        return marked

    run.runtime.stage("checking directions", len(costs))
    return np.array(run.runtime.map(mark, range(len(costs))))
