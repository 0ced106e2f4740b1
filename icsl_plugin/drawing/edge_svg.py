"""One edge as SVG: its strength in every individual, and the scatter behind it."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from . import palette
from .axes_svg import Scale, rule, words
from .charts import EdgeIntervals, Scatter
from .labels import shorten, signed, text_width
from .markup import svg, tag

_WIDTH = 300
_NAMED_ROWS = 20


def intervals_svg(edge: EdgeIntervals, highlighted: int | None = None) -> Element:
    """A forest plot. A crowd is sorted by strength and loses its names, but not its tooltips."""
    size = len(edge.individuals)
    named = size <= _NAMED_ROWS
    order = np.arange(size) if named else np.argsort(-edge.strength, kind="stable")
    step = 17.0 if named else 160 / size
    labels = [shorten(individual, 8.5) for individual in edge.individuals]
    left = 11 * max(map(text_width, labels)) + 12 if named else 18.0
    show_shares = named and edge.probability is not None
    top, right = (16, _WIDTH - 44) if show_shares else (4, _WIDTH - 12)
    bottom = top + step * size
    scale = Scale.around(np.r_[0, edge.low, edge.high, edge.strength], left, right)

    rows = []
    for place, i in enumerate(order.tolist()):
        y = top + step * (place + 0.5)
        band = tag("rect", x=0, y=y - step / 2, width=_WIDTH, height=step, fill_opacity=0, rx=3)
        marks = [tag("title", _describe(edge, i)), band, *_interval(edge, i, scale, y, named)]
        if named:
            marks.append(words(labels[i], left - 8, y + 4, "end"))
        if named and edge.probability is not None:
            marks.append(words(f"{edge.probability[i]:.0%}", _WIDTH - 4, y + 4, "end"))
        css = "icsl-row icsl-selected" if i == highlighted else "icsl-row"
        rows.append(tag("g", marks, cls=css, data_individual=i))
    return svg(
        _WIDTH,
        bottom + 20,
        "The edge's strength in each individual",
        scale.x_axis(top, bottom),
        rule(scale(0), top, scale(0), bottom, opacity=0.8),
        words("share of draws", _WIDTH - 4, 10, "end") if show_shares else None,
        None if named else words(f"{size} individuals, sorted", 10, 84, "middle", rotate=-90),
        rows,
        cls="icsl-intervals",
    )


def scatter_svg(scatter: Scatter) -> Element:
    left, right, top, bottom = 50, _WIDTH - 12, 6, 156
    ends = np.array([scatter.x.min(), scatter.x.max()])
    across = Scale.around(scatter.x, left, right)
    up = Scale.around(np.r_[scatter.y, scatter.slope * ends], bottom, top)
    colour = palette.sign_colour(scatter.slope) if scatter.slope else palette.MUTED
    dots = [
        tag("circle", cx=x, cy=y, r=1.8)
        for x, y in zip(across(scatter.x).tolist(), up(scatter.y).tolist(), strict=True)
    ]
    (x1, x2), (y1, y2) = across(ends), up(scatter.slope * ends)
    return svg(
        _WIDTH,
        bottom + 36,
        "Partial residuals",
        across.x_axis(top, bottom),
        up.y_axis(left, right),
        tag("g", dots, fill=palette.MUTED, fill_opacity=0.4 if len(dots) > 300 else 0.6),
        tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=2),
        words(shorten(scatter.x_label, 21), (left + right) / 2, bottom + 31, "middle"),
        words(f"{shorten(scatter.effect, 9)}, adjusted", 10, 88, "middle", rotate=-90),
        cls="icsl-scatter",
    )


def _interval(edge: EdgeIntervals, i: int, scale: Scale, y: float, named: bool) -> list[Element]:
    x = scale(edge.strength[i])
    if not edge.strength[i]:
        if not named:
            colour = palette.REVERSED if edge.reversed[i] else palette.MUTED
            return [tag("circle", cx=x, cy=y, r=1.2, fill=colour)]
        on_left = x > (scale.start + scale.end) / 2
        text = "reversed" if edge.reversed[i] else "absent"
        note = words(text, x - 6 if on_left else x + 6, y + 3.5, "end" if on_left else "start")
        return [tag("g", note, font_style="italic", font_size=10, opacity=0.85)]
    colour = palette.sign_colour(edge.strength[i])
    line = tag("path", d=f"M{scale(edge.low[i]):.1f},{y:.1f}H{scale(edge.high[i]):.1f}")
    dot = tag("circle", cx=x, cy=y, r=3.2 if named else 1.2, stroke_opacity=1)
    group = tag(
        "g",
        line,
        dot,
        fill="none" if edge.undecided[i] else colour,
        stroke=colour,
        stroke_width=1.5 if named else 0.8,
        stroke_opacity=0.9 if named else 0.35,
    )
    return [group]


def _describe(edge: EdgeIntervals, i: int) -> str:
    if edge.strength[i]:
        facts = f"{signed(edge.strength[i])} ({signed(edge.low[i])} to {signed(edge.high[i])})"
        facts += ", direction undecided" if edge.undecided[i] else ""
    else:
        facts = "reversed" if edge.reversed[i] else "absent"
    if edge.probability is not None:
        facts += f", in {edge.probability[i]:.0%} of draws"
    return f"{edge.individuals[i]}: {facts}"
