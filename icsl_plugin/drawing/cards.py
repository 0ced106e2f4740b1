"""Results as HTML, for notebook cells, the explorer and the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from .chart_svg import chart_svg
from .graph_svg import graph_svg, legend_html, standalone_svg
from .labels import arrow, p_text, short_names, signed
from .layout import NARROW
from .markup import render, scrolling, stylesheet, tag
from .matrix import is_large, matrix_chart
from .scene import compose, layout_for
from .sources import Drawable, unit_free_strengths

_EDGES_SHOWN = 20
_ROWS_SHOWN = 200
_UNBROKEN_CELL = 9  # characters
# The last two keep MathJax from typesetting a name with dollar signs.
ROOT_CLASSES = "icsl tex2jax_ignore mathjax_ignore"


def picture_svg(graph: Drawable) -> Element:
    """For a graph that stands alone: arrows with their legend or, if it is large, a matrix."""
    if is_large(graph.feature_names_in_):
        return _matrix(graph, None)
    # Where nothing stands beside the picture, the shared places need not be kept at any price.
    own = not layout_for(graph).suits(graph.adjacency_matrix_ != 0)
    return standalone_svg(compose(graph, layout_for(graph, own=own)))


def pictures_html(
    graphs: Sequence[Drawable], networks: pd.Series | None = None
) -> tuple[list[Element], Element | None]:
    """A model's graphs for a page of any width, and one legend for them all."""
    if is_large(graphs[0].feature_names_in_):
        return [scrolling(_matrix(graph, networks)) for graph in graphs], None
    scenes = [compose(graph, layout_for(graph, width=NARROW)) for graph in graphs]
    pens = {meaning: pen for scene in scenes for meaning, pen in scene.legend.items()}
    return [scrolling(graph_svg(scene)) for scene in scenes], legend_html(pens, "width: strength")


def _matrix(graph: Drawable, networks: pd.Series | None) -> Element:
    return chart_svg(matrix_chart(graph, f"Graph of {graph.name}", networks))


def card_html(title: str, *content: Any) -> str:
    """A notebook cell's output."""
    card = tag("div", tag("h3", title), content, cls=f"{ROOT_CLASSES} icsl-card")
    return f"<style>{stylesheet()}</style>{render(card)}"


def summary_html(
    title: str, statements: Sequence[str], consensus: pd.DataFrame, graph: Drawable | None = None
) -> str:
    # An untrusted notebook strips the SVG's tags but keeps their text, which size 0 hides.
    picture = graph and tag("div", pictures_html([graph]), style="font-size: 0")
    heading = "Consensus" if "frequency" in consensus else "Edges"
    edges = tag("div", tag("h4", heading), edge_table(ranked(consensus), _EDGES_SHOWN))
    return card_html(title, bullet_list(statements), tag("div", picture, edges, cls="icsl-columns"))


def bullet_list(statements: Iterable[Any]) -> Element:
    return tag("ul", (tag("li", statement) for statement in statements))


def note(text: Any) -> Element:
    return tag("p", text, cls="icsl-note")


def edge_rows(graph: Any) -> pd.DataFrame:
    """``Graph.edges()``, with the lag, the size that is drawn, and what else pictures know."""
    causes, effects = np.nonzero(graph.adjacency_matrix_.T)
    extras = {
        "standardised": unit_free_strengths(graph),
        "pair_frequency": graph._pair_frequency,
        "required": graph._required,
        "signless": graph._signless,
    }
    known = {key: matrix[effects, causes] for key, matrix in extras.items() if matrix is not None}
    if not known.get("signless", np.zeros(0)).any():
        known.pop("signless", None)
    edges = graph.edges().assign(lag=graph._lag, **known)
    return edges if graph._levels is not None else edges.drop(columns="level")


def ranked(edges: pd.DataFrame, commonest_first: bool = True) -> pd.DataFrame:
    """Strongest first by the standardised size, which is what pictures draw."""
    keys = [key for key in ["frequency"] * commonest_first + ["standardised"] if key in edges]
    return edges.sort_values(keys, key=abs, ascending=False, kind="stable")


def edge_table(edges: pd.DataFrame, most: int, names: Sequence[str] = ()) -> Element:
    """The rows of ``Graph.edges()``. With the variables' `names`, each row can be clicked.

    The columns that `edge_rows` adds are shown too, and ``draws``, a share of the bootstrap's.
    """
    if edges.empty:
        return note("No edges.")
    column = {name: k for k, name in enumerate(names)}
    voted, short = "frequency" in edges, short_names(names, 20)
    rows = [
        tag(
            "tr",
            tag(
                "td",
                edge_name(*(short.get(end, end) for end in (edge.cause, edge.effect))),
                _origin_and_doubt(edge),
            ),
            tag("td", _strength(edge), _size(edge), cls="icsl-number"),
            tag(
                "td",
                _votes(edge) if voted else signed(edge.std_error)[1:] * _has_sign(edge),
                cls="icsl-number",
            ),
            tag("td", f"{edge.draws:.0%}", cls="icsl-number") if "draws" in edges else None,
            data_edge=f"{column[edge.cause]},{column[edge.effect]}" if column else None,
            title=arrow(edge.cause, edge.effect) if column else None,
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
    if "p" in shown.select_dtypes(float):
        shown = shown.assign(p=shown.p.map(p_text, na_action="ignore"))
    head = [tag("th", str(name), cls=kind) for name, kind in zip(shown, kinds, strict=True)]
    rows = [
        tag("tr", map(_table_cell, row, kinds), **(targets[k] if targets else {}))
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

    def numbers(table: pd.DataFrame) -> Element | None:
        return tag("details", tag("summary", "Numbers"), frame_table(table)) if len(table) else None

    findings = [
        tag(
            "div",
            tag("span", "Check" if finding.raised else "Fine", cls="icsl-verdict"),
            tag(
                "div",
                tag("h4", _heading(finding.check)),
                tag("p", reword(finding.message)),
                tag("p", tag("i", "What to do: "), reword(finding.advice))
                if finding.raised
                else None,
                numbers(tables[finding.check]),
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
    signs = None
    if getattr(edge, "mixed_signs", False):
        other = "negative" if edge.strength > 0 else "positive"
        signs = tag("span", f"mixed signs: {edge.opposite_sign:.0%} {other}", cls="icsl-tag")
    return tag("div", origin, shape, signs, doubt, cls="icsl-origin")


def _has_sign(edge: Any) -> bool:
    return not getattr(edge, "signless", False)


def _strength(edge: Any) -> str:
    """The slope of a U's best line, or across unordered levels, would only mislead."""
    return signed(edge.strength) if _has_sign(edge) else edge.shape


def _size(edge: Any) -> Element | None:
    if not hasattr(edge, "standardised"):
        return None
    size = f"{edge.standardised:+.2f}" if _has_sign(edge) else f"{abs(edge.standardised):.2f}"
    return tag("div", f"{size} standardised", cls="icsl-origin")


def _votes(edge: Any) -> list[Element | None]:
    if getattr(edge, "required", False):
        return [tag("span", "imposed on all")]
    pair = getattr(edge, "pair_frequency", 0)
    return [
        share_bar(edge.frequency),
        tag("span", f"{edge.frequency:.0%}", cls="icsl-percent"),
        tag("div", f"{pair:.0%} either way", cls="icsl-origin") if pair > edge.frequency else None,
    ]


def _table_cell(value: Any, kind: str | None) -> Element:
    """Long text may break anywhere, so that it pushes no number out of sight."""
    text = _cell(value)
    return tag("td", text, cls=kind or ("icsl-name" if len(text) > _UNBROKEN_CELL else None))


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
