"""Any chart as SVG."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from matplotlib.ticker import MaxNLocator

from . import palette
from .chart import Axis, Band, Cells, Chart, Dots, Mark, Shades, Slot
from .labels import text_width
from .markup import FONT_SIZE, flow, points_text, svg, tag

_LINE = FONT_SIZE + 0.5  # the least distance between two lines of text
_RULED_CELL = 16  # pixels
_LEAST_CELL, _LEAST_HALF_CELL = 3.5, 5  # pixels; equal areas, so that neither looks weaker
_MARKERS = {
    "s": [(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    "^": [(0, -1.1), (1.1, 0.9), (-1.1, 0.9)],
    "<": [(-1.1, 0), (0.9, 1.1), (0.9, -1.1)],
    "x": [(0, 0), (-0.8, -0.8), (0.8, 0.8), (0, 0), (0.8, -0.8), (-0.8, 0.8)],
}


def chart_svg(chart: Chart) -> Element:
    x, y = chart.x, chart.y
    x_names, y_names = (axis.named_slots(axis.pixels / _LINE) for axis in (x, y))
    x_groups, y_groups = (axis.named_groups(axis.pixels / _LINE) for axis in (x, y))
    x_ticks, y_ticks = _ticks(x), _ticks(y)
    left = _longest([*y_names.values(), *y_ticks.values()]) + (26 if y.label else 10)
    top = 0.87 * _longest(x_names.values()) + (14 if x_names else 6)
    right, bottom = left + x.pixels, top + y.pixels
    across, down = _Scale(x, left), _Scale(y, top)

    parts: list[Any] = [
        [_rule(across(at), top, across(at), bottom) for at in x_ticks],
        [_rule(left, down(at), right, down(at)) for at in y_ticks],
        [_words(text, across(at), bottom + 14, "middle") for at, text in x_ticks.items()],
        [_words(text, left - 5, down(at) + 4, "end") for at, text in y_ticks.items()],
    ]
    if x.slots and y.slots:
        frame = {"x": left, "y": top, "width": x.pixels, "height": y.pixels}
        parts.append(tag("rect", fill=palette.MUTED, fill_opacity=0.08, **frame))
        if min(across.step, down.step) >= _RULED_CELL:
            parts += [_rule(at, top, at, bottom, 0.12) for at in across(np.arange(0.5, x.end))]
            parts += [_rule(left, at, right, at, 0.12) for at in down(np.arange(0.5, y.end))]
    # A strip along each row and column takes the clicks, so that blank cells need no element.
    for k, slot in enumerate(x.slots):
        name = _words(x_names[k], across(k) + 2, top - 5, rotate=-60) if k in x_names else None
        parts.append(_strip(slot, "column", name, across(k - 0.5), top, across.step, y.pixels))
    for k, slot in enumerate(y.slots):
        name = _words(y_names[k], left - 6, down(k) + 4, "end") if k in y_names else None
        parts.append(_strip(slot, "row", name, left, down(k - 0.5), x.pixels, down.step))
    parts += [_draw(mark, across, down) for mark in chart.marks]
    parts += [_rule(across(at), top, across(at), bottom, 0.7) for at in x.borders]
    parts += [_rule(left, down(at), right, down(at), 0.7) for at in y.borders]
    parts += [_words(text, right + 6, down(at) + 4) for at, text in y_groups.items()]
    parts += [
        _words(text, across(at) + 4, bottom + 6, "end", rotate=-60) for at, text in x_groups.items()
    ]

    floor = bottom + max(18 * bool(x_ticks), 0.87 * _longest(x_groups.values()) + 8)
    if x.label:
        parts.append(_words(x.label, (left + right) / 2, (floor := floor + 16) - 4, "middle"))
    if y.label:
        parts.append(_words(y.label, 11, (top + bottom) / 2, "middle", rotate=-90))
    overhang = max(_longest(x_names.values()), _longest(list(x_ticks.values())[-1:])) / 2
    keys = _keys(chart)
    width = right + max(overhang, _longest(y_groups.values())) + 10
    width = max([width, *(size for _, size in keys)])
    legend, height = flow(keys, width, floor + 4)
    return svg(width, floor + height + 6, chart.title, parts, legend, cls=f"icsl-{chart.kind}")


class _Scale:
    """Maps an axis' values onto pixels."""

    def __init__(self, axis: Axis, first_pixel: float) -> None:
        self.step = axis.pixels / (axis.end - axis.start)
        self.slots = axis.slots
        self._origin = first_pixel - axis.start * self.step

    def __call__(self, values: Any) -> Any:
        return self._origin + self.step * values


def _ticks(axis: Axis) -> dict[float, str]:
    if axis.ticks is not None:
        return dict(axis.ticks)
    low, high = sorted([axis.start, axis.end])
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    return {float(tick): f"{tick + 0.0:g}" for tick in ticks if low <= tick <= high}


def _draw(mark: Mark, across: _Scale, down: _Scale) -> Element:
    if isinstance(mark, Cells):
        return tag("g", _cells(mark, across, down), cls="icsl-cells")
    if isinstance(mark, Dots):
        return _dots(mark, across(mark.x), down(mark.y))
    if isinstance(mark, Band):
        x, y = mark.outline.T
        outline = points_text(np.column_stack([across(x), down(y)]))
        return tag("polygon", points=outline, fill=mark.colour, fill_opacity=mark.opacity)
    paths = (np.column_stack([across(path[:, 0]), down(path[:, 1])]) for path in mark.paths)
    return tag(
        "path",
        d="".join(f"M{points_text(path)}" for path in paths),
        fill="none",
        stroke=mark.colour,
        stroke_width=mark.width,
        stroke_opacity=mark.opacity,
        stroke_linejoin="round",
        pointer_events="none",
    )


def _cells(cells: Cells, across: _Scale, down: _Scale) -> Iterable[Element]:
    for row, column in np.argwhere(cells.values).tolist():
        colour, opacity = cells.shades(cells.values[row, column])
        halved = cells.halved is not None and cells.halved[row, column]
        # Large cells stand apart; tiny ones overlap a little, so that they can be seen.
        least = _LEAST_HALF_CELL if halved else _LEAST_CELL
        width, height = (s - 1 if s > 6 else max(s, least) for s in (across.step, down.step))
        corner = "" if halved else f"v{height:.1f}"
        start = f"M{across(column) - width / 2:.1f},{down(row) + height / 2:.1f}"
        outline = f"{start}v{-height:.1f}h{width:.1f}{corner}z"
        tip = tag("title", cells.tip(row, column))
        # One that overlaps its neighbours' strips must say itself where it lies.
        data = _data(across.slots[column]) | _data(down.slots[row]) if width > across.step else {}
        yield tag("path", tip, d=outline, fill=colour, fill_opacity=opacity, **data)


def _dots(dots: Dots, xs: np.ndarray, ys: np.ndarray) -> Element:
    shapes = []
    for k, (x, y) in enumerate(zip(xs.tolist(), ys.tolist(), strict=True)):
        slot = dots.slots[k] if k < len(dots.slots) else None
        tip, data = (tag("title", slot.tip), _data(slot)) if slot else (None, {})
        radius = dots.radius * (1.7 if slot and slot.selected else 1)
        if dots.marker == "o":
            shapes.append(tag("circle", tip, cx=x, cy=y, r=radius, **data))
        else:
            corners = radius * np.array(_MARKERS[dots.marker]) + [x, y]
            shapes.append(tag("polygon", tip, points=points_text(corners), **data))
    return tag(
        "g",
        shapes,
        fill="none" if dots.hollow else dots.colour,
        fill_opacity=dots.opacity,
        stroke=dots.colour if dots.opacity == 1 else None,
        stroke_width=min(1.4, dots.radius / 2),
        pointer_events=None if dots.slots else "none",
    )


def _keys(chart: Chart) -> list[tuple[Any, float]]:
    """The legend's entries, each with its width."""
    keys: dict[str, Any] = {}
    scales = []
    for mark in chart.marks:
        if isinstance(mark, Dots) and mark.label and len(mark.x):
            keys[mark.label] = _dots(mark, np.array([6.0]), np.array([7.0]))
        elif isinstance(mark, Cells) and mark.shades.names:
            keys |= {name: _swatch(mark.shades, k, 0) for k, name in enumerate(mark.shades.names)}
        elif isinstance(mark, Cells):
            shades, size = mark.shades, len(mark.shades.steps)
            swatches = [_swatch(shades, k, 28 + 11 * k) for k in range(size)]
            end = _words(text := f"{shades.high:+g}\u2003{shades.label}", 33 + 11 * size, 11)
            ends = [_words(f"{shades.low:+g}", 24, 11, "end"), end]
            scales.append(([swatches, ends], 60 + 11 * size + _longest([text])))
    named = [([key, _words(text, 16, 11)], 28 + _longest([text])) for text, key in keys.items()]
    note = [(_words(chart.note, 0, 11), _longest([chart.note]))] if chart.note else []
    return [*scales, *named, *note]


def _swatch(shades: Shades, step: int, x: float) -> Element:
    colour, opacity = shades.steps[step]
    return tag("rect", x=x, y=1.5, width=11, height=11, fill=colour, fill_opacity=opacity)


def _strip(slot: Slot, kind: str, name: Element | None, *box: float) -> Element:
    place = dict(zip(("x", "y", "width", "height"), box, strict=True))
    band = tag("rect", fill=palette.MUTED, fill_opacity=0.22 * slot.selected, **place)
    return tag("g", tag("title", slot.tip), band, name, cls=f"icsl-{kind}", **_data(slot))


def _data(slot: Slot) -> dict[str, object]:
    return {f"data_{key}": value for key, value in slot.target.items()}


def _longest(texts: Iterable[str]) -> float:
    return FONT_SIZE * max(map(text_width, texts), default=0)


def _rule(x1: float, y1: float, x2: float, y2: float, opacity: float = 0.2) -> Element:
    look = {"stroke": palette.MUTED, "stroke_opacity": opacity, "pointer_events": "none"}
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, **look)


def _words(text: str, x: float, y: float, anchor: str = "start", rotate: int = 0) -> Element:
    turn = f"rotate({rotate} {x:.1f} {y:.1f})" if rotate else None
    look = {"text_anchor": anchor, "transform": turn, "fill": palette.MUTED, "cls": "icsl-words"}
    return tag("text", text, x=x, y=y, **look)
