"""What pictures need of a graph and of a fit. The layer above provides both."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..core.types import Estimate, Options
from ..data.population import Population
from .chart import MIXED_SIGNS, NO_SIGN


class Looks(NamedTuple):
    """What tables and pictures say of edges, beyond their strengths."""

    shapes: np.ndarray  # positions in SHAPES
    sizes: np.ndarray  # standardised strengths; for a curve, the spread of all that it adds
    signless: np.ndarray  # bool: it rises and falls, or joins levels that have no order


class CurveView(NamedTuple):
    """An edge's curve, and the rows behind it. Categories stand as their codes."""

    table: pd.DataFrame  # as from `Graph.curve`
    causes: np.ndarray
    effects: np.ndarray  # less what the other causes add


class Drawable(Protocol):
    """One graph. Every matrix is [effect, cause]."""

    @property
    def name(self) -> Hashable: ...
    @property
    def feature_names_in_(self) -> np.ndarray: ...
    @property
    def adjacency_matrix_(self) -> np.ndarray: ...
    @property
    def undecided_(self) -> np.ndarray: ...
    @property
    def edge_frequency_(self) -> np.ndarray | None: ...
    @property
    def _standardised(self) -> np.ndarray | None: ...
    @property
    def _population_frequency(self) -> np.ndarray | None: ...
    @property
    def _levels(self) -> np.ndarray | None: ...
    @property
    def _doubts(self) -> np.ndarray | None: ...
    @property
    def _shapes(self) -> np.ndarray | None: ...
    @property
    def _signless(self) -> np.ndarray | None: ...
    @property
    def _pair_frequency(self) -> np.ndarray | None: ...
    @property
    def _mixed_signs(self) -> np.ndarray | None: ...
    @property
    def _required(self) -> np.ndarray | None: ...
    @property
    def _lag(self) -> int: ...


class Fitted(Protocol):
    """A population with everyone's graphs."""

    @property
    def population(self) -> Population: ...
    @property
    def options(self) -> Options: ...
    @property
    def estimate(self) -> Estimate: ...
    @property
    def names(self) -> np.ndarray: ...
    @property
    def spreads(self) -> np.ndarray: ...
    @property
    def seen_tables(self) -> Sequence[np.ndarray]: ...
    @property
    def levels(self) -> np.ndarray: ...
    @property
    def doubts(self) -> np.ndarray: ...
    @property
    def looks(self) -> Looks: ...
    def curve_view(self, holders: list[int], lag: int, effect: int, cause: int) -> CurveView: ...
    def position(self, individual: Any) -> int: ...
    def residuals(self, position: int) -> np.ndarray: ...
    def seen_residuals(self, position: int) -> np.ndarray: ...


def unit_free_strengths(graph: Drawable) -> np.ndarray:
    if graph._standardised is not None:
        return graph._standardised * (graph.adjacency_matrix_ != 0)
    return graph.adjacency_matrix_ / (np.abs(graph.adjacency_matrix_).max() or 1)


def signless_edges(graph: Drawable) -> np.ndarray:
    return (graph.adjacency_matrix_ != 0) & (False if graph._signless is None else graph._signless)


def edges_without_a_sign(graph: Drawable) -> dict[str, np.ndarray]:
    """By the reason, the edges whose strength's sign would mislead."""
    mixed = (graph.adjacency_matrix_ != 0) & (
        False if graph._mixed_signs is None else graph._mixed_signs
    )
    masks = {NO_SIGN: signless_edges(graph), MIXED_SIGNS: mixed}
    return {reason: mask for reason, mask in masks.items() if mask.any()}


def doubts_of(graph: Drawable) -> np.ndarray:
    """Positions in DOUBTS. A graph that gives no reasons doubts only directions."""
    reasons = 1 if graph._doubts is None else np.maximum(graph._doubts, 1)
    return reasons * (graph.undecided_ & (graph.adjacency_matrix_ != 0))
