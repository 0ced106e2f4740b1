"""Why an edge points the way it does, for the explorer and the report."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from ..core.tuning import TUNING
from ..drawing.cards import edge_name, edge_rows, note, ranked
from ..drawing.chart_svg import chart_svg
from ..drawing.markup import scrolling, tag
from ..drawing.witness_chart import witness_chart
from ..results.fit import Fit
from ..results.graph import Graph
from ..results.testimony import why_this_way
from .flags import in_flags

_EDGES_EXPLAINED = 24
_TURNED = (
    "The consensus marks this edge as undecided: the vote would have closed a loop or a forbidden "
    "path, so it was turned round."
)


def why_panel(
    fit: Fit, graph: Graph, edge: tuple[int, int], position: int | None, for_command: bool = False
) -> list[Element | None]:
    """For a same-row (cause, effect) of one individual or, without a position, of all who have it.

    `graph` is the one on show, whose mark has the last word.
    """
    (cause, effect), everyone = edge, range(len(fit.population.individuals))
    why = why_this_way(fit, cause, effect, everyone if position is None else [position])
    is_turned = graph.undecided_[effect, cause] and not why.remedy
    remedy = in_flags(why.remedy) if for_command else why.remedy
    return [
        tag("p", _TURNED if is_turned else why.sentence),
        scrolling(chart_svg(witness_chart(why.table))) if len(why.table) else None,
        tag("p", tag("i", "What would settle it: "), remedy) if remedy else None,
    ]


def why_section(fit: Fit, threshold: float) -> Element | None:
    """The report's account of the leading edges."""
    graph, place = fit.overview(threshold), {name: k for k, name in enumerate(fit.names)}
    if fit.estimate.verdicts is None or not np.any(graph.adjacency_matrix_):
        return None
    edges, position = ranked(edge_rows(graph)), 0 if fit.population.is_single else None
    tiles = [
        tag(
            "div",
            tag("h4", edge_name(edge.cause, edge.effect)),
            why_panel(fit, graph, (place[edge.cause], place[edge.effect]), position, True),
            cls="icsl-why",
        )
        for edge in edges.head(_EDGES_EXPLAINED).itertuples()
    ]
    caption = (
        "Each witness is a kind of evidence on direction, which can fail for reasons of its own. "
        "Green bars back the arrow, and orange ones the reverse. A bar counts by itself beyond the "
        f"lines at ±{TUNING.speaking:g}, and shorter ones can add up."
    )
    if len(tiles) < len(edges):
        caption += f" These are the first {len(tiles)} of {len(edges):,}; all are in evidence.csv."
    return tag("div", note(caption), tag("div", tiles, cls="icsl-gallery"))
