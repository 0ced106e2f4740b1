"""One place per variable, in layers, chosen once for all of a population's graphs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pygraphviz
from sklearn.isotonic import isotonic_regression

from .clutter import clutter
from .labels import distinct_lines, text_width
from .routing import Router

NODE_FONT_SIZE = 13
LINE_HEIGHT = 15
WIDTH, NARROW = 620, 400  # pixels to aim for; the second can be read on a phone
_MARGIN = np.array([44, 24])  # room for edges that curve around the outermost nodes
_NODE_GAP = 28
_LAYOUT_EDGES = 150  # past this many, Graphviz gets only the edges that decide the layers

Backbone = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions in pixels, with y running down the page."""

    labels: list[list[str]]  # each node's lines of text
    centres: np.ndarray  # (p, 2)
    sizes: np.ndarray  # (p, 2)
    extent: np.ndarray  # the picture's width and height
    frequency: np.ndarray  # (p, p): the share of the graphs with each edge

    @cached_property
    def router(self) -> Router:
        return Router(self.centres, self.sizes, self.extent, self.frequency)

    def suits(self, frequency: np.ndarray) -> bool:
        """Whether most of the common edges of another fit still point down the page."""
        effects, causes = np.nonzero(frequency > 0.5)
        downward = self.centres[effects, 1] > self.centres[causes, 1]
        return bool(self.frequency.any() and downward.any() and downward.mean() >= 0.75)


def arrange(names: Iterable[object], frequency: np.ndarray, width: float = WIDTH) -> Layout:
    """Place the variables so that the most frequent edges, [effect, cause], point down."""
    return _arrange(tuple(map(str, names)), np.asarray(frequency, dtype=float).tobytes(), width)


@lru_cache(maxsize=16)
def _arrange(names: tuple[str, ...], frequency_bytes: bytes, width: float) -> Layout:
    size = len(names)
    frequency = np.frombuffer(frequency_bytes).reshape(size, size) * (1 - np.eye(size))
    limit, max_lines = (10.5, 3) if size <= 15 else (8.0, 2)
    labels = distinct_lines(names, limit, max_lines)
    sizes = np.array([_node_size(lines) for lines in labels])
    # Graphviz sees only some of the edges, so it gets several tries, judged on all of them.
    backbones = dict.fromkeys(tuple(_backbone(frequency, rate * size)) for rate in (1.4, 1, 2))
    orders = [np.random.default_rng(k).permutation(size) for k in range(4 if size <= 50 else 1)]
    tries = [
        _place(edges, order, frequency, sizes, width) for edges in backbones for order in orders
    ]
    centres = min(tries, key=lambda centres: clutter(centres, sizes, frequency))
    extent = (centres + sizes / 2).max(axis=0) + _MARGIN
    return Layout(labels, centres, sizes, np.ceil(extent), frequency)


def _place(
    backbone: Backbone, order: np.ndarray, frequency: np.ndarray, sizes: np.ndarray, width: float
) -> np.ndarray:
    size = len(sizes)
    growth = np.sqrt(max(1, size / (14 if backbone else 40)))
    width *= growth * np.clip(sizes[:, 0].mean() / 70, 0.85, 0.95)
    # Each node claims some room beside it, for edges to pass through.
    claims = sizes[:, 0] + (min(60, 24 + 1.1 * size) if backbone else _NODE_GAP)
    rows, x = _rows(_graphviz_places(backbone, order, frequency, sizes), claims, width)

    centres = np.zeros((size, 2))
    gap, top = np.clip(460 * growth / len(rows) - 28, 34, 76), 0.0
    for row in rows:
        height = sizes[row, 1].max()
        centres[row, 0] = _spread(x[row], claims[row], width)
        centres[row, 1] = top + height / 2
        top += height + (gap if backbone else _NODE_GAP)
    return centres + _MARGIN - (centres - sizes / 2).min(axis=0)


def _node_size(lines: list[str]) -> tuple[float, float]:
    return max(44, NODE_FONT_SIZE * max(map(text_width, lines)) + 20), 13 + LINE_HEIGHT * len(lines)


def _backbone(frequency: np.ndarray, budget: float) -> list[tuple[int, int]]:
    """An acyclic choice of (cause, effect): the majority's edges, then rarer ones that fit in."""
    size = len(frequency)
    effects, causes = np.nonzero(frequency)
    ranking = np.argsort(-frequency[effects, causes], kind="stable")[: max(6 * size, 1000)]
    longest = np.where(np.eye(size, dtype=bool), 0.0, -np.inf)  # path lengths, [from, to]
    linked = np.zeros(size, dtype=bool)
    chosen: list[tuple[int, int]] = []
    for cause, effect in zip(causes[ranking].tolist(), effects[ranking].tolist(), strict=True):
        if longest[effect, cause] > 0:
            continue
        if frequency[effect, cause] > 0.5:
            wanted = len(chosen) < _LAYOUT_EDGES or longest[cause, effect] < 0
        else:
            depth = longest[:, cause].max() + 1 + longest[effect].max()
            has_room = len(chosen) < budget or not linked[[cause, effect]].all()
            wanted = has_room and depth <= max(longest.max(), 1.5 * np.sqrt(size))
        if wanted:
            chosen.append((cause, effect))
            linked[[cause, effect]] = True
            longest = np.maximum(longest, longest[:, [cause]] + 1 + longest[effect])
    return chosen


def _graphviz_places(
    backbone: Backbone, order: np.ndarray, frequency: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """(p, 2) positions from the Graphviz library; NaN for variables without an edge."""
    places = np.full(sizes.shape, np.nan)
    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.8, splines="none", nslimit=20)
    # Graphviz sees numbers and box sizes only, so names need no quoting and it needs no fonts.
    graph.node_attr.update(label="", shape="box", fixedsize="true")
    nodes = order[np.isin(order, backbone)].tolist()
    for node in nodes:
        graph.add_node(node, width=sizes[node, 0] / 72)
    for cause, effect in backbone:
        # Graphviz ignores weights when it counts crossings, but it does count parallel edges.
        for _ in range(4 if frequency[effect, cause] > 0.5 else 1):
            graph.add_edge(cause, effect)
    graph.layout("dot")
    for node in nodes:
        places[node] = [float(part) for part in graph.get_node(node).attr["pos"].split(",")]
    return places


def _rows(
    places: np.ndarray, widths: np.ndarray, width: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """Rows of nodes no wider than the page, and each node's preferred x around zero."""
    x, y = places.T.copy()
    linked = ~np.isnan(x)
    rows = []

    def rows_needed(nodes: np.ndarray) -> int:
        return int(np.ceil(widths[nodes].sum() / width))

    if linked.any():
        x -= (np.nanmin(x) + np.nanmax(x)) / 2
        x *= min(1.5, (width - widths.mean()) / max(2 * np.nanmax(x), 1))
    for level in np.unique(y[linked])[::-1]:
        layer = np.flatnonzero(y == level)
        layer = layer[np.argsort(x[layer])]
        parts = rows_needed(layer)
        rows += [layer[start::parts] for start in range(parts)]
    if (loose := np.flatnonzero(~linked)).size:
        x[loose] = 0
        rows += np.array_split(loose, rows_needed(loose))
    return rows, x


def _spread(x: np.ndarray, widths: np.ndarray, page: float) -> np.ndarray:
    """The positions nearest to `x` at which a row's nodes keep their order, room and page."""
    packed = np.cumsum(widths) - widths / 2 - widths.sum() / 2
    slack = max(0, page - widths.sum()) / 2
    return isotonic_regression(x - packed, y_min=-slack, y_max=slack) + packed
