"""What the explorer shows and what it can do, in plain Python."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.output import csv_text
from ..datasets.real import Dataset
from ..datasets.simulation import SimulatedPopulation
from ..drawing.comparison import Comparison, compare, reference_matrices
from ..drawing.graph_svg import standalone_svg
from ..drawing.layout import arrange
from ..drawing.markup import render
from ..drawing.scene import Scene, compose, layout_for, unit_free_strengths
from ..drawing.strengths import Strengths
from ..errors import ICSLError
from ..estimator import ICSL
from ..results.graph import Graph
from .recipe import Edge, as_knowledge, python_code, refitted, with_rules

CONSENSUS, TRUTH, NOTHING = "consensus", "truth", "nothing"
Choice = int | str  # an individual's position, or one of the three words above


class Findings:
    """One fitted model, with what has been worked out from it so far."""

    def __init__(self, model: ICSL) -> None:
        # A copy, so that the user may go on to change or refit their own model.
        self.model = ICSL(**model.get_params())._adopt(model._fitted, model._key_columns, False)
        self.fit = model._fitted
        self.strengths = [Strengths(self.fit, lag) for lag in range(self.fit.options.lags + 1)]
        self.bootstrap: Any = None
        self.bootstrap_edges: pd.DataFrame | None = None
        self.n_draws: int | None = None

    @cached_property
    def groups(self) -> list[str]:
        return self.model._subgroup_names()

    @cached_property
    def diagnosis(self) -> Any:
        return self.model.diagnose()


class ExplorerState:
    """Set the attributes, then read `graph`, `comparison` or `scene`."""

    def __init__(self, model: ICSL, truth: Any = None) -> None:
        self.model = model
        self.findings = Findings(model)
        self.names = model._fitted.names
        self.individuals = model._fitted.population.individuals
        self.truths = None if truth is None else self._read_truth(truth)
        self.shown: Choice = CONSENSUS
        self.against: Choice = NOTHING
        self.threshold = 0.5
        self.min_strength = 0.0
        self.lag = 0
        self.own_layout = False
        self.selected: tuple[int, ...] = ()  # nothing, a node, or (cause, effect)
        self.rules: dict[Edge, str] = {}
        self._first_prior, self._first_knowledge = model.prior_knowledge, as_knowledge(model)
        self._layout = arrange(self.names, self.strengths.frequency)

    @property
    def strengths(self) -> Strengths:
        return self.findings.strengths[self.lag]

    @property
    def position(self) -> int | None:
        return None if isinstance(self.shown, str) else self.shown

    def graph(self, choice: Choice | None = None) -> Graph:
        """The graph on show, or another, without the edges that are too weak."""
        choice = self.shown if choice is None else choice
        graph = self.strengths.graph(None if isinstance(choice, str) else choice, self.threshold)
        strong = np.abs(unit_free_strengths(graph)) >= self.min_strength
        return replace(
            graph,
            adjacency_matrix_=np.where(strong, graph.adjacency_matrix_, 0),
            undecided_=graph.undecided_ & strong,
        )

    def reference(self) -> np.ndarray | None:
        """The matrix to compare with. A truth says nothing about lagged edges."""
        if self.against == NOTHING:
            return None
        if self.against != TRUTH:
            return self.graph(self.against).adjacency_matrix_
        if self.truths is None or self.lag:
            return None
        if self.position is not None:
            return self.truths[self.position]
        votes = (self.truths != 0).mean(axis=0)
        return ((votes > self.threshold) | (votes == 1)).astype(float)

    def comparison(self) -> Comparison | None:
        reference = self.reference()
        return None if reference is None else compare(self.graph(), reference)

    def scene(self) -> Scene:
        graph, reference = self.graph(), self.reference()
        layout = self._layout
        if self.own_layout:
            # Laid out with its weak edges too, so that the strength slider moves no node.
            whole = self.strengths.graph(self.position, self.threshold)
            layout = layout_for(whole, reference if self.against == TRUTH else None, own=True)
        return compose(graph, layout, reference)

    def outvoted(self) -> int:
        """How many edges won the vote but would close a cycle or a forbidden path."""
        if self.position is not None:
            return 0
        votes = self.strengths.frequency
        kept = self.strengths.graph(None, self.threshold).adjacency_matrix_ != 0
        return int((((votes > self.threshold) | (votes == 1)) & ~kept).sum())

    def refit(self, **settings: Any) -> None:
        """Nothing changes unless the fit succeeds."""
        self.model = refitted(self.findings.model, **settings)
        self.findings = Findings(self.model)
        self.lag = min(self.lag, self.findings.fit.options.lags)
        frequency = self.findings.strengths[0].frequency
        if not self._layout.suits(frequency):
            self._layout = arrange(self.names, frequency)

    def rule_on_selected(self, rule: str) -> None:
        """Refit with the selected edge "forbidden" or "required" in every individual."""
        if len(self.selected) != 2 or self.lag:
            raise ICSLError("Select a same-row edge first.")
        cause, effect = self.names[list(self.selected)]
        rules = self.rules | {(cause, effect): rule}
        self.refit(prior_knowledge=with_rules(self._first_knowledge, rules))
        self.rules = rules

    def clear_rules(self) -> None:
        self.refit(prior_knowledge=self._first_prior)
        self.rules = {}

    def run_bootstrap(self, n_draws: int, on_draw: Callable[[int, int], object]) -> None:
        findings = self.findings
        findings.bootstrap = findings.model.bootstrap(n_sampling=n_draws, _on_draw=on_draw)
        findings.bootstrap_edges, findings.n_draws = findings.bootstrap.edges(), n_draws

    def draw_shares(self) -> pd.Series:
        """Each edge's share of the bootstrap's draws; for the consensus, the individuals' mean."""
        draws: Any = self.findings.bootstrap_edges
        draws, voters = draws[draws.lag == self.lag], len(self.individuals)
        if self.position is not None:
            draws, voters = draws[draws.individual.isin([self.individuals[self.position]])], 1
        return (draws.groupby(["cause", "effect"]).probability.sum() / voters).rename("draws")

    def code(self) -> str:
        return python_code(self.findings.model, self.findings.n_draws)

    def svg(self) -> str:
        return render(standalone_svg(self.scene()))

    def csv(self) -> str:
        return csv_text(self.graph().edges())

    def _read_truth(self, truth: Any) -> np.ndarray:
        size = len(self.individuals)
        if isinstance(truth, Mapping):
            if lacking := [name for name in self.individuals if name not in truth]:
                raise ICSLError(f"truth has no graph for the individual {lacking[0]!r}. Add one.")
            truth = [truth[name] for name in self.individuals]
        matrices = reference_matrices(truth, self.names)
        if len(matrices) not in (1, size):
            raise ICSLError(
                f"truth holds {len(matrices)} graphs for {size} individuals. Give one for "
                "everyone, or one each."
            )
        return np.broadcast_to(matrices, (size, *matrices.shape[1:]))


def open_state(
    source: Any, truth: Any, individual: Hashable | None, time: Hashable | None
) -> ExplorerState:
    """Start from a fitted model, a data set or plain data."""
    if isinstance(source, ICSL):
        if individual is not None or time is not None:
            raise ICSLError("individual= and time= describe data. A fitted model needs neither.")
        return ExplorerState(source, truth)
    if isinstance(source, Dataset | SimulatedPopulation):
        if truth is None:
            truth = source.truth if isinstance(source, Dataset) else source.adjacency_matrices
        source = source.data
    return ExplorerState(ICSL().fit(source, individual=individual, time=time), truth)
