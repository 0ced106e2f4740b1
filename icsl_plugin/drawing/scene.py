"""A graph as shapes and colours, which the SVG and matplotlib renderers both draw."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from . import palette
from .comparison import verdict_masks
from .labels import signed
from .layout import Layout, arrange
from .routing import Route

if TYPE_CHECKING:
    from ..results.graph import Graph


@dataclass(frozen=True)
class Pen:
    colour: str
    width: float = 2.2
    dashes: tuple[float, ...] = ()  # in pixels
    undecided: bool = False  # hollow arrowheads at both ends


@dataclass(frozen=True, eq=False)
class Arrow:
    cause: int
    effect: int
    kind: str  # "positive", "negative", or a comparison's verdict
    pen: Pen
    shaft: np.ndarray  # points along the line
    heads: list[np.ndarray]  # triangles
    description: str


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    names: np.ndarray
    layout: Layout
    arrows: list[Arrow]
    legend: dict[str, Pen]


_UNDECIDED_DASHES = (5.0, 4.0)
_SIGN_PENS = {"positive": Pen(palette.POSITIVE), "negative": Pen(palette.NEGATIVE)}
VERDICT_PENS = {
    "matching": Pen(palette.MATCHING, 2.4),
    "missing": Pen(palette.MUTED, 1.5, (1.5, 3.5)),
    "extra": Pen(palette.NEGATIVE, 1.5),
    "reversed": Pen(palette.REVERSED, 2.4, (12.0, 2.5, 2.0, 2.5)),
}
_UNDECIDED_KEY = {"direction undecided": Pen(palette.MUTED, 1.6, _UNDECIDED_DASHES, True)}


def layout_for(graph: Graph, reference: np.ndarray | None = None, own: bool = False) -> Layout:
    """The layout shared by all of a model's graphs, or one for this graph alone."""
    frequency = graph._population_frequency
    if own or frequency is None:
        frequency = (graph.adjacency_matrix_ != 0).astype(float)
        if reference is not None:
            frequency = np.maximum(frequency, 0.6 * ((reference != 0) & (frequency.T == 0)))
    return arrange(graph.feature_names_in_, frequency)


def unit_free_strengths(graph: Graph) -> np.ndarray:
    if graph._standardised is not None:
        return graph._standardised
    return graph.adjacency_matrix_ / (np.abs(graph.adjacency_matrix_).max() or 1)


def compose(graph: Graph, layout: Layout, reference: np.ndarray | None = None) -> Scene:
    """Colour shows an edge's sign or, given a reference, how it compares."""
    strengths, sizes = graph.adjacency_matrix_, np.abs(unit_free_strengths(graph))
    if reference is None:
        pens, masks = _SIGN_PENS, {"positive": strengths > 0, "negative": strengths < 0}
    else:
        pens, masks = VERDICT_PENS, verdict_masks(strengths, reference)
    drawn = np.any(list(masks.values()), axis=0)
    arrows = []
    for kind, mask in masks.items():
        for effect, cause in np.argwhere(mask).tolist():
            pen = pens[kind]
            if reference is None:
                pen = Pen(pen.colour, 1 + 3.8 * min(sizes[effect, cause], 1.2))
            if graph.undecided_[effect, cause] and strengths[effect, cause]:
                pen = Pen(pen.colour, pen.width, _UNDECIDED_DASHES, undecided=True)
            route = layout.router.route(cause, effect, two_way=bool(drawn[cause, effect]))
            shaft, heads = arrow_shapes(route, pen)
            words = _describe(graph, cause, effect, kind if reference is not None else None)
            arrows.append(Arrow(cause, effect, kind, pen, shaft, heads, words))
    arrows.sort(key=lambda arrow: -arrow.pen.width)  # thin lines stay visible on top
    legend = pens | (_UNDECIDED_KEY if any(arrow.pen.undecided for arrow in arrows) else {})
    return Scene(str(graph.name), graph.feature_names_in_, layout, arrows, legend)


def arrow_shapes(route: Route, pen: Pen) -> tuple[np.ndarray, list[np.ndarray]]:
    length = min(6 + 1.3 * pen.width, route.distances[-1] / (2.5 if pen.undecided else 1.5))
    shaft = route.trimmed(length * pen.undecided, length)
    heads = []
    for end in (-1, 0) if pen.undecided else (-1,):
        tip, base = route.points[end], shaft[end]
        wing = (tip - base)[::-1] * [-0.48, 0.48]
        heads.append(np.array([tip, base + wing, base - wing]))
    return shaft, heads


def _describe(graph: Graph, cause: int, effect: int, verdict: str | None) -> str:
    names, strength = graph.feature_names_in_, graph.adjacency_matrix_[effect, cause]
    facts = [verdict] if verdict else []
    if strength:
        facts.append(f"strength {signed(strength)}")
        if graph.edge_frequency_ is not None:
            facts.append(f"in {graph.edge_frequency_[effect, cause]:.0%} of individuals")
        if graph.undecided_[effect, cause]:
            facts.append("direction undecided")
    return f"{names[cause]} → {names[effect]}: {', '.join(facts)}"
