"""A graph as a matrix, which stays readable where arrows do not."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.types import DOUBTS, LEVELS
from ..errors import ICSLError
from . import palette
from .chart import Axis, Cells, Chart, Shades, Slot, grouped, strength_cells
from .comparison import verdict_masks
from .labels import distinct
from .scene import VERDICT_PENS, describe
from .sources import Drawable, doubts_of, edges_without_a_sign, unit_free_strengths

COLOURINGS = ("strength", "level", "doubt")
_LEVEL_COLOURS = (palette.HIGHLIGHT, palette.MATCHING, palette.POSITIVE)
_DOUBT_COLOURS = (
    palette.POSITIVE,
    palette.HIGHLIGHT,
    palette.MATCHING,
    palette.REVERSED,
    palette.MUTED,
    palette.NEGATIVE,
    palette.SIGNLESS,
)


def is_large(names: np.ndarray) -> bool:
    """Whether arrows would be too many to read, and take seconds to lay out."""
    return len(names) > 50


def read_networks(networks: Any, names: np.ndarray) -> pd.Series | None:
    """Each variable's network, in the order in which the user first names them."""
    if networks is None:
        return None
    labels = given = list(networks) if pd.api.types.is_list_like(networks) else []
    if isinstance(networks, Mapping | pd.Series):
        by_name = {str(name): label for name, label in networks.items()}
        labels = given = list(by_name.values())
        # A column of an atlas' table is numbered, not named: it goes by position.
        if set(by_name) & set(names) or not isinstance(networks, pd.Series):
            labels = [by_name.get(name) for name in names]
    lacking = [name for name, label in zip(names, labels, strict=False) if pd.isna(label) is True]
    if lacking or len(labels) != len(names):
        problem = f"none for {lacking[0]!r}" if lacking else f"{len(labels)} labels"
        raise ICSLError(
            f"networks has {problem}. Give a label for each of the {len(names)} variables: a "
            "list in their order, or a dict or Series keyed by variable."
        )
    order = list(dict.fromkeys(map(str, given)))
    return pd.Series(pd.Categorical(list(map(str, labels)), order), index=names)


def matrix_chart(
    graph: Drawable,
    title: str,
    networks: pd.Series | None = None,
    colour: str = "strength",
    reference: np.ndarray | None = None,
    selected: tuple[int, ...] = (),
    pixels: float = 540,
) -> Chart:
    """A row for each effect and a column for each cause. A reference decides the colours."""
    if colour not in COLOURINGS:
        raise ICSLError(f"colour must be one of {', '.join(map(repr, COLOURINGS))}.")
    names, present = graph.feature_names_in_, graph.adjacency_matrix_ != 0
    doubts, short = doubts_of(graph), distinct(names, 9)
    if reference is not None:
        masks = verdict_masks(graph.adjacency_matrix_, reference, bool(graph._lag))
        values = np.sum([code * mask for code, mask in enumerate(masks.values(), 1)], axis=0)
        shades = Shades.by_name({verdict: VERDICT_PENS[verdict].colour for verdict in masks})
    elif colour == "doubt":
        values = present * (1 + doubts)
        shades = Shades.by_name(dict(zip(("decided", *DOUBTS[1:]), _DOUBT_COLOURS, strict=False)))
    elif colour == "level":
        values = present * (1 if graph._levels is None else 1 + graph._levels)
        shades = Shades.by_name(dict(zip(LEVELS, _LEVEL_COLOURS, strict=True)))
    else:
        shades = Shades.by_strength(values := unit_free_strengths(graph))
    order, groups = grouped([0] * len(names) if networks is None else networks)
    arranged = np.ix_(order, order)

    def tip(row: int, column: int) -> str:
        effect, cause = order[row], order[column]
        verdict = None if reference is None else shades.names[values[effect, cause] - 1]
        return describe(graph, cause, effect, verdict)

    def axis(role: str, chosen: tuple[int, ...], label: str) -> Axis:
        slots = [Slot(short[k], names[k], {role: k}, k in chosen) for k in order.tolist()]
        return Axis.of(slots, min(30, pixels / len(names)), label, groups)

    halved = (doubts > 0)[arranged] & (colour != "doubt" or reference is not None)
    cells = [Cells(values[arranged], shades, tip, halved)]
    if not shades.names:
        unsigned = {why: mask[arranged] for why, mask in edges_without_a_sign(graph).items()}
        cells = strength_cells(values[arranged], unsigned, tip, halved)
    earlier = f", {graph._lag} row{'s' * (graph._lag > 1)} earlier" * bool(graph._lag)
    return Chart(
        "matrix",
        title,
        axis("cause", selected[:1], f"cause{earlier}"),
        axis("effect", selected[-1:], "effect"),
        cells,
        "half a cell: undecided" * bool(halved.any()),
    )
