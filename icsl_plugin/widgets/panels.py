"""The explorer's state as HTML: the graph with its caption, and the details beside it."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ..drawing.cards import edge_name, edge_table, note
from ..drawing.charts import edge_intervals, partial_residuals
from ..drawing.comparison import VERDICTS, Comparison
from ..drawing.edge_svg import intervals_svg, scatter_svg
from ..drawing.graph_svg import graph_svg, legend_html
from ..drawing.labels import count
from ..drawing.markup import tag
from ..drawing.scene import VERDICT_PENS
from .state import CONSENSUS, TRUTH, Choice, ExplorerState

METHOD_NAMES = {"search": "Search", "j": "ICSL-J", "ml": "ICSL-ML", "shica": "J or ML, by test"}
_EDGES_LISTED = 150
_ENLARGEMENT = 1.2


def heading(state: ExplorerState) -> Element:
    estimate = state.findings.fit.estimate
    lags = state.findings.fit.options.lags
    fewest, most = estimate.rows_used.min(), estimate.rows_used.max()
    facts = [
        count(len(state.individuals), "individual"),
        count(len(state.names), "variable"),
        f"{most:,} rows" if fewest == most else f"{fewest:,} to {most:,} rows",
        "shared environment" if estimate.aligned else "no shared environment",
        METHOD_NAMES[estimate.method] + (f" with {count(lags, 'lag')}" if lags else ""),
    ]
    return tag("div", tag("h3", "ICSL explorer"), note(" · ".join(facts)), cls="icsl-heading")


def graph_title(state: ExplorerState) -> str:
    title = _name(state, state.shown) + (f", lag {state.lag}" if state.lag else "")
    if state.comparison():
        title += f" against {_name(state, state.against, capital=False)}"
    return title


def graph_panel(state: ExplorerState) -> Element:
    scene, comparison, title = state.scene(), state.comparison(), graph_title(state)
    if comparison:
        facts = f"F1 {comparison.f1:.2f} · SHD {comparison.shd}"
    else:
        facts = count(len(scene.arrows), "edge")
    if not scene.arrows and state.strengths.values.any():
        facts += _why_empty(state)
    if outvoted := state.outvoted():
        facts += f" · {outvoted} left out to avoid a cycle or forbidden path"
    if state.against == TRUTH and state.lag:
        facts += " · the truth has no lagged edges to compare"
    picture = graph_svg(scene, state.selected)
    picture.set("style", f"width: {_ENLARGEMENT * scene.layout.extent[0]:.0f}px")
    return tag(
        "div",
        tag("div", tag("h4", title), tag("span", facts), cls="icsl-caption"),
        tag("div", picture, cls="icsl-stage", data_background=""),
        legend_html(scene.legend, None if comparison else "width: strength"),
        cls="icsl-graph-panel",
    )


def details_panel(state: ExplorerState, clickable: bool) -> Element:
    if len(state.selected) == 2:
        content = _edge_details(state, *state.selected)
    elif state.selected:
        content = _node_details(state, state.selected[0])
    elif comparison := state.comparison():
        content = _comparison_details(state, comparison)
    else:
        hint = "Click an edge or a variable" if clickable else "Choose an edge or a variable above"
        content = [note(f"{hint} to see more."), _edges(state, state.graph().edges())]
    return tag("div", content, cls="icsl-details")


def rules_line(state: ExplorerState) -> Element:
    chips = [
        tag("span", f"{rule} ", edge_name(*edge), cls="icsl-chip")
        for edge, rule in state.rules.items()
    ]
    return tag("div", chips, cls="icsl-rules")


def _name(state: ExplorerState, choice: Choice, capital: bool = True) -> str:
    if isinstance(choice, str):
        return CONSENSUS.capitalize() if capital else f"the {choice}"
    label = state.individuals[choice]
    return label if isinstance(label, str) else f"{'I' if capital else 'i'}ndividual {label}"


def _why_empty(state: ExplorerState) -> str:
    if state.min_strength:
        return " at this minimum strength"
    if state.position is None:
        return " · lower the vote threshold, or show an individual"
    return ""


def _edges(state: ExplorerState, edges: Any) -> Element:
    edges = edges.sort_values("strength", key=abs, ascending=False)
    if "frequency" in edges:
        edges = edges.sort_values("frequency", ascending=False, kind="stable")
    if state.findings.bootstrap is not None:
        edges = edges.join(state.draw_shares(), on=["cause", "effect"]).fillna({"draws": 0})
    return edge_table(edges, _EDGES_LISTED, list(state.names))


def _edge_details(state: ExplorerState, cause: int, effect: int) -> list[Any]:
    edge = edge_intervals(state.strengths, cause, effect, state.findings.bootstrap_edges)
    scatter = partial_residuals(state.strengths, cause, effect, state.position)
    facts = [f"In {np.count_nonzero(edge.strength)} of {count(len(edge.strength), 'individual')}"]
    if edge.strength.min() < 0 < edge.strength.max():
        facts.append(f"negative in {(edge.strength < 0).sum()}")
    if edge.reversed.any():
        facts.append(f"reversed in {edge.reversed.sum()}")
    if edge.undecided.any():
        facts.append(f"direction undecided (hollow) in {edge.undecided.sum()}")
    return [
        tag("h3", edge_name(scatter.x_label, state.names[effect])),
        note(f"{'; '.join(facts)}."),
        tag("h4", "Strength", tag("span", edge.caption)),
        intervals_svg(edge, state.position),
        tag("h4", "Partial residuals", tag("span", scatter.caption)),
        scatter_svg(scatter),
    ]


def _node_details(state: ExplorerState, node: int) -> list[Any]:
    name, edges = state.names[node], state.graph().edges()
    return [
        tag("h3", name),
        tag("h4", "Causes"),
        _edges(state, edges[edges.effect == name]),
        tag("h4", "Effects"),
        _edges(state, edges[edges.cause == name]),
    ]


def _comparison_details(state: ExplorerState, comparison: Comparison) -> list[Any]:
    column = {name: k for k, name in enumerate(state.names)}
    other = _name(state, state.against, capital=False)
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
