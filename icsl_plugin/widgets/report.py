"""A model as one HTML page, for a reader who has never seen the tool. It needs no network."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from .._version import __version__
from ..data.names import counted
from ..drawing.cards import (
    bullet_list,
    diagnosis_html,
    edge_rows,
    edge_table,
    frame_table,
    note,
    pictures_html,
    ranked,
)
from ..drawing.chart import Chart
from ..drawing.chart_svg import chart_svg
from ..drawing.edge_charts import titled_curve_chart
from ..drawing.markup import render, scrolling, stylesheet, tag
from ..drawing.matrix import read_networks
from ..drawing.sources import unit_free_strengths
from ..drawing.strengths import Draws, Strengths
from ..drawing.time_chart import time_chart
from ..results.fit import Fit
from ..results.phrases import among
from ..results.statements import on_the_graphs
from ..results.summary import summarise
from .appendix import assumptions, how_to_read, provenance
from .effects import effects_page
from .findings import Findings
from .flags import with_flags
from .headline import what_was_found
from .pages import environment_page, population_page, shifts_page
from .recipe import Recipe
from .why import why_section

if TYPE_CHECKING:
    from ..estimator import ICSL

_GALLERY_SIZE = 24
_GALLERY_PICTURES = 48
_GALLERY_EDGES = 3000
_SMALL_GRAPH = 15  # variables, or columns of a heat map
_ARTEFACTS_LISTED = 10
_CHANGES_DRAWN = 6
_TABLE_ROWS = 500


def render_report(
    model: ICSL,
    bootstrap: Any = None,
    source: str | None = None,
    *,
    threshold: float = 0.5,
    networks: Any = None,
    notes: Sequence[str] | None = None,
    reference: Any = None,
    findings: Findings | None = None,
) -> str:
    """Write a fitted model's report. Its advice names the options and files of ``icsl fit``.

    Parameters
    ----------
    model : ICSL
    bootstrap : result of ``model.bootstrap``, optional
        Adds a table of edge probabilities and intervals.
    source : str, optional
        The input in words, such as the files' names.
    threshold : float, default=0.5
        The share of the individuals that the consensus asks for.
    networks : sequence, dict or Series, optional
        Each variable's network, which orders the matrices of a large model.
    notes : sequence of str, optional
        The notes on the input, if they are to be worded otherwise than in the model.
    reference : label or list of labels, optional
        As for ``model.shifts``.
    findings : Findings, optional
        What has already been worked out from the model.

    Returns
    -------
    str
        A whole HTML document, to be saved as UTF-8.
    """
    findings = findings or Findings(Recipe.of(model))
    fit, summary = findings.fit, summarise(findings.fit)
    networks = read_networks(networks, fit.names)
    several, lags = not fit.population.is_single, range(fit.options.lags + 1)
    sections = {"What was found": what_was_found(findings, threshold, reference)}
    for lag in lags:
        title = ("Consensus" if several else "Graph") + f" at lag {lag}" * bool(lag)
        sections[title] = _overview(fit, threshold, lag, networks)
    if (why := why_section(fit, threshold)) is not None:
        sections["Why this way?"] = why
    if curves := _curves(fit, threshold):
        sections["Curves and categories"] = tag("div", curves)
    if several:
        too_many = note("There are too many lagged pairs to work them all out for a report.")
        sections["Mean effects"] = (
            effects_page(findings).html if findings.has_quick_effects else too_many
        )
        sections["Population"] = _population(findings)
    if fit.estimate.environment is not None:
        sections["Shared environment"] = environment_page(findings).html
    if fit.estimate.shifts is not None:
        sections["Shifted mechanisms"] = shifts_page(findings, reference).html
    if fit.estimate.changes is not None:
        sections["Changing strengths"] = _changes(findings)
    sections["Diagnostics"] = diagnosis_html(findings.diagnosis, with_flags)
    if bootstrap is not None:
        sections["Bootstrap"] = _bootstrap(fit, Draws.of(bootstrap))
    if several:
        sections["Individuals"] = _individuals(findings, networks)
    sections["Summary"] = bullet_list(map(with_flags, on_the_graphs(fit, reference)))
    notes = fit.population.notes if notes is None else notes
    sections["Input and settings"] = provenance(findings.recipe, source, notes)
    if len(artefacts := fit.artefacts().dropna(axis=1, how="all")):
        caption = note("Rows are counted from 0, and size is in robust standard deviations.")
        table = frame_table(artefacts, _ARTEFACTS_LISTED, ", all in artefacts.csv")
        sections["Rows left out"] = tag("div", caption, table)
    sections["How to read this report"] = how_to_read(fit)
    sections["What is assumed"] = assumptions(fit)
    title, size = "Causal graph" + "s" * several, summary._title.partition(": ")[2]
    page = tag(
        "main",
        tag("h1", title),
        note(size),
        (tag("section", tag("h2", title), content) for title, content in sections.items()),
        note(f"Made with icsl_plugin {__version__}."),
    )
    page_style = files(__package__).joinpath("static/report.css").read_text(encoding="utf-8")
    head = render(tag("title", f"{title}: {size}"))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{head}<style>{stylesheet()}{page_style}</style></head>"
        f"{render(tag('body', page, cls='icsl'))}</html>\n"
    )


def _overview(fit: Fit, threshold: float, lag: int, networks: pd.Series | None) -> Element:
    graph = fit.overview(threshold, lag)
    edges = ranked(edge_rows(graph))
    voters = "all" if threshold == 1 else f"more than {threshold:.0%} of"
    caption = among(fit, f"The links in {voters} the individuals, at their median strength. ")
    if lag:
        caption += f"Each cause acts {counted(lag, 'row')} before its effect."
    else:
        caption += among(fit, "Each points the way that most of them have it.")
    files = "consensus_lagged.csv" if lag else "consensus.csv"
    parts = tag("div", pictures_html([graph], networks)), edge_table(edges, _TABLE_ROWS)
    rest = note(f"The rest are in {files}.") if len(edges) > _TABLE_ROWS else None
    return tag(
        "div", note(caption) if caption else None, tag("div", parts, cls="icsl-columns"), rest
    )


def _population(findings: Findings) -> Element:
    """A heat map for the same row, and one for each lag at which anyone has an edge."""
    lags = [own.lag for own in findings.strengths if own.values.any()] or [0]
    fit_side_by_side = all(
        np.count_nonzero(own.frequency) <= _SMALL_GRAPH for own in findings.strengths
    )
    maps = (population_page(findings, lag).html for lag in lags)
    return tag("div", maps, cls="icsl-side-by-side" if fit_side_by_side else None)


def _chart_gallery(charts: Iterable[Chart]) -> Element:
    tiles = (
        tag("figure", tag("figcaption", chart.title), scrolling(chart_svg(chart)))
        for chart in charts
    )
    return tag("div", tiles, cls="icsl-gallery")


def _curves(fit: Fit, threshold: float) -> list[Element]:
    """The graph's edges that are no straight lines, the strongest first."""
    found = []
    for lag in range(fit.options.lags + 1):
        strengths, sizes = Strengths(fit, lag), unit_free_strengths(fit.overview(threshold, lag))
        found += [
            (abs(sizes[effect, cause]), strengths, cause, effect)
            for effect, cause in np.argwhere(sizes).tolist()
            if strengths.has_curve(cause, effect)
        ]
    if not found:
        return []
    found.sort(key=lambda each: -each[0])
    charts = [titled_curve_chart(*each[1:], scale=1) for each in found[:_GALLERY_SIZE]]
    caption = (
        "Each line is the effect's average if the cause had that value, and the dots are the rows, "
        "less what the other causes add. Where the effect is a category, each of its levels has a "
        "line for its chance."
    ) + f" These are the {len(charts)} strongest of {len(found)}." * (len(found) > len(charts))
    return [note(caption), _chart_gallery(charts)]


def _changes(findings: Findings) -> Element:
    edges, counts = np.unique(
        findings.fit.estimate.listed_changes()[0][:, 1:4], axis=0, return_counts=True
    )
    charts = [
        time_chart(findings.strengths[lag], cause, effect)
        for lag, effect, cause in edges[np.argsort(-counts, kind="stable")][:_CHANGES_DRAWN]
    ]
    caption = note("Each time is that of the first row with the new strength.")
    table = frame_table(findings.fit.changes().astype({"time": str}), _TABLE_ROWS)
    return tag("div", _chart_gallery(charts), caption, table)


def _bootstrap(fit: Fit, draws: Draws) -> Element:
    edges = draws.edges.sort_values("probability", ascending=False, kind="stable")
    required = {
        (cause, effect, lag)
        for lag in range(fit.options.lags + 1)
        for cause, effect in fit.names[np.argwhere(fit.options.constraints.assumed_at(lag).T)]
    }
    if required:
        keys = zip(edges.cause, edges.effect, edges.lag, strict=True)
        edges["required"] = [key in required for key in keys]
    if fit.population.is_single:
        edges = edges.drop(columns="individual")
    if draws.number == 1:
        edges = edges.drop(columns=["low", "high"])
    caption = (
        f"The fit was repeated on resampled rows (draws: {draws.number}). Probability is the share "
        "of the draws with the edge, and direction probability that share among the draws that "
        f"link the two either way. Low and high: {Draws.caption(draws)}."
    )
    edges = edges.rename(columns=lambda name: name.replace("_", " ")).reset_index(drop=True)
    return tag("div", note(caption), frame_table(edges, _TABLE_ROWS, ", all in bootstrap.csv"))


def _individuals(findings: Findings, networks: pd.Series | None) -> Element:
    fit = findings.fit
    counts = np.count_nonzero(fit.estimate.strengths_by_lag(), axis=(2, 3))  # (m, 1 + lags)
    drawn = (counts > 0) | (np.arange(counts.shape[1]) == 0)
    fitting = (drawn.sum(axis=1).cumsum() <= _GALLERY_PICTURES) & (
        counts.sum(axis=1).cumsum() <= _GALLERY_EDGES
    )
    size = len(counts)
    shown = min(size, _GALLERY_SIZE, max(2, fitting.sum()))
    places = np.argwhere(drawn[:shown]).tolist()
    pictures, legend = pictures_html([fit.graph(*place) for place in places], networks)
    panels: list[list[Element]] = [[] for _ in range(shown)]
    for (position, lag), picture in zip(places, pictures, strict=True):
        when = f"from {counted(lag, 'row')} earlier" if lag else "within a row"
        count = f"{counted(counts[position, lag], 'edge')}{f' {when}' * bool(fit.options.lags)}"
        panels[position].append(tag("div", note(count), picture))
    tiles = [
        tag("figure", tag("figcaption", str(label)), tag("div", own, cls="icsl-side-by-side"))
        for label, own in zip(fit.population.individuals, panels, strict=False)
    ]
    # Each further lag, and a graph too big for a third of a page, takes the room of one tile.
    across = max(1, 4 - drawn[:shown].sum(axis=1).max() - (len(fit.names) > _SMALL_GRAPH))
    gallery = tag("div", tiles, cls=f"icsl-gallery icsl-people icsl-{across}-across")
    if shown == size:
        return tag("div", legend, gallery)
    caption = (
        f"The first {shown} of {size:,} individuals are drawn, and the table lists the rest. "
        "Everyone's edges are in edges.csv, beside this report. To draw them, open model.icsl in "
        "a notebook with explore(load('model.icsl'))."
    )
    everyone = {
        "individual": list(fit.population.individuals),
        "subgroup": findings.groups,
        "rows": fit.estimate.rows_used,
        "edges": counts[:, 0],
    }
    if fit.options.lags:
        everyone["lagged edges"] = counts[:, 1:].sum(axis=1)
    rest = frame_table(pd.DataFrame(everyone)[shown:], _TABLE_ROWS, " in edges.csv")
    return tag("div", note(caption), legend, gallery, rest)
