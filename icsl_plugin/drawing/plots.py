"""The pictures that models and graphs offer: which one to draw, and under what title."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..data.names import find_variable, listing
from ..errors import ICSLError
from .chart import Chart
from .chart_figure import draw_chart
from .comparison import compare, reference_matrix
from .edge_charts import intervals_chart, residuals_chart, titled_curve_chart
from .effects_chart import effects_chart
from .figures import PIXELS_PER_INCH, draw_scene, scene_inches
from .labels import shorten
from .matrix import is_large, matrix_chart, read_networks
from .population_charts import environment_chart, heat_map
from .scene import Scene, compose, layout_for, neighbourhood
from .sources import Drawable, Fitted
from .strengths import Draws, Strengths
from .time_chart import changes_of, time_chart


def plot_graph(
    graph: Drawable, ax: Axes | None, other: Any, own_layout: bool, around: Hashable
) -> Axes:
    if is_large(graph.feature_names_in_) and around is None and not own_layout:
        return plot_matrix(graph, ax, other, None, "strength")
    reference, title = _against(graph, other)
    if around is None:
        scene = compose(graph, layout_for(graph, reference, own_layout), reference)
    else:
        names = list(graph.feature_names_in_)
        if (centre := find_variable(around, names)) is None:
            raise ICSLError(f"around={around!r} is not a variable. Use one of {listing(names)}.")
        scene = neighbourhood(graph, centre, reference)
        title += f"\n{scene.title}"
    return draw_scene(scene, title, ax)


def plot_matrix(graph: Drawable, ax: Axes | None, other: Any, networks: Any, colour: str) -> Axes:
    reference, title = _against(graph, other)
    networks = read_networks(networks, graph.feature_names_in_)
    return draw_chart(matrix_chart(graph, title, networks, colour, reference), ax)


def plot_population(fit: Fitted, ax: Axes | None, groups: Sequence[Hashable], lag: int) -> Axes:
    return draw_chart(heat_map(Strengths(fit, lag), groups), ax)


def plot_effects(fit: Fitted, ax: Axes | None, effects: pd.DataFrame) -> Axes:
    if not effects["mean"].count():
        raise ICSLError("There is no mean effect to draw: the individuals share no such edge.")
    return draw_chart(effects_chart(fit, effects), ax)


def plot_environment(fit: Fitted, ax: Axes | None) -> Axes:
    return draw_chart(environment_chart(fit), ax)


def plot_edge(fit: Fitted, ax: Axes | None, edge: tuple[int, int], draws: Any, lag: int) -> Axes:
    strengths, draws = Strengths(fit, lag), None if draws is None else Draws.of(draws)
    if draws is None and changes_of(strengths, *edge).size:
        return draw_chart(time_chart(strengths, *edge, scale=1.6), ax)
    if draws is None and strengths.has_curve(*edge):
        return draw_chart(titled_curve_chart(strengths, *edge, scale=1.6), ax)
    return draw_chart(intervals_chart(strengths, *edge, draws), ax)


def plot_residuals(
    fit: Fitted, ax: Axes | None, edge: tuple[int, int], individual: Hashable | None, lag: int
) -> Axes:
    position = None if individual is None else fit.position(individual)
    return draw_chart(residuals_chart(Strengths(fit, lag), *edge, position), ax)


def still_png(pictures: Mapping[str, Scene | Chart]) -> bytes:
    """Titled pictures side by side, drawn without touching pyplot's figures."""
    first = next(iter(pictures.values()))
    width, height = scene_inches(first) if isinstance(first, Scene) else (8.5, 7)
    shrink = min(1, 11 / (width * len(pictures)))
    figure = Figure((shrink * width * len(pictures), shrink * height + 0.4), layout="constrained")
    for place, (title, picture) in enumerate(pictures.items(), start=1):
        ax = figure.add_subplot(1, len(pictures), place)
        draw_scene(picture, title, ax) if isinstance(picture, Scene) else draw_chart(picture, ax)
    file = BytesIO()
    figure.savefig(file, format="png", dpi=PIXELS_PER_INCH, bbox_inches="tight")
    return file.getvalue()


def _against(graph: Drawable, other: Any) -> tuple[np.ndarray | None, str]:
    """The matrix to compare with, if any, and the picture's title."""
    # A bare position says little, but a year speaks for itself.
    is_position = isinstance(graph.name, int) and graph.name < 1000
    title = f"Individual {graph.name}" if is_position else shorten(graph.name, 30)
    if other is None:
        return None, title
    reference = reference_matrix(other, graph.feature_names_in_)
    scores = compare(graph, reference)
    return reference, f"{title}: F1 {scores.f1:.2f}, SHD {scores.shd}"
