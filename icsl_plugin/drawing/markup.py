"""HTML and SVG built as element trees, so that no user's text can become markup."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

from .labels import printable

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


def svg(width: float, height: float, label: str, *children: Any, cls: str = "") -> Element:
    return tag(
        "svg",
        *children,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=round(width),
        height=round(height),
        font_family=FONT_FAMILY,
        font_size=11,
        role="img",
        aria_label=label,
        cls=f"icsl-picture {cls}".strip(),
    )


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
