"""What the explorer shows and what it can do, in plain Python."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.knowledge import Edge
from ..data.names import counted
from ..drawing.cards import edge_rows
from ..drawing.chart import Chart
from ..drawing.comparison import VERDICTS, Comparison, compare, reference_matrices
from ..drawing.layout import Layout, arrange
from ..drawing.matrix import is_large, matrix_chart, read_networks
from ..drawing.scene import Scene, compose, layout_for, neighbourhood
from ..drawing.sources import unit_free_strengths
from ..drawing.strengths import Strengths
from ..errors import ICSLError, ICSLWarning
from ..estimator import ICSL
from ..inference.lookup import require_several
from ..results.graph import Graph
from .findings import Findings
from .recipe import Origin, Recipe, with_rules
from .scores import read_scores

CONSENSUS, TRUTH, NOTHING = "consensus", "truth", "nothing"
ARROWS, MATRIX, NEIGHBOURHOOD = "arrows", "matrix", "neighbourhood"
Choice = int | str  # an individual's position, or CONSENSUS, TRUTH or NOTHING


class ExplorerState:
    """Set the attributes, then read `graph`, `comparison`, `picture` or `edges`."""

    def __init__(
        self, recipe: Recipe, truth: Any, scores: Any, networks: Any, origin: Origin, model: ICSL
    ) -> None:
        self.model = model  # only for the user to take away
        self.findings = Findings(recipe)
        self.names = recipe.fit.names
        self.individuals = recipe.fit.population.individuals
        self.is_single = recipe.fit.population.is_single
        if scores is not None:
            require_several(recipe.fit.population, "scores=")
        self.truths = None if truth is None else self._read_truth(truth)
        self.scores = read_scores(scores, self.individuals)
        self.score: pd.Series | None = None  # the one of them on show
        self.networks = read_networks(networks, self.names)
        self.shown: Choice = 0 if self.is_single else CONSENSUS
        self.against: Choice = NOTHING
        self.reference_condition: list[Hashable] | None = None  # for the shifts
        self.threshold = 0.5
        self.min_strength = 0.0
        self.lag = 0
        self.style = MATRIX if is_large(self.names) or networks is not None else ARROWS
        self.colour = "strength"
        self.own_layout = False
        self.selected: tuple[int, ...] = ()  # nothing, a node, or (cause, effect)
        self.rules: dict[Edge, str] = {}
        self._origin = origin
        self._first = recipe
        self._layout: Layout | None = None
        self._centre: int | None = None

    @property
    def strengths(self) -> Strengths:
        return self.findings.strengths[self.lag]

    @property
    def position(self) -> int | None:
        return None if isinstance(self.shown, str) else self.shown

    def graph(self, choice: Choice | None = None) -> Graph:
        """The graph on show, or another, without the edges that are too weak."""
        choice = self.shown if choice is None else choice
        position = None if isinstance(choice, str) else choice
        graph = self.findings.graph(position, self.threshold, self.lag)
        strong = np.abs(unit_free_strengths(graph)) >= self.min_strength
        return replace(
            graph,
            adjacency_matrix_=np.where(strong, graph.adjacency_matrix_, 0),
            undecided_=graph.undecided_ & strong,
            _doubts=None if graph._doubts is None else graph._doubts * strong,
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
        # As in the consensus, the pair is voted on first, and its commoner direction stands.
        held = self.truths != 0
        votes, pairs = held.mean(axis=0), (held | held.swapaxes(1, 2)).mean(axis=0)
        is_linked = (pairs > self.threshold) | (pairs == 1)
        return (is_linked & ((votes >= votes.T) | (votes > pairs / 2))).astype(float)

    def comparison(self) -> Comparison | None:
        reference = self.reference()
        return None if reference is None else compare(self.graph(), reference)

    def title(self) -> str:
        title = self.name_of(self.shown) + (f", lag {self.lag}" if self.lag else "")
        if self.reference() is not None:
            title += f" against {self.name_of(self.against, capital=False)}"
        return title

    def name_of(self, choice: Choice, capital: bool = True) -> str:
        if isinstance(choice, str):
            return CONSENSUS.capitalize() if capital else f"the {choice}"
        label = self.individuals[choice]
        if self.is_single and label == 0:
            return "Graph"
        return label if isinstance(label, str) else f"{'I' if capital else 'i'}ndividual {label}"

    def picture(self) -> Scene | Chart:
        graph, reference = self.graph(), self.reference()
        if self.style == MATRIX:
            options = self.networks, self.colour, reference, self.selected
            return matrix_chart(graph, self.title(), *options)
        if self.style == NEIGHBOURHOOD:
            return neighbourhood(graph, self.centre(), reference)
        if self.own_layout:
            # Laid out with its weak edges too, so that the strength slider moves no node.
            whole = self.findings.graph(self.position, self.threshold, self.lag)
            truth = reference if self.against == TRUTH else None
            return compose(graph, layout_for(whole, truth, own=True), reference)
        self._layout = self._layout or arrange(self.names, self.findings.fit.edge_frequency)
        return compose(graph, self._layout, reference)

    def centre(self) -> int:
        """Whose neighbourhood is on show. It stays while one of its own edges is selected."""
        if self.selected and self._centre not in self.selected:
            self._centre = self.selected[0]
        if self._centre is None:
            present = self.graph().adjacency_matrix_ != 0
            self._centre = int((present | present.T).sum(axis=0).argmax())
        return self._centre

    def edges(self) -> pd.DataFrame:
        """The graph's edges with all that is known of them, and those that only the other has."""
        graph, draws, keys = self.graph(), self.findings.draws, ["cause", "effect"]
        edges = edge_rows(graph)
        if self.position is not None:
            pairs = np.argwhere(graph.adjacency_matrix_.T).tolist()
            own = self.strengths.table(pairs, draws, self.position)
            edges = edges.join(own.filter(["low", "high", "interval", "draws"]))
        elif draws:
            drawn = draws.edges[draws.edges.lag == self.lag].groupby(keys).probability
            shares = (drawn.sum() / len(self.individuals)).rename("draws")
            edges = edges.join(shares, on=keys).fillna({"draws": 0})
        if comparison := self.comparison():
            rows = [(*edge, word) for word in VERDICTS for edge in getattr(comparison, word)]
            verdicts = pd.DataFrame(rows, columns=[*keys, "verdict"])
            edges = edges.merge(verdicts, on=keys, how="right").assign(lag=self.lag)
        return edges

    def outvoted(self) -> int:
        """How many edges won the vote but would close a cycle or a forbidden path."""
        if self.position is not None:
            return 0
        return int(self.findings.fit.vote(self.threshold, lag=self.lag).dropped.sum())

    def refit(self, rules: dict[Edge, str] | None = None, **settings: Any) -> None:
        """Fit with other settings, or other rules on edges. Nothing changes unless it succeeds."""
        rules = self.rules if rules is None else rules
        first = self._first  # whose data no refit has thinned out
        prior = with_rules(first.knowledge, rules) if rules else first.settings.prior_knowledge
        settings = vars(self.findings.recipe.settings) | settings | {"prior_knowledge": prior}
        recipe = first.refitted(**settings)
        self.model, self.findings, self.rules = recipe.to_model(), Findings(recipe), rules
        self.lag = min(self.lag, recipe.fit.options.lags)
        if self._layout and not self._layout.suits(recipe.fit.edge_frequency):
            self._layout = None

    def rule_on_selected(self, rule: str, **settings: Any) -> None:
        """Refit with the selected edge, at this lag, "forbidden" or "required" in everyone."""
        if len(self.selected) != 2:
            raise ICSLError("Select an edge first.")
        cause, effect = self.names[list(self.selected)]
        edge = (cause, effect, self.lag) if self.lag else (cause, effect)
        self.refit(self.rules | {edge: rule}, **settings)

    def take_back(self, edges: Collection[Edge] | None, **settings: Any) -> None:
        """Refit without the rules on these edges, or on all. No refused setting can block that."""
        rules = {} if edges is None else {k: v for k, v in self.rules.items() if k not in edges}
        try:
            self.refit(rules, **settings)
        except ICSLError as refusal:
            self.refit(rules)
            message = (
                f"Taken back, with the model's own settings. The new ones were refused: {refusal}"
            )
            warnings.warn(message, ICSLWarning, stacklevel=2)

    def code(self) -> str:
        return self.findings.recipe.code(self._origin, self.findings.n_draws)

    def _read_truth(self, truth: Any) -> np.ndarray:
        size = len(self.individuals)
        if isinstance(truth, Mapping):
            if lacking := [name for name in self.individuals if name not in truth]:
                raise ICSLError(f"truth has no graph for the individual {lacking[0]!r}. Add one.")
            truth = [truth[name] for name in self.individuals]
        matrices = reference_matrices(truth, self.names)
        if len(matrices) not in (1, size):
            raise ICSLError(
                f"truth holds {len(matrices)} graphs for {counted(size, 'individual')}. Give one "
                "for everyone, or one each."
            )
        return np.broadcast_to(matrices, (size, *matrices.shape[1:]))
