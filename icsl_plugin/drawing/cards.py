"""Results as HTML, for notebook cells, the explorer and the report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from .graph_svg import standalone_svg
from .labels import signed
from .markup import render, stylesheet, tag
from .scene import Scene

_EDGES_SHOWN = 20
_ROWS_SHOWN = 200
# The last two keep MathJax from typesetting a name with dollar signs.
ROOT_CLASSES = "icsl tex2jax_ignore mathjax_ignore"


def summary_html(
    title: str, statements: Sequence[str], consensus: pd.DataFrame, scene: Scene | None = None
) -> str:
    # An untrusted notebook strips the SVG's tags but keeps their text, which size 0 hides.
    picture = tag("div", standalone_svg(scene), style="font-size: 0") if scene else None
    edges = tag("div", tag("h4", "Consensus"), edge_table(consensus, _EDGES_SHOWN))
    card = tag(
        "div",
        tag("h3", title),
        bullet_list(statements),
        tag("div", picture, edges, cls="icsl-columns"),
        cls=f"{ROOT_CLASSES} icsl-card",
    )
    return f"<style>{stylesheet()}</style>{render(card)}"


def bullet_list(statements: Iterable[str]) -> Element:
    return tag("ul", (tag("li", statement) for statement in statements))


def note(text: str) -> Element:
    return tag("p", text, cls="icsl-note")


def edge_table(edges: pd.DataFrame, most: int, names: Sequence[str] = ()) -> Element:
    """The rows of ``Graph.edges()``. With the variables' `names`, each row can be clicked.

    A further column ``draws`` may give each edge's share of the bootstrap's draws.
    """
    if edges.empty:
        return note("No edges.")
    column = {name: k for k, name in enumerate(names)}
    voted = "frequency" in edges
    rows = [
        tag(
            "tr",
            tag("td", edge_name(edge.cause, edge.effect, edge.undecided)),
            tag("td", signed(edge.strength), cls="icsl-number"),
            tag(
                "td",
                _share(edge.frequency) if voted else signed(edge.std_error)[1:],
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


def edge_name(cause: str, effect: str, undecided: bool = False) -> list[Any]:
    doubt = tag("span", "undecided", cls="icsl-tag", title="The data cannot tell the direction")
    return [
        cause,
        tag("span", " → ", cls="icsl-arrow"),
        effect,
        [" ", doubt] if undecided else None,
    ]


def frame_table(frame: pd.DataFrame, most: int = _ROWS_SHOWN) -> Element:
    shown = frame.head(most)
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        shown = shown.reset_index(allow_duplicates=True, names=[n or "" for n in frame.index.names])
    kinds = ["icsl-number" if dtype.kind in "iuf" else None for dtype in shown.dtypes]
    head = [tag("th", str(name), cls=kind) for name, kind in zip(shown, kinds, strict=True)]
    rows = [
        tag("tr", (tag("td", _cell(x), cls=kind) for x, kind in zip(row, kinds, strict=True)))
        for row in shown.itertuples(index=False, name=None)
    ]
    return tag(
        "div",
        tag("table", tag("thead", tag("tr", head)), tag("tbody", rows)),
        note(f"and {len(frame) - most:,} more rows") if len(frame) > most else None,
        cls="icsl-scroll",
    )


def diagnosis_html(diagnosis: Any) -> Element:
    """The findings of ``diagnose()``, those that need attention first."""
    tables = diagnosis.tables
    findings = [
        tag(
            "div",
            tag("span", "Check" if finding.raised else "Fine", cls="icsl-verdict"),
            tag(
                "div",
                tag("h4", _heading(finding.check)),
                tag("p", finding.message),
                note(finding.advice) if finding.raised else None,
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


def _share(share: float) -> list[Element]:
    return [share_bar(share), tag("span", f"{share:.0%}", cls="icsl-percent")]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:.3g}"
    return str(value)
