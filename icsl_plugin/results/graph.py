"""One labelled causal graph."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.dags import causal_order, reachability
from ..core.types import DOUBTS, LEVELS, SHAPES
from ..data.categories import Labels, as_labels
from ..data.names import find_variable, listing
from ..errors import ICSLError, ICSLWarning
from .arguments import as_intervention, as_table
from .curves import Edge
from .equations import Equations
from .vote import MIXED_SIGNS

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

_NO_DATA = "This graph has no data behind it. Use one from a fitted model."


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An individual's graph, or a consensus. Get one from ``model[name]`` or ``consensus()``.

    Attributes
    ----------
    name : hashable
        The individual's label, or ``"consensus"``.
    adjacency_matrix_ : ndarray of shape (p, p)
        Strengths in the data's units, ``[effect, cause]``. For an edge that is no straight line,
        the slope of the best one; `curve` gives the edge itself.
    causal_order_ : list of int
        Column indices, causes before effects. Only an edge on a loop can point backwards.
    feature_names_in_ : ndarray of str
        The variables' names.
    undecided_ : ndarray of bool, shape (p, p)
        The edges whose direction the data cannot decide.
    standard_errors_ : ndarray of shape (p, p), or None for a consensus
    edge_frequency_ : ndarray of shape (p, p), or None for an individual
        The share of the voters that have each edge.
    """

    name: Hashable
    adjacency_matrix_: np.ndarray
    causal_order_: list[int]
    feature_names_in_: np.ndarray
    undecided_: np.ndarray
    standard_errors_: np.ndarray | None = None
    edge_frequency_: np.ndarray | None = None
    # For pictures: strengths free of units, and the whole population's edge frequencies,
    # which put a variable in the same place in every graph of one model.
    _standardised: np.ndarray | None = None
    _population_frequency: np.ndarray | None = None
    _levels: np.ndarray | None = None  # positions in LEVELS
    _doubts: np.ndarray | None = None  # positions in DOUBTS
    _shapes: np.ndarray | None = None  # positions in SHAPES
    _signless: np.ndarray | None = None  # bool: the strength's sign says nothing of the edge
    _pair_frequency: np.ndarray | None = None  # the voters' share with an edge in either direction
    _opposite_sign: np.ndarray | None = None  # the holders' share whose strength has the other sign
    _required: np.ndarray | None = None  # bool: the edges that prior knowledge imposed
    _lag: int = 0  # how many rows before its effect a cause lies
    _find_equations: Callable[[], Equations] | None = None  # it reads the data, so only if asked
    _find_curve: Callable[[Edge, float], pd.DataFrame] | None = None
    _find_witnesses: Callable[[], np.ndarray] | None = None  # (p, p) their names, as text
    _categories: tuple[Labels, ...] | None = None  # as in `Population`

    def edges(self) -> pd.DataFrame:
        """List the edges.

        Returns
        -------
        DataFrame
            ``cause``, ``effect``, ``strength``, then ``std_error`` for an individual or
            ``frequency`` for a consensus, ``undecided``, ``level`` (``"population"``,
            ``"subgroup"`` or ``"individual"``), ``doubt`` (why the edge is undecided, or
            empty), ``shape`` (``"linear"``, ``"curved"``, ``"levels"`` or ``"changing"``) and
            ``witnesses`` (those that back the direction). A consensus edge has the commonest
            level, doubt and shape of those who hold it, and the witnesses that most of them have.
            ``opposite_sign`` is the share of them whose strength has the other sign, and
            ``mixed_signs`` says that this is a fifth or more.
        """
        causes, effects = np.nonzero(self.adjacency_matrix_.T)
        doubts = (
            self.undecided_ * DOUBTS.index("direction") if self._doubts is None else self._doubts
        )
        levels = np.zeros_like(doubts) if self._levels is None else self._levels
        shapes = np.zeros_like(doubts) if self._shapes is None else self._shapes
        no_witnesses = np.full(doubts.shape, "", dtype=object)
        matrices = {
            "strength": self.adjacency_matrix_,
            "std_error": self.standard_errors_,
            "frequency": self.edge_frequency_,
            "undecided": self.undecided_,
            "level": np.array(LEVELS, object)[levels],
            "doubt": np.array(DOUBTS, object)[doubts],
            "shape": np.array(SHAPES, object)[shapes],
            "witnesses": self._find_witnesses() if self._find_witnesses else no_witnesses,
            "opposite_sign": self._opposite_sign,
            "mixed_signs": self._mixed_signs,
        }
        return pd.DataFrame(
            {"cause": self.feature_names_in_[causes], "effect": self.feature_names_in_[effects]}
            | {key: value[effects, causes] for key, value in matrices.items() if value is not None}
        )

    def curve(self, cause: Hashable, effect: Hashable, *, confidence: float = 0.95) -> pd.DataFrame:
        """Follow one edge over the range, or the levels, of its cause.

        Parameters
        ----------
        cause, effect : str or int
            Variables, by name or column position. The edge may have any shape.
        confidence : float, default=0.95
            The level of the band, which holds at each point, given the graph.

        Returns
        -------
        DataFrame
            ``cause``, a value or a level; ``effect``, its average if the cause were that and
            its other causes stayed as they are; and the band, ``low`` and ``high``. If the effect
            is a category, there is a row for each ``level`` of it, and ``effect`` is that
            level's probability. A consensus gives the curve of a typical holder of the edge.
        """
        names = list(self.feature_names_in_)
        source, target = find_variable(cause, names), find_variable(effect, names)
        if source is None or target is None:
            unknown = cause if source is None else effect
            raise ICSLError(f"No variable is called {unknown!r}. Use {listing(names, 20)}.")
        if not self.adjacency_matrix_[target, source]:
            is_reversed = self.adjacency_matrix_[source, target] and not self._lag
            raise ICSLError(
                f"The graph of {self.name!r} has no edge {names[source]} → {names[target]}"
                f"{', but has it the other way' * bool(is_reversed)}. Choose one of its edges(). "
                "Lagged edges are in consensus(lag=...)."
            )
        if not (isinstance(confidence, Real) and 0 < confidence < 1):
            raise ICSLError(f"confidence is a share between 0 and 1; got {confidence!r}.")
        if self._find_curve is None:
            raise ICSLError(_NO_DATA)
        return self._find_curve(Edge(self._lag, target, source), confidence)

    def predict(self, X: Any) -> Any:
        """Predict each variable from the observed values of its causes.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, p)
            One individual's rows, in the data's units. A DataFrame is matched by name, and
            needs only the causes. If the model has lags, the rows are consecutive moments.

        Returns
        -------
        DataFrame with the index of `X`, or ndarray, of shape (rows, p)
            A variable without causes gets its mean. A prediction is NaN where a cause is
            missing, or lies before the first row. A consensus has the median intercepts.
            A category gets the label of its likeliest level.
        """
        equations, names = self._equations, list(self.feature_names_in_)
        causes = np.flatnonzero(equations.edges.any(axis=0))
        table = self._labelled(equations.predict(as_table(X, names, causes, self._labels)))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table.to_numpy(copy=True)

    def simulate(self, n: int, do: Any = None, *, random_state: Any = 0) -> pd.DataFrame:
        """Draw rows from the graph, as they would be observed or under an intervention.

        Each variable's noise is drawn from its residuals. Loops settle within a row, and with
        lags the rows are one series in its steady state.

        Parameters
        ----------
        n : int
            The number of rows.
        do : dict, optional
            Variables to cut off from their causes, each with a value or with `n` values.
            A category takes its labels.
        random_state : int, Generator, RandomState or None, default=0

        Returns
        -------
        DataFrame of shape (n, p)
            In the data's units. A variable that was skipped is NaN.
        """
        if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
            raise ICSLError(f"n must be a whole number from 1; got {n!r}.")
        equations, names = self._equations, list(self.feature_names_in_)
        fixed = {} if do is None else as_intervention(do, names, int(n), self._labels)
        self._check_intervention(fixed)
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31 - 1, size=4)
        values = equations.simulate(int(n), fixed, np.random.default_rng(random_state))
        return self._labelled(values)

    def to_networkx(self) -> nx.DiGraph:
        """Convert for networkx and DoWhy.

        Returns
        -------
        networkx.DiGraph
            Named nodes; edges run from cause to effect and hold ``weight``, ``undecided``,
            ``level``, ``doubt`` and ``shape``.
        """
        from ..interop.exports import to_networkx

        return to_networkx(self.name, list(self.feature_names_in_), self.edges())

    def to_causallearn(self) -> Any:
        """Convert for causal-learn.

        Returns
        -------
        causallearn.graph.GeneralGraph.GeneralGraph
            An edge that may be a hidden cause has two heads, and a two-way link two tails.
        """
        from ..interop.exports import to_causallearn

        self._require_same_row("to_causallearn()")
        return to_causallearn(list(self.feature_names_in_), self.edges())

    def to_lingam(self) -> Any:
        """Convert for lingam.

        Returns
        -------
        model
            A fitted lingam model, which ``lingam.CausalEffect`` accepts. A loop is an error.
            It holds straight lines only, so a warning names the edges that lose their shape.
        """
        from ..interop.exports import to_lingam

        self._require_same_row("to_lingam()")
        names = list(self.feature_names_in_)
        return to_lingam(names, self.adjacency_matrix_, self.causal_order_, self.edges())

    def to_dot(self) -> str:
        """Write the graph in Graphviz's DOT language.

        Returns
        -------
        str
        """
        from ..interop.exports import to_dot

        return to_dot(list(self.feature_names_in_), self.edges())

    def plot(
        self,
        ax: Axes | None = None,
        *,
        compare: Any = None,
        own_layout: bool = False,
        around: Hashable | None = None,
    ) -> Axes:
        """Draw the graph with matplotlib.

        Width shows the standardised strength and colour the sign; the legend explains the marks
        for levels and doubts. A graph of more than 50 variables is drawn as by `plot_matrix`.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        compare : Graph, DataFrame, matrix [effect, cause] or networkx.DiGraph, optional
            A truth or another graph. Colour then shows matching, missing, extra and reversed
            edges, and the title gives F1 and SHD.
        own_layout : bool, default=False
            Arrange the variables for this graph alone. By default they have the same places
            in all of a model's graphs. This draws arrows whatever the graph's size.
        around : str or int, optional
            Draw only this variable, its causes and its effects.

        Returns
        -------
        matplotlib Axes
        """
        from ..drawing.plots import plot_graph

        return plot_graph(self, ax, compare, own_layout, around)

    def plot_matrix(
        self,
        ax: Axes | None = None,
        *,
        networks: Any = None,
        colour: str = "strength",
        compare: Any = None,
    ) -> Axes:
        """Draw the graph as a matrix, with a row for each effect and a column for each cause.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        networks : sequence, dict or Series, optional
            Each variable's network. The matrix is ordered and divided by them.
        colour : {"strength", "level", "doubt"}, default="strength"
        compare : as for `plot`, optional
            Colour then shows matching, missing, extra and reversed edges.

        Returns
        -------
        matplotlib Axes
        """
        from ..drawing.plots import plot_matrix

        return plot_matrix(self, ax, compare, networks, colour)

    def _repr_svg_(self) -> str:
        from ..drawing.cards import picture_svg
        from ..drawing.markup import render

        return render(picture_svg(self))

    def __repr__(self) -> str:
        edges = self.edges()
        lines = [
            f"  {edge.cause} {'-?->' if edge.undecided else '--->'} {edge.effect}"
            f"  {edge.strength:+.3g}{f' ({edge.shape})' * (edge.shape != 'linear')}"
            f"{' (mixed signs)' * getattr(edge, 'mixed_signs', False)}"
            for edge in edges.itertuples()
        ]
        return "\n".join([f"Graph of {self.name}, edges: {len(edges)}", *lines])

    @cached_property
    def _equations(self) -> Equations:
        self._require_same_row("predict() and simulate(), which add the lagged edges themselves,")
        if self._find_equations is None:
            raise ICSLError(_NO_DATA)
        return self._find_equations()

    @property
    def _mixed_signs(self) -> np.ndarray | None:
        return None if self._opposite_sign is None else self._opposite_sign >= MIXED_SIGNS

    @property
    def _labels(self) -> tuple[Labels, ...]:
        return self._categories or ((),) * len(self.feature_names_in_)

    def _labelled(self, values: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(values, columns=list(self.feature_names_in_))
        for j, labels in enumerate(self._labels):
            if labels:
                table.isetitem(j, as_labels(values[:, j], labels))
        return table

    def _require_same_row(self, calls: str) -> None:
        if self._lag:
            raise ICSLError(
                f"This graph holds only the edges at lag {self._lag}. For {calls} use the "
                "same-row graph: consensus(), or model[individual]."
            )

    def _check_intervention(self, do: dict[int, np.ndarray]) -> None:
        names, equations, targets = self.feature_names_in_, self._equations, list(do)
        if unknown := [names[j] for j in targets if equations.constant[j]]:
            raise ICSLError(
                f"{unknown[0]!r} never varied in the data of {self.name!r}, so its effects "
                "there are unknown. Use another individual's graph, or the consensus."
            )
        for j in do.keys() & equations.chances.keys():
            if len(unseen := np.intersect1d(do[j], equations.chances[j].unseen)):
                raise ICSLError(
                    f"{names[j]!r} was never {self._labels[j][int(unseen[0])]!r} in the data of "
                    f"{self.name!r}, so that level's effects there are unknown. Use another "
                    "individual's graph, or the consensus."
                )
        moved = (
            reachability(equations.edges | np.eye(len(names), dtype=bool))[:, targets].sum(axis=1)
            > 0
        )
        if len(doubted := np.argwhere(self.undecided_ & (moved | moved[:, None]))):
            arrows = ", ".join(f"{names[c]} → {names[e]}" for e, c in doubted[:5])
            warnings.warn(
                f"The effect of this intervention rests on undecided edges, such as {arrows}. "
                "They are simulated as drawn; see the column 'doubt' of edges().",
                ICSLWarning,
                stacklevel=3,
            )


def order_around_loops(edges: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """A causal order in which only edges on a loop point backwards; `rank` settles the rest."""
    reach = reachability(edges)
    return causal_order(reach & ~reach.T, rank)
