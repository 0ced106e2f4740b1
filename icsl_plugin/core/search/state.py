"""A population's graphs during the search, and the step that improves one of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..constraints import Constraints
from ..dags import causal_order
from ..design import Design
from .environment import Environment
from .orders import search_order
from .parents import fit_graph
from .penalties import size_penalties
from .problem import Families, Problem, Regression
from .strengths import joint_strengths

T = dict(floor=0.1)


class Task:
    """What stays the same throughout a search."""

    def __init__(
        self, designs: list[Design], constraints: Constraints, common: np.ndarray, sparsity: float
    ) -> None:
        self.designs, self.constraints, self.common = designs, constraints, common
        self.sparsity = sparsity
        self.variables, self.width = len(common), len(designs[0].columns)
        self.rows = np.array([design.rows for design in designs], dtype=float)
        self.allowed = np.repeat(~common[:, None], self.width, axis=1)
        self.allowed[:, : self.variables] = constraints.allowed
        self.required = np.zeros((self.variables, self.width + 1), dtype=bool)
        self.required[:, : self.variables] = constraints.required_edges
        self.size_costs = {
            rows: np.exp(np.minimum(size_penalties(rows, self.width) / rows, 50))
            for rows in {design.rows for design in designs}
        }


class Update(NamedTuple):
    order: np.ndarray
    parents: np.ndarray
    coefficients: np.ndarray
    gains: np.ndarray
    score: float
    residuals: np.ndarray
    loadings: np.ndarray
    noise: np.ndarray


@dataclass
class State:
    task: Task
    orders: np.ndarray  # (m, p)
    parents: np.ndarray  # (m, p, candidates) bool
    coefficients: np.ndarray  # (m, p, columns)
    gains: np.ndarray  # (m, p, columns)
    scores: np.ndarray  # (m,) each one's score at its last step
    environment: Environment | None = None

    @classmethod
    def empty(cls, task: Task) -> State:
        count = len(task.designs)
        order = causal_order(task.constraints.precedes)
        return cls(
            task,
            np.tile(order, (count, 1)),
            np.tile(task.required, (count, 1, 1)),
            *np.zeros((2, count, task.variables, task.width)),
            np.zeros(count),
        )

    @property
    def edges(self) -> np.ndarray:
        """(m, p, columns) the parents without the environment."""
        return self.parents[:, :, :-1]

    def residuals(self, i: int, coefficients: np.ndarray) -> np.ndarray:
        columns = self.task.designs[i].columns
        return columns[: self.task.variables] - coefficients @ columns

    def attach_environment(self, residuals: np.ndarray | None = None) -> None:
        """Start the factor model from these residuals, or else from the present graphs'."""
        if residuals is None:
            residuals = np.array([self.residuals(*pair) for pair in enumerate(self.coefficients)])
        present = np.array([design.present for design in self.task.designs])
        self.environment = Environment(residuals, present, ~self.task.common)
        self.environment.refresh(5, prior_rows=1.0)

    def private_residuals(self, i: int) -> np.ndarray:
        """What neither the parents nor the other individuals explain."""
        residuals = self.residuals(i, self.coefficients[i])
        if self.environment is None:
            return residuals
        evidence, precision = self.environment.without(i)
        shared = self.environment.loadings[i][:, None] * evidence / precision
        return residuals - shared * self.environment.present[i]

    def refit(self, rounds: int) -> np.ndarray:
        """Estimate the strengths of the present graphs afresh; return their standard errors."""
        designs, environment = self.task.designs, self.environment
        if environment is None:
            with np.errstate(all="ignore"):
                variances = np.where(self.edges, self.coefficients**2 / self.gains, 0.0)
            variances = np.nan_to_num(variances, posinf=0.0) / self.task.rows[:, None, None]
        else:
            variances = np.zeros_like(self.coefficients)
            for _ in range(rounds):
                environment.refresh(3)
                for effect in range(self.task.variables):
                    self.coefficients[:, effect], variances[:, effect] = joint_strengths(
                        designs, self.parents, environment, effect
                    )
                environment.reset([self.residuals(*pair) for pair in enumerate(self.coefficients)])
            environment.refresh(3)
        rows = self.task.rows[:, None]
        spare = np.maximum(rows - 1 - self.parents.sum(axis=2), 1)
        return np.sqrt(np.maximum(variances, 0) * (rows / spare)[:, :, None])

    def total(self, costs: np.ndarray) -> float:
        self.refit(1)
        price = (
            np.log(np.where(self.edges, costs[:, :, :-1], 1.0)).sum(axis=(1, 2)) @ self.task.rows
        )
        return self.environment.deviances().sum() + price

    def problem(
        self, i: int, costs: np.ndarray, shape_weight: float
    ) -> tuple[Problem, np.ndarray, np.ndarray]:
        """Individual i's problem, the spread of its view of the environment, and its doubt."""
        task, design = self.task, self.task.designs[i]
        gram = np.empty((task.width + 1, task.width + 1))
        gram[:-1, :-1] = design.gram
        cross = np.zeros((task.variables, task.width + 1))
        if self.environment is None:
            view = design.columns[: task.variables]
            spread = doubt = np.ones(task.variables)
        else:
            evidence, precision = self.environment.without(i)
            share = self.environment.present[i] / design.rows
            view = evidence / precision
            view -= (view @ share)[:, None]
            view *= design.present
            spread = np.sqrt(np.maximum((view * view) @ share, 1e-200))
            view /= spread[:, None]
            doubt = (1 / precision) @ share
            cross[:, :-1] = view @ design.columns.T / design.rows
            cross[:, -1] = np.where(spread > 1e-6, 1 + 1e-9, 0.0)
        problem = Problem(
            design.columns,
            view,
            gram,
            cross,
            costs,
            task.size_costs[design.rows],
            task.required,
            task.constraints.precedes,
            float(design.rows),
            shape_weight,
        )
        return problem, spread, doubt

    def improve(self, i: int, costs: np.ndarray, shape_weight: float, passes: int) -> Update:
        """Search individual i's graph with the others held fixed. Changes nothing yet."""
        problem, spread, doubt = self.problem(i, costs, shape_weight)
        scratch = Regression.of(problem)
        order = self.orders[i].copy()
        families, trial = Families.of(self.parents[i]), Families.of(self.parents[i])
        coefficients, gains = np.empty((2, *families.parents.shape))
        place, unexplained = np.empty((2, len(order)))
        amended: Problem | None = problem
        while amended is not None:
            search_order(amended, scratch, families, trial, order, place, passes)
            fit_graph(amended, scratch, families.parents, coefficients, gains, unexplained)
            amended = _obeying_paths(amended, self.task.constraints, families.parents, gains)
        loadings = coefficients[:, -1] / spread
        noise = np.maximum(unexplained - loadings**2 * doubt, T["floor"] * unexplained)
        residuals = self.residuals(i, coefficients[:, :-1])
        return Update(
            order,
            families.parents,
            coefficients[:, :-1],
            gains[:, :-1],
            families.score.sum(),
            residuals,
            loadings,
            noise,
        )

    def apply(self, i: int, update: Update) -> bool:
        """Take over an update; say whether the graph changed."""
        changed = not np.array_equal(self.edges[i], update.parents[:, :-1])
        self.orders[i], self.parents[i], self.scores[i] = update.order, update.parents, update.score
        self.coefficients[i], self.gains[i] = update.coefficients, update.gains
        if self.environment is not None:
            self.environment.replace(i, update.residuals, update.loadings, update.noise)
        return changed


def _obeying_paths(
    problem: Problem, constraints: Constraints, parents: np.ndarray, gains: np.ndarray
) -> Problem | None:
    """Restate broken path constraints as constraints on edges; None if all are met."""
    if not constraints.has_paths:
        return None
    variables = len(parents)
    edges = parents[:, :variables]
    kept = constraints.enforce(edges, gains[:, :variables])
    if (edges & ~kept).any():
        cost = problem.cost.copy()
        cost[:, :variables][edges & ~kept] = np.inf
        return problem._replace(cost=cost)
    if (kept & ~edges).any():
        required = problem.required.copy()
        required[:, :variables] |= kept & ~edges
        return problem._replace(required=required)
    return None
