"""A chart as axes and marks in the data's coordinates, which both renderers draw.

Every chart is described once, here. `chart_figure` gives users real matplotlib axes. `chart_svg`
serves pages, where matplotlib would take some thirty times as long and give no tooltips or clicks.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from . import palette
from .labels import distinct

Group = tuple[str, int, int]  # label, first slot, number of slots
NO_SIGN, MIXED_SIGNS = "no one sign", "mixed signs"
UNSIGNED_COLOURS = {NO_SIGN: palette.SIGNLESS, MIXED_SIGNS: palette.MIXED_SIGNS}


@dataclass(frozen=True)
class Slot:
    """One row or column. `target` is what a click anywhere along it reports."""

    text: str
    tip: str = ""
    target: Mapping[str, object] = field(default_factory=dict)
    selected: bool = False


@dataclass(frozen=True, eq=False)
class Axis:
    """It runs from `start`, at the left or the top, to `end`."""

    start: float
    end: float
    pixels: float
    label: str = ""
    ticks: Mapping[float, str] | None = None  # None: round numbers, unless there are slots
    slots: Sequence[Slot] = ()  # at 0, 1, 2, ...
    groups: Sequence[Group] = ()

    @classmethod
    def around(cls, values: np.ndarray, pixels: float, label: str, upward: bool = False) -> Axis:
        low, high = float(values.min()), float(values.max())
        padding = 0.05 * (high - low) or 1
        start, end = low - padding, high + padding
        return cls(end, start, pixels, label) if upward else cls(start, end, pixels, label)

    @classmethod
    def of(
        cls, slots: Sequence[Slot], step: float, label: str = "", groups: Sequence[Group] = ()
    ) -> Axis:
        return cls(-0.5, len(slots) - 0.5, step * len(slots), label, {}, slots, groups)

    @property
    def borders(self) -> list[float]:
        """Where to rule one group off from the next; slots that stand alone need no rule."""
        pairs = zip(self.groups, self.groups[1:], strict=False)
        return [first - 0.5 for (_, _, before), (_, first, size) in pairs if before + size > 2]

    def named_slots(self, room: float) -> dict[float, str]:
        """The slots' names; of a crowd, only some. `room` is the axis' length in lines of text."""
        crowded = len(self.slots) > room
        if crowded and self.borders:
            return {}
        every = int(np.ceil(2 * len(self.slots) / room)) if crowded else 1
        return {k: slot.text for k, slot in enumerate(self.slots) if slot.text and k % every == 0}

    def named_groups(self, room: float) -> dict[float, str]:
        """The groups' names at their middles, less those that would overlap the one before."""
        names, last = {}, -np.inf
        for text, first, size in self.groups:
            if (middle := first + (size - 1) / 2) - last >= len(self.slots) / room:
                names[last := middle] = text
        return names


@dataclass(frozen=True)
class Shades:
    """Colours with opacities, for equal steps from `low` to `high`."""

    steps: Sequence[tuple[str, float]]
    low: float
    high: float
    label: str = ""
    names: Sequence[str] = ()  # one a step, if the values are the codes 1, 2, ...

    @classmethod
    def by_strength(cls, values: np.ndarray) -> Shades:
        """Opacity instead of a lighter colour, so that weak edges fade into either theme."""
        sizes = np.abs(values[values != 0]) if values.any() else 1
        limit = float(np.clip(np.ceil(10 * np.quantile(sizes, 0.95)) / 10, 0.1, 1))
        shares = np.linspace(-1, 1, 12).tolist()
        steps = [(palette.sign_colour(share), palette.opacity(share)) for share in shares]
        return cls(steps, -limit, limit, "standardised strength")

    @classmethod
    def by_name(cls, colours: Mapping[str, str], opacity: float = 1.0) -> Shades:
        steps = [(colour, opacity) for colour in colours.values()]
        return cls(steps, 0.5, len(colours) + 0.5, names=list(colours))

    def __call__(self, value: float) -> tuple[str, float]:
        step = int((value - self.low) / (self.high - self.low) * len(self.steps))
        return self.steps[min(max(step, 0), len(self.steps) - 1)]


@dataclass(frozen=True, eq=False)
class Cells:
    """A value for each row and column. Zero is blank."""

    values: np.ndarray
    shades: Shades
    tip: Callable[[int, int], str]
    halved: np.ndarray | None = None  # bool: drawn as a triangle


@dataclass(frozen=True, eq=False)
class Lines:
    paths: Sequence[np.ndarray]  # each (points, 2)
    colour: str
    width: float = 1.5
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Band:
    x: np.ndarray
    low: np.ndarray
    high: np.ndarray
    colour: str
    opacity: float = 0.25

    @property
    def outline(self) -> np.ndarray:
        return np.column_stack([np.r_[self.x, self.x[::-1]], np.r_[self.low, self.high[::-1]]])


@dataclass(frozen=True, eq=False)
class Dots:
    x: np.ndarray
    y: np.ndarray
    colour: str
    radius: float = 3.2
    marker: str = "o"  # or "s", "^", "<", "x", as in matplotlib
    hollow: bool = False
    opacity: float = 1.0
    label: str = ""  # for the legend
    slots: Sequence[Slot] = ()  # each dot's tooltip and click


Mark = Cells | Lines | Band | Dots


@dataclass(frozen=True, eq=False)
class Chart:
    kind: str  # the SVG's class is icsl-<kind>
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    note: str = ""  # one line under the chart


def strength_cells(
    values: np.ndarray,
    unsigned: Mapping[str, np.ndarray],
    tip: Callable[[int, int], str],
    halved: np.ndarray,
) -> list[Cells]:
    """Shaded by sign and size. The `unsigned` edges have the colour of their reason."""
    masks = {reason: mask & (values != 0) for reason, mask in unsigned.items()}
    signed = values * ~np.any(list(masks.values()), axis=0)
    cells = [Cells(signed, Shades.by_strength(values), tip, halved)]
    for reason, mask in masks.items():
        if mask.any():
            cells.append(
                Cells(mask * 1, Shades.by_name({reason: UNSIGNED_COLOURS[reason]}), tip, halved)
            )
    return cells


def evenly(size: int, most: int) -> np.ndarray:
    """At most so many positions, spread over all."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)


def grouped(labels: Sequence[object] | pd.Series) -> tuple[np.ndarray, list[Group]]:
    """The order that puts equal labels side by side, and their groups; none if all are equal."""
    codes, names = pd.factorize(pd.Series(labels), sort=True)
    sizes = np.bincount(codes)
    firsts = np.cumsum(sizes) - sizes
    groups = list(zip(distinct(names, 12), firsts.tolist(), sizes.tolist(), strict=True))
    return np.argsort(codes, kind="stable"), groups if len(groups) > 1 else []
