"""A scene as SVG. It needs no stylesheet, but follows the notebook's theme under ours."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from . import palette
from .labels import text_width
from .layout import LINE_HEIGHT, NODE_FONT_SIZE
from .markup import FONT_SIZE, flow, points_text, svg, tag
from .routing import Route, corner_radius
from .scene import Arrow, Pen, Scene, Shape, arrow_shapes

_SMALLEST_NAME = 7  # pixels; a graph misleads if a variable is out of sight, so it shrinks further
_SAMPLE_LENGTH = 34
_SAMPLE = Route(np.array([[1, 7], [_SAMPLE_LENGTH + 1, 7]]))


def graph_svg(scene: Scene, selected: tuple[int, ...] = ()) -> Element:
    """The graph alone. `selected` is a node, or an edge as (cause, effect)."""
    width, height = scene.layout.extent
    label, parts = f"Graph of {scene.title}", _graph(scene, selected)
    return svg(
        width, height, label, parts, cls="icsl-graph", font=NODE_FONT_SIZE, smallest=_SMALLEST_NAME
    )


def standalone_svg(scene: Scene) -> Element:
    """The graph above its legend, for a file or a notebook cell."""
    keys = [
        (
            [_sample(pen), tag("text", meaning, x=_SAMPLE_LENGTH + 7, y=11, fill=palette.MUTED)],
            _SAMPLE_LENGTH + 18 + FONT_SIZE * text_width(meaning),
        )
        for meaning, pen in scene.legend.items()
    ]
    graph_width, height = scene.layout.extent
    width = max(graph_width, min(420, sum(size for _, size in keys) + 1))
    legend, legend_height = flow(keys, width, height)
    graph = tag("g", _graph(scene, ()), transform=f"translate({(width - graph_width) / 2:.0f})")
    return svg(width, height + legend_height + 4, f"Graph of {scene.title}", graph, legend)


def legend_html(pens: dict[str, Pen], note: str | None = None) -> Element:
    keys = [
        tag("span", svg(_SAMPLE_LENGTH + 2, 14, meaning, _sample(pen)), meaning)
        for meaning, pen in pens.items()
    ]
    return tag("div", keys, tag("span", note) if note else None, cls="icsl-legend")


def _graph(scene: Scene, selected: tuple[int, ...]) -> list[Element]:
    def in_focus(arrow: Arrow) -> bool:
        edge = (arrow.cause, arrow.effect)
        return selected == edge or (len(selected) == 1 and selected[0] in edge)

    arrows = sorted(scene.arrows, key=in_focus)
    # Wide invisible lines make thin edges easy to click. They lie under all the visible ones,
    # so that a click on a line always means that line.
    reaches = [
        tag(
            "path",
            tag("title", arrow.description),
            d=f"M{points_text(arrow.shaft)}",
            fill="none",
            stroke=arrow.pen.colour,
            stroke_opacity=0,
            stroke_width=13,
            cls="icsl-reach" + " icsl-selected" * (selected == (arrow.cause, arrow.effect)),
            data_edge=f"{arrow.cause},{arrow.effect}",
        )
        for arrow in arrows
    ]
    edges = [
        tag(
            "g",
            tag("title", arrow.description),
            _strokes(arrow.shaft, arrow.shapes, arrow.pen),
            cls=f"icsl-edge icsl-{arrow.kind}",
            opacity=0.22 if len(selected) == 1 and not in_focus(arrow) else None,
            data_edge=f"{arrow.cause},{arrow.effect}",
        )
        for arrow in arrows
    ]
    nodes = [_node(scene, place, selected == (node,)) for place, node in enumerate(scene.nodes)]
    return reaches + edges + nodes


def _node(scene: Scene, place: int, selected: bool) -> Element:
    (x, y), size = scene.layout.centres[place], scene.layout.sizes[place]
    node, lines = scene.nodes[place], scene.layout.labels[place]
    first_baseline = y + 0.35 * NODE_FONT_SIZE - LINE_HEIGHT * (len(lines) - 1) / 2
    return tag(
        "g",
        tag("title", str(scene.names[node])),
        tag(
            "rect",
            x=x - size[0] / 2,
            y=y - size[1] / 2,
            width=size[0],
            height=size[1],
            rx=corner_radius(size),
            fill=palette.NODE_FILL,
            stroke=palette.NODE_BORDER,
        ),
        [
            tag("text", line, x=x, y=first_baseline + k * LINE_HEIGHT, fill=palette.INK)
            for k, line in enumerate(lines)
        ],
        text_anchor="middle",
        font_size=NODE_FONT_SIZE,
        cls="icsl-node icsl-selected" if selected else "icsl-node",
        data_node=node,
    )


def _sample(pen: Pen) -> list[Element]:
    return _strokes(*arrow_shapes(_SAMPLE, pen), pen)


def _strokes(shaft: np.ndarray, shapes: list[Shape], pen: Pen) -> list[Element]:
    line = tag(
        "path",
        d=f"M{points_text(shaft)}",
        fill="none",
        stroke=pen.colour,
        stroke_width=pen.width,
        stroke_dasharray=" ".join(map(str, pen.dashes)) or None,
    )
    tips = [
        tag(
            "polygon",
            points=points_text(corners),
            fill=pen.colour if filled else "#fff",
            stroke=pen.colour,
            stroke_width=1.2,
            stroke_linejoin="round",
            cls=None if filled else "icsl-hollow",
        )
        for corners, filled in shapes
    ]
    return [line, *tips]
