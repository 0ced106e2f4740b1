"""Scales, grid lines and axis text for the SVG charts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from matplotlib.ticker import MaxNLocator

from . import palette
from .markup import tag


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: np.ndarray, start: float, end: float) -> Scale:
        low, high = float(values.min()), float(values.max())
        padding = 0.05 * (high - low) or 1
        return cls(low - padding, high + padding, start, end)

    def __call__(self, values: Any) -> Any:
        return self.start + (values - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[float]:
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        return [float(tick) + 0.0 for tick in ticks if self.low <= tick <= self.high]

    def x_axis(self, top: float, bottom: float) -> list[list[Element]]:
        return [
            [rule(x := self(tick), top, x, bottom), words(f"{tick:g}", x, bottom + 14, "middle")]
            for tick in self.ticks()
        ]

    def y_axis(self, left: float, right: float) -> list[list[Element]]:
        return [
            [rule(left, y := self(tick), right, y), words(f"{tick:g}", left - 4, y + 4, "end")]
            for tick in self.ticks()
        ]


def rule(x1: float, y1: float, x2: float, y2: float, opacity: float = 0.2) -> Element:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=palette.MUTED, stroke_opacity=opacity)


def words(text: str, x: float, y: float, anchor: str = "start", rotate: int = 0) -> Element:
    turn = f"rotate({rotate} {x:.1f} {y:.1f})" if rotate else None
    return tag(
        "text",
        text,
        x=x,
        y=y,
        text_anchor=anchor,
        transform=turn,
        fill=palette.MUTED,
        cls="icsl-words",
    )
