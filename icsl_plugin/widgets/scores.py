"""The user's scores or group labels, held against the strengths of the edges."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from ..data.names import counted, listing
from ..drawing.cards import frame_table, note
from ..drawing.chart_svg import chart_svg
from ..drawing.edge_charts import score_chart
from ..drawing.labels import arrow, short_names, signed
from ..drawing.markup import scrolling, tag
from ..errors import ICSLError
from ..inference.lookup import values_or_gaps
from .findings import Findings
from .pages import Page, edge_targets


def read_scores(scores: Any, individuals: Sequence[Hashable]) -> dict[Hashable, pd.Series]:
    """Each score by its name, with a value or a gap for every individual."""
    if scores is None:
        return {}
    name = getattr(scores, "name", None)
    several = isinstance(scores, pd.DataFrame)
    given = dict(scores.items()) if several else {"score" if name is None else name: scores}
    index = pd.Index(individuals, tupleize_cols=False)
    columns = {}
    for name, values in given.items():
        column = values_or_gaps(individuals, values, "scores").set_axis(index).rename(name)
        if column.isna().all():
            raise ICSLError(
                f"scores has no value of {name!r} for any of the individuals, who are "
                f"{listing(individuals)}. Key it by those labels, as with set_index."
            )
        dtype = getattr(values, "dtype", None)
        if isinstance(dtype, pd.CategoricalDtype):
            columns[name] = column.astype(dtype)
        else:
            columns[name] = column.where(column.notna(), float("nan")).infer_objects()
    return columns


def scores_page(findings: Findings, score: pd.Series) -> Page:
    table = findings.association(score)
    if isinstance(table, str):
        return Page("scores", note(table))
    targets = edge_targets(findings.fit, table)
    caption = (
        f"The strength of each common edge, estimated in everyone, against {score.name}, which "
        f"{counted(score.count(), 'individual')} have. The p value is corrected over the "
        f"{counted(len(table), 'edge')}, and adjusts for nothing else: for age or motion, use "
        "associate(values, adjust=...). Choose an edge to see its points."
    )
    names = short_names(findings.fit.names, 16)
    edges = [
        arrow(names[row.cause], names[row.effect], row.lag, row.undecided)
        for row in table.itertuples()
    ]
    shown = table.filter(["group", "slope", "p_value", "individuals"])
    shown.insert(0, "edge", edges)
    shown = shown.rename(columns={"p_value": "p", "individuals": "n"})
    if table.undecided.any():
        caption += " A question mark stands for an undecided direction."
    if "group" in shown:
        shown = shown.rename(columns={"slope": "difference"})
        others = "the other" if score.nunique() == 2 else "all the others together"
        caption += f" A difference is the named group's strength less that of {others}."
    html = tag("div", note(caption), frame_table(shown, rest=" in the CSV", targets=targets))
    return Page(f"strengths against {score.name}", html, table=lambda: table)


def score_panel(
    findings: Findings, score: pd.Series, edge: tuple[str, str, int], position: int | None
) -> list[Element]:
    """`edge` is (cause, effect, lag)."""
    heading = tag("h4", f"Against {score.name}", tag("span", "strength estimated in everyone"))
    strengths = findings.common_strengths
    if edge not in strengths:
        return [heading, note("Too few have this edge, in this direction, to estimate it in all.")]
    if not (strengths[edge].notna().to_numpy() & score.notna().to_numpy()).any():
        return [heading, note("Nobody has both this strength and the score.")]
    tests, test = findings.association(score), {}
    if not isinstance(tests, str):
        test = tests.set_index(["cause", "effect", "lag"]).to_dict("index")[edge]
    chart = score_chart(strengths[edge], score, test, position)
    verdict = tests if isinstance(tests, str) else _verdict(test, score, len(tests))
    return [heading, scrolling(chart_svg(chart)), note(verdict)]


def _verdict(test: dict[str, Any], score: pd.Series, edges: int) -> str:
    if pd.isna(test["slope"]):
        return "Too few have both this strength and the score for a test."
    found = f"Slope {signed(test['slope'])} per unit of {score.name}"
    if score.dtype.kind not in "iuf":
        group = test.get("group", True)  # yes-or-no values are tested as 1 and 0
        rest = [label for label in score.dropna().unique() if label != group]
        others = rest[0] if len(rest) == 1 else "the other groups together"
        found = f"Difference of {group} from {others}: {signed(test['slope'])}"
    return (
        f"{found}, as drawn, with more weight on those measured more precisely; "
        f"p = {test['p_value']:.2g}, corrected over {counted(edges, 'edge')}."
    )
