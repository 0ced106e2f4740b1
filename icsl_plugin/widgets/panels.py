"""The explorer's graph view as HTML: the picture with its caption, and the details beside it."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from ..core.types import LEVELS
from ..data.names import counted
from ..drawing.cards import edge_name, edge_table, note, ranked
from ..drawing.chart import NO_SIGN, Chart
from ..drawing.chart_svg import chart_svg
from ..drawing.comparison import VERDICTS, Comparison
from ..drawing.edge_charts import intervals_chart, residuals_chart
from ..drawing.graph_svg import graph_svg, legend_html, standalone_svg
from ..drawing.labels import signed
from ..drawing.markup import scrolling, tag
from ..drawing.matrix import is_large
from ..drawing.scene import VERDICT_PENS, Scene
from ..drawing.time_chart import changes_of, time_chart
from ..results.phrases import among
from .pages import Page
from .recipe import named_ends
from .scores import score_panel
from .state import MATRIX, NEIGHBOURHOOD, TRUTH, ExplorerState
from .why import why_panel

METHOD_NAMES = {"search": "Search", "j": "ICSL-J", "ml": "ICSL-ML", "shica": "J or ML, by test"}
_EDGES_LISTED = 150
_ENLARGEMENT = 1.2


def heading(state: ExplorerState) -> Element:
    estimate = state.findings.fit.estimate
    lags = state.findings.fit.options.lags
    fewest, most = estimate.rows_used.min(), estimate.rows_used.max()
    facts = [
        "One table" if state.is_single else counted(len(state.individuals), "individual"),
        counted(len(state.names), "variable"),
        f"{most:,} rows" if fewest == most else f"{fewest:,} to {most:,} rows",
        among(
            state.findings.fit,
            "shared environment" if estimate.aligned else "no shared environment",
        ),
        METHOD_NAMES[estimate.method] + (f" with {counted(lags, 'lag')}" if lags else ""),
    ]
    return tag(
        "div", tag("h3", "ICSL explorer"), note(" · ".join(filter(None, facts))), cls="icsl-heading"
    )


def graph_page(state: ExplorerState) -> Page:
    picture, title, comparison = state.picture(), state.title(), state.comparison()
    if isinstance(picture, Chart):
        drawing, legend = chart_svg(picture), None
    else:
        drawing = graph_svg(picture, state.selected)
        width = _ENLARGEMENT * picture.layout.extent[0]
        drawing.set("style", f"{drawing.get('style')}; --wide: {width:.0f}px")
        legend = legend_html(picture.legend, None if comparison else "width: strength")
    around = picture.title if isinstance(picture, Scene) and state.style == NEIGHBOURHOOD else ""
    facts = " · ".join(filter(None, [*_facts(state, comparison), around]))
    html = tag(
        "div",
        tag("div", tag("h4", title), tag("span", facts), cls="icsl-caption"),
        tag("div", scrolling(drawing), cls="icsl-stage", data_background=""),
        legend,
        cls="icsl-graph-panel",
    )

    def table() -> pd.DataFrame:
        edges = state.edges()
        return _touching(edges, state.names[state.centre()]) if around else edges

    def file() -> Element:
        return drawing if isinstance(picture, Chart) else standalone_svg(picture)

    return Page(f"{title} {around.partition(',')[0]}", html, file, table)


def edge_page(state: ExplorerState) -> Page:
    """The selected edge in every individual."""
    (cause, effect), strengths = state.selected, state.strengths
    draws = state.findings.draws
    score, edge = state.score, (state.names[cause], state.names[effect], state.lag)
    table = strengths.table([(cause, effect)], draws)
    intervals = chart_svg(intervals_chart(strengths, cause, effect, draws, state.position))
    scatter = residuals_chart(strengths, cause, effect, state.position)
    has_curve = strengths.has_curve(cause, effect, state.position)
    drawn = chart_svg(scatter)
    of_strength = [tag("h4", "Strength", tag("span", "in the data's units")), scrolling(intervals)]
    of_rows = [
        tag("h4", "Curve" if has_curve else "Partial residuals", tag("span", scatter.title)),
        scrolling(drawn),
    ]
    html = tag(
        "div",
        tag("h3", edge_name(*named_ends(edge))),
        note(f"{'; '.join(_edge_facts(state, table))}."),
        None if score is None else score_panel(state.findings, score, edge, state.position),
        _why(state),
        _over_time(state),
        [of_rows, of_strength] if has_curve else [of_strength, of_rows],
        cls="icsl-details",
    )
    name = " to ".join(named_ends(edge))
    return Page(name, html, lambda: drawn if has_curve else intervals, lambda: table)


def details_panel(state: ExplorerState, clickable: bool) -> Element:
    """What stands beside the graph while no edge is selected."""
    if state.selected:
        content = _node_details(state, state.names[state.selected[0]])
    elif comparison := state.comparison():
        content = _comparison_details(state, comparison)
    elif state.style == NEIGHBOURHOOD:
        content = _node_details(state, state.names[state.centre()])
    else:
        hint = "Choose an edge or a variable above to see more."
        if clickable and state.style == MATRIX:
            hint = "Click a cell to see that edge. For one variable, draw its neighbourhood."
        elif clickable:
            hint = "Click an edge or a variable to see more."
        if state.style == MATRIX and state.networks is None and is_large(state.names):
            hint += " To order the matrix by an atlas, pass networks= to explore()."
        content = [note(hint), _edges(state, state.edges(), commonest_first=True)]
    return tag("div", content, cls="icsl-details")


def _facts(state: ExplorerState, comparison: Comparison | None) -> list[str]:
    graph = state.graph()
    size = int(np.count_nonzero(graph.adjacency_matrix_))
    facts = [
        f"F1 {comparison.f1:.2f} · SHD {comparison.shd}" if comparison else counted(size, "edge")
    ]
    if undecided := int(graph.undecided_.sum()) * (comparison is None):
        facts[0] += f", {undecided:,} of undecided direction"
    if not size and state.strengths.values.any():
        if state.min_strength:
            facts[0] += " at this minimum strength"
        elif state.position is None:
            facts.append("lower the vote threshold, or show an individual")
    if outvoted := state.outvoted():
        facts.append(f"{outvoted} left out to avoid a cycle or forbidden path")
    if state.against == TRUTH and state.lag:
        facts.append("the truth has no lagged edges to compare")
    return facts


def _why(state: ExplorerState) -> list[Element | None]:
    (cause, effect), fit = state.selected, state.findings.fit
    shown = slice(None) if state.position is None else state.position
    if not state.strengths.values[shown, effect, cause].any():
        return []
    heading = tag("h4", "Why this way?")
    if state.lag:
        return [heading, tag("p", "The cause is measured before its effect, so time decides.")]
    return [heading, *why_panel(fit, state.graph(), (cause, effect), state.position)]


def _over_time(state: ExplorerState) -> list[Element]:
    cause, effect = state.selected
    if not changes_of(state.strengths, cause, effect).size:
        return []
    chart = chart_svg(time_chart(state.strengths, cause, effect, state.position))
    return [tag("h4", "Over time", tag("span", "below: the last strength")), scrolling(chart)]


def _edge_facts(state: ExplorerState, table: pd.DataFrame) -> list[str]:
    (cause, effect), values = state.selected, table.strength.to_numpy()
    has_opposite = state.strengths.opposite(cause, effect) != 0
    if state.is_single and not values[0]:
        return ["The graph has this edge the other way" if has_opposite[0] else "Not in the graph"]
    if state.is_single:
        is_signless = state.strengths.signless[0, effect, cause]
        strength = NO_SIGN.capitalize() if is_signless else f"Strength {signed(values[0])}"
        return [strength, *state.strengths.remarks(0, effect, cause)]
    signs = values * ~state.strengths.signless[:, effect, cause]
    tallies = {
        **{f"{level} level": (table.level == level).sum() for level in LEVELS[::-1]},
        "curved": (table["shape"] == "curved").sum(),
        "negative": (signs < 0).sum() * (signs.max() > 0),
        "reversed": (has_opposite & (values == 0)).sum(),
        "both ways": (has_opposite & (values != 0)).sum(),
        **{f"undecided ({why})": n for why, n in table.doubt.value_counts().items() if why},
    }
    if state.findings.fit.options.constraints.required_at(state.lag)[effect, cause]:
        return ["Required in everyone, not learned"]
    total = f"In {np.count_nonzero(values)} of {counted(len(values), 'individual')}"
    if state.strengths.required[effect, cause]:
        return [f"{total} at this lag", "required in everyone at some lag"]
    return [total, *(f"{what} in {number}" for what, number in tallies.items() if number)]


def _edges(state: ExplorerState, edges: pd.DataFrame, commonest_first: bool = False) -> Element:
    edges = ranked(edges[edges.strength.notna()], commonest_first)
    return edge_table(edges, _EDGES_LISTED, list(state.names))


def _touching(edges: pd.DataFrame, name: str) -> pd.DataFrame:
    return edges[(edges.cause == name) | (edges.effect == name)]


def _node_details(state: ExplorerState, name: str) -> list[Any]:
    edges = state.edges()
    return [
        tag("h3", name),
        None if state.networks is None else note(f"Network: {state.networks[name]}"),
        tag("h4", "Causes"),
        _edges(state, edges[edges.effect == name]),
        tag("h4", "Effects"),
        _edges(state, edges[edges.cause == name]),
    ]


def _comparison_details(state: ExplorerState, comparison: Comparison) -> list[Any]:
    column = {name: k for k, name in enumerate(state.names)}
    other = state.name_of(state.against, capital=False)
    meanings = ("in both", f"only in {other}", f"not in {other}", f"opposite in {other}")
    parts = []
    for verdict, meaning in zip(VERDICTS, meanings, strict=True):
        edges = getattr(comparison, verdict)
        dot = tag("i", style=f"background: {VERDICT_PENS[verdict].colour}", cls="icsl-dot")
        chips = [
            tag("span", edge_name(a, b), cls="icsl-chip", data_edge=f"{column[a]},{column[b]}")
            for a, b in edges[:_EDGES_LISTED]
        ]
        title = tag("h4", dot, f"{len(edges)} {verdict}", tag("span", meaning))
        parts += [title, tag("div", chips, cls="icsl-rules")]
    return parts
