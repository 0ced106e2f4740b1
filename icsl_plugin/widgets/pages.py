"""The views of the whole population, which the explorer and the report share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from ..data.names import counted, listing
from ..drawing.cards import diagnosis_html, frame_table, note
from ..drawing.chart_svg import chart_svg
from ..drawing.labels import arrow, short_names
from ..drawing.markup import scrolling, tag
from ..drawing.population_charts import (
    NO_ENVIRONMENT,
    environment_chart,
    environment_table,
    heat_map,
    heat_map_edges,
    shifts_chart,
)
from ..results.fit import Fit
from ..results.shifts import _references as references
from .findings import Findings

_SHIFTS_LISTED = 60


@dataclass(frozen=True, eq=False)
class Page:
    """What is on show, with the picture and the table that saving it gives."""

    name: str
    html: Element
    picture: Callable[[], Element] | None = None
    table: Callable[[], pd.DataFrame] | None = None


def population_page(findings: Findings, lag: int = 0) -> Page:
    strengths, name = findings.strengths[lag], "population" + f" lag {lag}" * bool(lag)
    if not strengths.values.any():
        return Page(name, note("No individual has an edge."))
    groups = findings.groups
    split = f"in {len(set(groups))} subgroups" if len(set(groups)) > 1 else "with no subgroups"
    caption = (
        f"{counted(len(groups), 'individual')} {split}, and their edges"
        f"{f' at lag {lag}' * bool(lag)}. A blank cell means that the individual lacks the edge."
    )

    def table() -> pd.DataFrame:
        rows = strengths.table(heat_map_edges(strengths, groups).tolist(), findings.draws)
        rows.insert(1, "subgroup", [groups[findings.fit.position(i)] for i in rows.individual])
        return rows

    return _illustrated(name, caption, chart_svg(heat_map(strengths, groups)), table)


def environment_page(findings: Findings) -> Page:
    fit = findings.fit
    if fit.estimate.environment is None:
        return Page("environment", note(NO_ENVIRONMENT))
    caption = (
        "The part of each variable that rises and falls in everyone alike. A line is flat "
        "where nothing shared was found: the variable's causes explain what the individuals have "
        "in common, its own noise drowns the rest, or nobody has those rows."
    )

    def table() -> pd.DataFrame:
        rows = environment_table(fit)
        names = [name or "row" for name in rows.index.names]
        return rows.reset_index(names=names, allow_duplicates=True)

    return _illustrated("environment", caption, chart_svg(environment_chart(fit)), table)


def shifts_page(findings: Findings, reference: Any = None) -> Page:
    fit = findings.fit
    if fit.estimate.shifts is None:
        return Page("shifts", note(fit.why_no_shifts()))
    shifts = fit.shifts(reference)
    usual = listing(compress(fit.population.individuals, references(fit, reference)), 4, str)
    caption = (
        "A variable's mechanism is its slopes on its causes, its intercept and its noise variance. "
        f"Marked are the parts that differ from what is usual in {usual}. Outside a cell that was "
        "acted on, that is an off-target effect. The table is in the data's units, with the "
        "largest standardised shift first, and p is corrected for testing all mechanisms."
    )
    picture = chart_svg(shifts_chart(fit, shifts))
    numbers = _shifts_table(fit, shifts) if len(shifts) else note("No mechanism differs.")
    return _illustrated("shifts", caption, picture, lambda: shifts, numbers)


def _shifts_table(fit: Fit, shifts: pd.DataFrame) -> Element:
    """With short names, and what shifted in one column, so that the numbers stay in sight."""
    short, people = short_names(fit.names, 14), short_names(fit.population.individuals, 14)
    what = [
        (f"slope on {short[row.cause]}" if row.cause else row.change)
        + (f", lag {row.lag}" if row.cause and row.lag else "")
        + " (acted on)" * row.target
        for row in shifts.itertuples()
    ]
    who, variables = [people[each] for each in shifts.individual], shifts.variable.map(short)
    shown = pd.DataFrame({"individual": who, "variable": variables, "change": what})
    tips = [{"title": f"{row.individual}: {row.variable}"} for row in shifts.itertuples()]
    numbers = shifts[["usual", "value"]].assign(p=shifts.p_value)
    return frame_table(shown.join(numbers), _SHIFTS_LISTED, rest=" in shifts.csv", targets=tips)


def diagnostics_page(findings: Findings) -> Page:
    diagnosis = findings.diagnosis
    rows = [vars(finding) for finding in diagnosis.findings]
    return Page("diagnostics", diagnosis_html(diagnosis), table=lambda: pd.DataFrame(rows))


def edge_targets(fit: Fit, edges: pd.DataFrame) -> list[dict[str, Any]]:
    """The attributes with which a table's rows can be clicked, and show their whole names."""
    place = {name: k for k, name in enumerate(fit.names)}
    return [
        {
            "data_edge": f"{place[row.cause]},{place[row.effect]}",
            "data_lag": row.lag,
            "title": arrow(row.cause, row.effect, row.lag),
        }
        for row in edges.itertuples()
    ]


def _illustrated(name: str, caption: str, picture: Element, table: Any, *below: Element) -> Page:
    return Page(name, tag("div", note(caption), scrolling(picture), below), lambda: picture, table)
