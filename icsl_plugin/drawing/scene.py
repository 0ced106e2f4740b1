"""A graph as shapes and colours, which the SVG and matplotlib renderers both draw."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.types import DOUBTS, LEVELS, SHAPES
from . import palette
from .chart import MIXED_SIGNS, NO_SIGN, UNSIGNED_COLOURS
from .comparison import verdict_masks
from .labels import signed
from .layout import WIDTH, Layout, arrange
from .routing import Route
from .sources import Drawable, doubts_of, edges_without_a_sign, unit_free_strengths

_MOST_NEIGHBOURS = 24


@dataclass(frozen=True)
class Pen:
    colour: str
    width: float = 2.2
    dashes: tuple[float, ...] = ()  # in pixels
    heads: tuple[bool, ...] = (True,)  # filled or hollow: at the effect, then at the cause
    badge: str = ""  # a key of _BADGES, drawn on the shaft


Shape = tuple[np.ndarray, bool]  # a polygon's corners, and whether it is filled


@dataclass(frozen=True, eq=False)
class Arrow:
    cause: int
    effect: int
    kind: str  # "positive", "negative", why it has no sign, or a comparison's verdict
    pen: Pen
    shaft: np.ndarray  # points along the line
    shapes: list[Shape]  # the heads, then the badge
    description: str


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    names: np.ndarray
    nodes: list[int]  # the variable in each of the layout's places
    layout: Layout
    arrows: list[Arrow]
    legend: dict[str, Pen]


_SIGN_PENS = {
    "positive": Pen(palette.POSITIVE),
    "negative": Pen(palette.NEGATIVE),
    **{reason: Pen(colour) for reason, colour in UNSIGNED_COLOURS.items()},
}
VERDICT_PENS = {
    "matching": Pen(palette.MATCHING, 2.4),
    "missing": Pen(palette.MUTED, 1.5, (1.5, 3.5)),
    "extra": Pen(palette.NEGATIVE, 1.5),
    "reversed": Pen(palette.REVERSED, 2.4, (12.0, 2.5, 2.0, 2.5)),
}
_KEY = Pen(palette.MUTED, 1.6)
# By doubt: its words, and the dashes and heads that show it.
_DOUBT_LOOKS = {
    "direction": ("direction undecided", (5.0, 4.0), (False, False)),
    "loop": ("may be part of a loop", (), (True, False)),
    "hidden cause": ("hidden common cause", (), (True, True)),
    "coarse scale": ("scale too coarse", (2.0, 2.5), (False, False)),
    "conflict": ("evidence in conflict", (9.0, 3.0, 2.0, 3.0), (False, False)),
    "shared cause": ("may be a shared cause", (5.0, 4.0), (True, True)),
}
_LEVEL_WORDS = dict(zip(LEVELS, (f"{level} level" for level in LEVELS), strict=True))
_REQUIRED = "required, not learned"
_CIRCLE = np.exp(2j * np.pi * np.arange(14) / 14)
_BADGES = {
    _LEVEL_WORDS["subgroup"]: (1.35 * np.array([1, 1j, -1, -1j]), True),
    _LEVEL_WORDS["individual"]: (_CIRCLE, False),
    _REQUIRED: (np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]), False),
}


def layout_for(
    graph: Drawable, reference: np.ndarray | None = None, own: bool = False, width: float = WIDTH
) -> Layout:
    """The layout shared by all of a model's graphs, or one for this graph alone."""
    frequency = graph._population_frequency
    if own or frequency is None:
        frequency = (graph.adjacency_matrix_ != 0).astype(float)
        if reference is not None:
            frequency = np.maximum(frequency, 0.6 * ((reference != 0) & (frequency.T == 0)))
    return arrange(graph.feature_names_in_, frequency, width)


def compose(
    graph: Drawable,
    layout: Layout,
    reference: np.ndarray | None = None,
) -> Scene:
    """Colour shows an edge's sign or, given a reference, how it compares."""
    nodes = list(range(len(graph.feature_names_in_)))
    return _scene(graph, _kinds(graph, reference), nodes, layout)


def neighbourhood(
    graph: Drawable,
    centre: int,
    reference: np.ndarray | None = None,
) -> Scene:
    """One variable with its causes and effects; of a great many, the strongest."""
    kinds, names = _kinds(graph, reference), graph.feature_names_in_
    is_centre = np.arange(len(names)) == centre
    drawn = np.any(list(kinds.values()), axis=0) & (is_centre | is_centre[:, None])
    sizes = drawn * (1 + np.abs(unit_free_strengths(graph)))
    closeness = np.maximum(sizes[centre], sizes[:, centre]) * ~is_centre
    nearest = np.argsort(-closeness, kind="stable")[:_MOST_NEIGHBOURS]
    nodes = sorted([centre, *nearest[closeness[nearest] > 0].tolist()])
    drawn &= np.outer(*[np.isin(np.arange(len(names)), nodes)] * 2)
    layout = arrange(names[nodes], drawn[np.ix_(nodes, nodes)])
    masks = {kind: mask & drawn for kind, mask in kinds.items()}
    title, total = f"around {names[centre]}", np.count_nonzero(closeness)
    if total > _MOST_NEIGHBOURS:
        title += f", the {_MOST_NEIGHBOURS} strongest of {total} neighbours"
    return replace(_scene(graph, masks, nodes, layout), title=title)


def arrow_shapes(route: Route, pen: Pen) -> tuple[np.ndarray, list[Shape]]:
    is_double = len(pen.heads) == 2
    length = min(6 + 1.3 * pen.width, route.distances[-1] / (2.5 if is_double else 1.5))
    shaft = route.trimmed(length * is_double, length)
    shapes = []
    for end, filled in zip((-1, 0), pen.heads, strict=False):
        tip, base = route.points[end], shaft[end]
        wing = (tip - base)[::-1] * [-0.48, 0.48]
        shapes.append((np.array([tip, base + wing, base - wing]), filled))
    if pen.badge:
        outline, filled = _BADGES[pen.badge]
        corners = (2.6 + 0.5 * pen.width) * np.column_stack([outline.real, outline.imag])
        # Short of the middle, where edges often cross and it could belong to either.
        shapes.append((shaft[2 * len(shaft) // 5] + corners, filled))
    return shaft, shapes


def remarks(level: int | None, doubt: int, required: bool, shape: int = 0) -> list[str]:
    """An edge's shape unless it is straight, its origin and its doubt, in words."""
    origin = [_REQUIRED] if required else [] if level is None else [_LEVEL_WORDS[LEVELS[level]]]
    return (
        [SHAPES[shape]] * bool(shape) + origin + ([_DOUBT_LOOKS[DOUBTS[doubt]][0]] if doubt else [])
    )


def describe(graph: Drawable, cause: int, effect: int, verdict: str | None) -> str:
    names, where = graph.feature_names_in_, (effect, cause)
    facts = [verdict] if verdict else []
    facts += [f"lag {graph._lag}"] * bool(graph._lag)
    if strength := graph.adjacency_matrix_[where]:
        is_signless = graph._signless is not None and graph._signless[where]
        facts.append(NO_SIGN if is_signless else f"strength {signed(strength)}")
        if graph._mixed_signs is not None and graph._mixed_signs[where]:
            facts.append(MIXED_SIGNS)
        if graph.edge_frequency_ is not None:
            facts.append(f"in {graph.edge_frequency_[where]:.0%} of individuals")
            pairs = graph._pair_frequency
            if pairs is not None and pairs[where] > graph.edge_frequency_[where]:
                facts.append(f"{pairs[where]:.0%} either way")
        facts += _remarks_on(graph, where)
    return f"{names[cause]} → {names[effect]}: {', '.join(facts)}"


def _remarks_on(graph: Drawable, where: tuple[int, int]) -> list[str]:
    level = None if graph._levels is None else graph._levels[where]
    doubt = graph.undecided_[where] * (1 if graph._doubts is None else graph._doubts[where] or 1)
    shape = 0 if graph._shapes is None else graph._shapes[where]
    return remarks(level, doubt, graph._required is not None and graph._required[where], shape)


def _kinds(graph: Drawable, reference: np.ndarray | None) -> dict[str, np.ndarray]:
    strengths = graph.adjacency_matrix_
    if reference is None:
        unsigned = edges_without_a_sign(graph)
        signed = strengths * ~np.any(list(unsigned.values()), axis=0)
        return {"positive": signed > 0, "negative": signed < 0} | unsigned
    return verdict_masks(strengths, reference, bool(graph._lag))


def _scene(
    graph: Drawable,
    masks: dict[str, np.ndarray],
    nodes: list[int],
    layout: Layout,
) -> Scene:
    sizes, doubts = np.abs(unit_free_strengths(graph)), doubts_of(graph)
    drawn = np.any(list(masks.values()), axis=0)
    pens = {kind: (_SIGN_PENS | VERDICT_PENS)[kind] for kind in masks}
    arrows, keys = [], {}
    for kind, mask in masks.items():
        is_verdict = kind in VERDICT_PENS
        for effect, cause in np.argwhere(mask).tolist():
            pen, where = pens[kind], (effect, cause)
            if not is_verdict:
                pen = replace(pen, width=1 + 3.8 * min(sizes[where], 1.2))
            if doubts[where]:
                words, dashes, heads = _DOUBT_LOOKS[DOUBTS[doubts[where]]]
                pen = replace(pen, dashes=dashes or pen.dashes, heads=heads)
                keys[words] = replace(_KEY, dashes=dashes, heads=heads)
            if graph.adjacency_matrix_[where]:
                for badge in _BADGES.keys() & _remarks_on(graph, where):
                    pen, keys[badge] = replace(pen, badge=badge), replace(_KEY, badge=badge)
            ends = nodes.index(cause), nodes.index(effect)
            route = layout.router.route(*ends, two_way=bool(drawn[cause, effect]))
            words = describe(graph, cause, effect, kind if is_verdict else None)
            arrows.append(Arrow(cause, effect, kind, pen, *arrow_shapes(route, pen), words))
    arrows.sort(key=lambda arrow: -arrow.pen.width)  # thin lines stay visible on top
    legend = pens | dict(sorted(keys.items(), key=lambda key: (key[1].badge, key[0])))
    return Scene(str(graph.name), graph.feature_names_in_, nodes, layout, arrows, legend)
