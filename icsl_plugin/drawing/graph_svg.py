"""A scene as SVG. It needs no stylesheet, but follows the notebook's theme under ours."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from . import palette
from .labels import text_width
from .layout import FONT_SIZE, LINE_HEIGHT
from .markup import svg, tag
from .routing import Route, corner_radius
from .scene import Arrow, Pen, Scene, arrow_shapes

_SAMPLE_LENGTH = 30
_SAMPLE = Route(np.array([[1, 7], [_SAMPLE_LENGTH + 1, 7]]))


def graph_svg(scene: Scene, selected: tuple[int, ...] = ()) -> Element:
    """The graph alone. `selected` is a node, or an edge as (cause, effect)."""
    width, height = scene.layout.extent
    return svg(width, height, f"Graph of {scene.title}", _graph(scene, selected), cls="icsl-graph")


def standalone_svg(scene: Scene) -> Element:
    """The graph above its legend, for a file or a notebook cell."""
    keys, used = [], 0.0
    for meaning, pen in scene.legend.items():
        words = tag("text", meaning, x=_SAMPLE_LENGTH + 7, y=11, fill=palette.MUTED)
        keys.append(tag("g", _sample(pen), words, transform=f"translate({used:.0f})"))
        used += _SAMPLE_LENGTH + 18 + 11 * text_width(meaning)
    graph_width, height = scene.layout.extent
    width = max(graph_width, used + 8)
    return svg(
        width,
        height + 22,
        f"Graph of {scene.title}",
        tag("g", _graph(scene, ()), transform=f"translate({(width - graph_width) / 2:.0f})"),
        tag("g", keys, transform=f"translate({(width - used) / 2 + 6:.0f} {height:.0f})"),
    )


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
            d=f"M{_points(arrow.shaft)}",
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
            _strokes(arrow.shaft, arrow.heads, arrow.pen),
            cls=f"icsl-edge icsl-{arrow.kind}" + " icsl-undecided" * arrow.pen.undecided,
            opacity=0.22 if len(selected) == 1 and not in_focus(arrow) else None,
            data_edge=f"{arrow.cause},{arrow.effect}",
        )
        for arrow in arrows
    ]
    nodes = [_node(scene, node, selected == (node,)) for node in range(len(scene.names))]
    return reaches + edges + nodes


def _node(scene: Scene, node: int, selected: bool) -> Element:
    (x, y), size = scene.layout.centres[node], scene.layout.sizes[node]
    lines = scene.layout.labels[node]
    first_baseline = y + 0.35 * FONT_SIZE - LINE_HEIGHT * (len(lines) - 1) / 2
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
        font_size=FONT_SIZE,
        cls="icsl-node icsl-selected" if selected else "icsl-node",
        data_node=node,
    )


def _sample(pen: Pen) -> list[Element]:
    return _strokes(*arrow_shapes(_SAMPLE, pen), pen)


def _strokes(shaft: np.ndarray, heads: list[np.ndarray], pen: Pen) -> list[Element]:
    line = tag(
        "path",
        d=f"M{_points(shaft)}",
        fill="none",
        stroke=pen.colour,
        stroke_width=pen.width,
        stroke_dasharray=" ".join(map(str, pen.dashes)) or None,
    )
    tips = tag(
        "path",
        d="".join(f"M{_points(head)}Z" for head in heads),
        fill="none" if pen.undecided else pen.colour,
        stroke=pen.colour,
        stroke_width=1.2,
        stroke_linejoin="round",
    )
    return [line, tips]


def _points(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())
