"""Results as HTML, for notebook cells, the explorer and the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from .chart_svg import chart_svg
from .graph_svg import standalone_svg
from .labels import signed
from .markup import render, scrolling, stylesheet, tag
from .matrix import is_large, matrix_chart
from .scene import compose, layout_for
from .sources import Drawable

_EDGES_SHOWN = 20
_ROWS_SHOWN = 200
# The last two keep MathJax from typesetting a name with dollar signs.
ROOT_CLASSES = "icsl tex2jax_ignore mathjax_ignore"


def picture_svg(
    graph: Drawable, networks: pd.Series | None = None, among_others: bool = True
) -> Element:
    """Arrows with their legend or, for a large graph, a matrix."""
    if is_large(graph.feature_names_in_):
        return chart_svg(matrix_chart(graph, f"Graph of {graph.name}", networks))
    # Where nothing stands beside the picture, the shared places need not be kept at any price.
    own = not (among_others or layout_for(graph).suits(graph.adjacency_matrix_ != 0))
    return standalone_svg(compose(graph, layout_for(graph, own=own)))


def summary_html(
    title: str, statements: Sequence[str], consensus: pd.DataFrame, graph: Drawable | None = None
) -> str:
    # An untrusted notebook strips the SVG's tags but keeps their text, which size 0 hides.
    picture = graph and tag("div", scrolling(picture_svg(graph)), style="font-size: 0")
    heading = "Consensus" if "frequency" in consensus else "Edges"
    edges = tag("div", tag("h4", heading), edge_table(consensus, _EDGES_SHOWN))
    card = tag(
        "div",
        tag("h3", title),
        bullet_list(statements),
        tag("div", picture, edges, cls="icsl-columns"),
        cls=f"{ROOT_CLASSES} icsl-card",
    )
    return f"<style>{stylesheet()}</style>{render(card)}"


def bullet_list(statements: Iterable[Any]) -> Element:
    return tag("ul", (tag("li", statement) for statement in statements))


def note(text: Any) -> Element:
    return tag("p", text, cls="icsl-note")


def edge_rows(graph: Any) -> pd.DataFrame:
    """``Graph.edges()``, with the lag, which edges were required, and the vote on each pair."""
    causes, effects = np.nonzero(graph.adjacency_matrix_.T)
    extras = {
        "pair_frequency": graph._pair_frequency,
        "required": graph._required,
        "signless": graph._signless,
    }
    known = {key: matrix[effects, causes] for key, matrix in extras.items() if matrix is not None}
    if not known.get("signless", np.zeros(0)).any():
        known.pop("signless", None)
    edges = graph.edges().assign(lag=graph._lag, **known)
    return edges if graph._levels is not None else edges.drop(columns="level")


def edge_table(edges: pd.DataFrame, most: int, names: Sequence[str] = ()) -> Element:
    """The rows of ``Graph.edges()``. With the variables' `names`, each row can be clicked.

    The columns that `edge_rows` adds are shown too, and ``draws``, a share of the bootstrap's.
    """
    if edges.empty:
        return note("No edges.")
    column = {name: k for k, name in enumerate(names)}
    voted = "frequency" in edges
    edges = edges.sort_values("strength", key=abs, ascending=False)
    if "signless" in edges:  # their strengths would put them last
        edges = edges.sort_values("signless", ascending=False, kind="stable")
    edges = edges.sort_values("frequency", ascending=False, kind="stable") if voted else edges
    rows = [
        tag(
            "tr",
            tag("td", edge_name(edge.cause, edge.effect), _origin_and_doubt(edge)),
            tag("td", _strength(edge), cls="icsl-number"),
            tag(
                "td",
                _votes(edge) if voted else signed(edge.std_error)[1:] * _has_sign(edge),
                cls="icsl-number",
            ),
            tag("td", f"{edge.draws:.0%}", cls="icsl-number") if "draws" in edges else None,
            data_edge=f"{column[edge.cause]},{column[edge.effect]}" if column else None,
        )
        for edge in edges.head(most).itertuples()
    ]
    headings = ["Strength", "Individuals" if voted else "Std. error"]
    headings += ["Draws"] * ("draws" in edges)
    head = tag("tr", tag("th", "Edge"), (tag("th", text, cls="icsl-number") for text in headings))
    return tag(
        "div",
        tag("table", tag("thead", head), tag("tbody", rows)),
        note(f"and {len(edges) - most} more") if len(edges) > most else None,
    )


def edge_name(cause: str, effect: str) -> list[Any]:
    return [cause, tag("span", " → ", cls="icsl-arrow"), effect]


def frame_table(
    frame: pd.DataFrame, most: int = _ROWS_SHOWN, rest: str = "", targets: Sequence[Any] = ()
) -> Element:
    """`rest` says where the rows are that do not fit. `targets`: each row's attributes."""
    shown = frame.head(most)
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        shown = shown.reset_index(allow_duplicates=True, names=[n or "" for n in frame.index.names])
    kinds = ["icsl-number" if dtype.kind in "iuf" else None for dtype in shown.dtypes]
    head = [tag("th", str(name), cls=kind) for name, kind in zip(shown, kinds, strict=True)]
    rows = [
        tag(
            "tr",
            (tag("td", _cell(x), cls=kind) for x, kind in zip(row, kinds, strict=True)),
            **(targets[k] if targets else {}),
        )
        for k, row in enumerate(shown.itertuples(index=False, name=None))
    ]
    return tag(
        "div",
        tag("table", tag("thead", tag("tr", head)), tag("tbody", rows)),
        note(f"and {len(frame) - most:,} more rows{rest}") if len(frame) > most else None,
        cls="icsl-scroll",
    )


def diagnosis_html(diagnosis: Any, reword: Callable[[str], Any] = str) -> Element:
    """The findings of ``diagnose()``, those that need attention first."""
    tables = diagnosis.tables
    findings = [
        tag(
            "div",
            tag("span", "Check" if finding.raised else "Fine", cls="icsl-verdict"),
            tag(
                "div",
                tag("h4", _heading(finding.check)),
                tag("p", reword(finding.message)),
                note(reword(finding.advice)) if finding.raised else None,
                tag("details", tag("summary", "Numbers"), frame_table(tables[finding.check])),
            ),
            cls="icsl-finding icsl-raised" if finding.raised else "icsl-finding",
        )
        for finding in sorted(diagnosis.findings, key=lambda finding: not finding.raised)
    ]
    return tag("div", findings, cls="icsl-diagnosis")


def _heading(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def share_bar(share: float) -> Element:
    return tag("span", tag("span", style=f"width: {share:.0%}"), cls="icsl-bar")


def _origin_and_doubt(edge: Any) -> Element:
    is_required = getattr(edge, "required", False)
    doubt = tag("span", f"undecided: {edge.doubt}", cls="icsl-tag") if edge.doubt else None
    origin = tag("strong", "required, not learned") if is_required else getattr(edge, "level", None)
    is_told = edge.shape == "linear" or not _has_sign(edge)
    shape = None if is_told else tag("span", edge.shape, cls="icsl-tag")
    return tag("div", origin, shape, doubt, cls="icsl-origin")


def _has_sign(edge: Any) -> bool:
    return not getattr(edge, "signless", False)


def _strength(edge: Any) -> str:
    """The slope of a U's best line, or across unordered levels, would only mislead."""
    return signed(edge.strength) if _has_sign(edge) else edge.shape


def _votes(edge: Any) -> list[Element | None]:
    if getattr(edge, "required", False):
        return [tag("span", "imposed on all")]
    pair = getattr(edge, "pair_frequency", 0)
    return [
        share_bar(edge.frequency),
        tag("span", f"{edge.frequency:.0%}", cls="icsl-percent"),
        tag("div", f"{pair:.0%} either way", cls="icsl-origin") if pair > edge.frequency else None,
    ]


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
