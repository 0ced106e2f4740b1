"""The estimator's pictures and notebook display.

Drawing is imported on first use, so that fitting never waits for matplotlib.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from .errors import ICSLError
from .results.fit import Fit
from .results.summary import summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DisplayMixin:
    """The ``plot`` methods of `ICSL`."""

    if TYPE_CHECKING:
        subgroups: Callable[..., Any]

        @property
        def _fitted(self) -> Fit: ...

    def plot(
        self,
        ax: Axes | None = None,
        *,
        threshold: float = 0.5,
        compare: Any = None,
        own_layout: bool = False,
        lag: int = 0,
    ) -> Axes:
        """Draw the consensus graph. For an individual's, use ``model[name].plot()``.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        threshold : float, default=0.5
            An edge needs more than this share of the individuals.
        compare : Graph, DataFrame, matrix [effect, cause] or networkx.DiGraph, optional
            A truth or another graph, to mark matching, missing, extra and reversed edges.
        own_layout : bool, default=False
            Arrange the variables for this picture alone, not for the whole population.
        lag : int, default=0
            Draw the edges from this many rows earlier.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.strengths import Strengths

        graph = Strengths(self._fitted, lag).graph(None, threshold, warn=True)
        return graph.plot(ax, compare=compare, own_layout=own_layout)

    def plot_population(self, ax: Axes | None = None, *, groups: Any = None, lag: int = 0) -> Axes:
        """Draw who has which edge: a heat map of up to 60 edges, ordered by subgroup.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        groups : sequence, dict or Series, optional
            Each individual's group, such as patient or control, in place of `subgroups`.
        lag : int, default=0
            Draw the edges from this many rows earlier.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.chart_figures import draw_heat_map
        from .drawing.charts import heat_map
        from .drawing.strengths import Strengths

        strengths = Strengths(self._fitted, lag)
        labels = self._subgroup_names() if groups is None else self._one_label_each(groups)
        return draw_heat_map(heat_map(strengths, labels), ax)

    def plot_environment(self, ax: Axes | None = None) -> Axes:
        """Draw the shared environment over time, one trace per variable.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.chart_figures import draw_environment
        from .drawing.charts import environment_table

        return draw_environment(environment_table(self._fitted), ax)

    def plot_edge(
        self,
        cause: Hashable,
        effect: Hashable,
        ax: Axes | None = None,
        *,
        bootstrap: Any = None,
        lag: int = 0,
    ) -> Axes:
        """Draw one edge's strength in every individual, with 95% intervals.

        Parameters
        ----------
        cause, effect : str or int
            Variables, by name or column position.
        ax : matplotlib Axes, optional
        bootstrap : result of `bootstrap`, optional
            Take the intervals from it instead of from the standard errors.
        lag : int, default=0
            How many rows earlier the cause acts.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.chart_figures import draw_intervals
        from .drawing.charts import edge_intervals, variable_position
        from .drawing.labels import shorten
        from .drawing.strengths import Strengths

        names = self._fitted.names
        edge = variable_position(names, cause), variable_position(names, effect)
        draws = None if bootstrap is None else bootstrap.edges()
        title = " → ".join(shorten(names[k], 16) for k in edge) + (f", lag {lag}" if lag else "")
        return draw_intervals(edge_intervals(Strengths(self._fitted, lag), *edge, draws), title, ax)

    def plot_residuals(
        self,
        cause: Hashable,
        effect: Hashable,
        ax: Axes | None = None,
        *,
        individual: Hashable | None = None,
        lag: int = 0,
    ) -> Axes:
        """Draw the partial residuals behind an edge.

        They are the effect, less what its other causes and the shared environment explain,
        against the cause.

        Parameters
        ----------
        cause, effect : str or int
            Variables, by name or column position.
        ax : matplotlib Axes, optional
        individual : hashable, optional
            By default everyone who has the edge is pooled, in standard deviations.
        lag : int, default=0
            How many rows earlier the cause acts.

        Returns
        -------
        matplotlib Axes
        """
        from .drawing.chart_figures import draw_scatter
        from .drawing.charts import partial_residuals, variable_position
        from .drawing.strengths import Strengths

        fit = self._fitted
        edge = variable_position(fit.names, cause), variable_position(fit.names, effect)
        position = None if individual is None else fit.position(individual)
        return draw_scatter(partial_residuals(Strengths(fit, lag), *edge, position), ax)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        # A property, like scikit-learn's own, which is absent under display="text".
        diagram = super()._repr_html_  # type: ignore[misc]
        return self._summary_html if "_fit" in vars(self) else diagram

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):
            bundle["text/html"] = self._repr_html_()
        return bundle

    def _summary_html(self) -> str:
        from .drawing.cards import summary_html
        from .drawing.scene import compose, layout_for

        summary, graph = summarise(self._fitted), self._fitted.consensus(warn=False)
        scene = compose(graph, layout_for(graph))
        return summary_html(summary._title, summary._statements, summary._consensus, scene)

    def _subgroup_names(self) -> list[str]:
        return [f"group {label}" for label in self.subgroups().labels]

    def _one_label_each(self, groups: Any) -> list[Hashable]:
        individuals = self._fitted.population.individuals
        if isinstance(groups, Mapping | pd.Series):
            groups = [groups.get(individual) for individual in individuals]
        labels = list(groups)
        if len(labels) != len(individuals) or pd.Series(labels).isna().any():
            raise ICSLError(
                f"groups needs one label for each of the {len(individuals)} individuals: a list "
                "in the order of individuals_, or a dict or Series keyed by individual."
            )
        return labels
