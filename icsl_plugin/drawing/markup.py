"""HTML and SVG built as element trees, so that no user's text can become markup."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np

from .labels import printable

FONT_SIZE = 11
_SMALLEST_TEXT = 10  # pixels; a picture scrolls rather than shrink its text further
FONT_FAMILY = "-apple-system, 'Segoe UI', 'Helvetica Neue', Arial, sans-serif"


def tag(name: str, *children: Any, **attributes: Any) -> Element:
    """Children are elements, text, None or iterables of those. ``cls`` is the class."""
    element = Element(name)
    for key, value in attributes.items():
        if value is not None:
            text = f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else value
            element.set("class" if key == "cls" else key.replace("_", "-"), printable(text))
    _append(element, children)
    return element


def svg(
    width: float,
    height: float,
    label: str,
    *children: Any,
    cls: str = "",
    font: int = FONT_SIZE,
    smallest: int = _SMALLEST_TEXT,
) -> Element:
    return tag(
        "svg",
        *children,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=round(width),
        height=round(height),
        font_family=FONT_FAMILY,
        font_size=font,
        style=f"--least: {np.ceil(round(width) * smallest / font) + 1:.0f}px",
        role="img",
        aria_label=label,
        cls=f"icsl-picture {cls}".strip(),
    )


def scrolling(picture: Element) -> Element:
    """A picture that shrinks with its page only as long as its text can be read.

    Below that width, which its style holds, it scrolls, and the stylesheet says so.
    """
    return tag("div", picture, cls="icsl-pan", style=picture.get("style"))


def flow(items: list[tuple[Any, float]], width: float, top: float) -> tuple[list[Element], float]:
    """Set items of given widths in centred lines. Returns them, and the lines' height."""
    lines: list[list[tuple[Any, float]]] = []
    for item in items:
        if not lines or sum(size for _, size in lines[-1]) + item[1] > width:
            lines.append([])
        lines[-1].append(item)
    placed = []
    for k, line in enumerate(lines):
        x = (width - sum(size for _, size in line)) / 2
        for content, size in line:
            placed.append(tag("g", content, transform=f"translate({x:.0f} {top + 18 * k:.0f})"))
            x += size
    return placed, 18 * len(lines)


def points_text(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def render(*elements: Element | None) -> str:
    return "".join(
        tostring(element, encoding="unicode", short_empty_elements=False)
        for element in elements
        if element is not None
    )


@cache
def stylesheet() -> str:
    return files(__package__).joinpath("style.css").read_text(encoding="utf-8")


def _append(element: Element, children: Iterable[Any]) -> None:
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif isinstance(child, str):
            if len(element):
                element[-1].tail = (element[-1].tail or "") + printable(child)
            else:
                element.text = (element.text or "") + printable(child)
        elif child is not None:
            _append(element, child)
