"""A model as one HTML page, for a reader who has never seen the tool. It needs no network."""

from __future__ import annotations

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
    picture_svg,
)
from ..drawing.chart_svg import chart_svg
from ..drawing.edge_charts import titled_curve_chart
from ..drawing.graph_svg import graph_svg, legend_html
from ..drawing.markup import render, scrolling, stylesheet, tag
from ..drawing.matrix import is_large, read_networks
from ..drawing.scene import compose, layout_for
from ..drawing.sources import unit_free_strengths
from ..drawing.strengths import Draws, Strengths
from ..drawing.time_chart import time_chart
from ..results.fit import Fit
from ..results.phrases import among
from ..results.summary import summarise
from .findings import Findings
from .flags import with_flags
from .pages import environment_page, population_page, shifts_page
from .preface import assumptions, how_to_read, provenance
from .recipe import Recipe

if TYPE_CHECKING:
    from ..estimator import ICSL

_GALLERY_SIZE = 24
_GALLERY_EDGES = 3000
_CHANGES_DRAWN = 6
_TABLE_ROWS = 500


def render_report(
    model: ICSL,
    bootstrap: Any = None,
    source: str | None = None,
    *,
    threshold: float = 0.5,
    networks: Any = None,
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

    Returns
    -------
    str
        A whole HTML document, to be saved as UTF-8.
    """
    findings = Findings(Recipe.of(model))
    fit, summary = findings.fit, summarise(findings.fit)
    networks = read_networks(networks, fit.names)
    sections = {
        "Input and settings": provenance(findings.recipe, source),
        "How to read this report": how_to_read(fit),
        "What is assumed": assumptions(fit),
        "Summary": bullet_list(map(with_flags, summary._statements)),
    }
    several = not fit.population.is_single
    for lag in range(fit.options.lags + 1):
        title = ("Consensus" if several else "Graph") + f" at lag {lag}" * bool(lag)
        sections[title] = _overview(fit, threshold, lag, networks)
    if curves := _curves(fit, threshold):
        sections["Curves and categories"] = tag("div", curves)
    if several:
        sections["Population"] = population_page(findings).html
    if fit.estimate.environment is not None:
        sections["Shared environment"] = environment_page(findings).html
    if fit.estimate.shifts is not None:
        sections["Shifted mechanisms"] = shifts_page(findings).html
    if fit.estimate.changes is not None:
        sections["Changing strengths"] = _changes(findings)
    sections["Diagnostics"] = diagnosis_html(findings.diagnosis, with_flags)
    if len(artefacts := fit.artefacts().dropna(axis=1, how="all")):
        caption = note("Rows are counted from 0, and size is in robust standard deviations.")
        sections["Rows left out"] = tag("div", caption, frame_table(artefacts, _TABLE_ROWS))
    if bootstrap is not None:
        sections["Bootstrap"] = _bootstrap(fit, Draws.of(bootstrap))
    if several:
        sections["Individuals"] = _individuals(findings, networks)
    page = tag(
        "main",
        tag("h1", summary._title),
        (tag("section", tag("h2", title), content) for title, content in sections.items()),
        note(f"Made with icsl_plugin {__version__}."),
    )
    page_style = files(__package__).joinpath("static/report.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{render(tag('title', summary._title))}<style>{stylesheet()}{page_style}</style></head>"
        f"{render(tag('body', page, cls='icsl'))}</html>\n"
    )


def _overview(fit: Fit, threshold: float, lag: int, networks: pd.Series | None) -> Element:
    graph = fit.overview(threshold, lag)
    edges = edge_rows(graph)
    voters = "all" if threshold == 1 else f"more than {threshold:.0%} of"
    caption = among(fit, f"The links in {voters} the individuals, at their median strength. ")
    if lag:
        caption += f"Each cause acts {counted(lag, 'row')} before its effect."
    else:
        caption += among(fit, "Each points the way that most of them have it.")
    files = "edges.csv" + among(fit, ", for each individual") if lag else "consensus.csv"
    parts = scrolling(picture_svg(graph, networks)), edge_table(edges, _TABLE_ROWS)
    rest = note(f"The rest are in {files}.") if len(edges) > _TABLE_ROWS else None
    return tag(
        "div", note(caption) if caption else None, tag("div", parts, cls="icsl-columns"), rest
    )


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
    tiles = [
        tag("figure", tag("figcaption", chart.title), scrolling(chart_svg(chart)))
        for chart in charts
    ]
    caption = (
        "Each line is the effect's average if the cause had that value, and the dots are the rows, "
        "less what the other causes add. Where the effect is a category, each of its levels has a "
        "line for its chance."
    ) + f" These are the {len(charts)} strongest of {len(found)}." * (len(found) > len(charts))
    return [note(caption), tag("div", tiles, cls="icsl-gallery", style="--tile: 300px")]


def _changes(findings: Findings) -> Element:
    edges, counts = np.unique(
        findings.fit.estimate.listed_changes()[0][:, 1:4], axis=0, return_counts=True
    )
    charts = [
        time_chart(findings.strengths[lag], cause, effect)
        for lag, effect, cause in edges[np.argsort(-counts, kind="stable")][:_CHANGES_DRAWN]
    ]
    pictures = [tag("figure", tag("figcaption", chart.title), chart_svg(chart)) for chart in charts]
    caption = note("Each time is that of the first row with the new strength.")
    table = frame_table(findings.fit.changes().astype({"time": str}), _TABLE_ROWS)
    return tag(
        "div", tag("div", pictures, cls="icsl-gallery", style="--tile: 300px"), caption, table
    )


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
    size, counts = len(findings.groups), np.count_nonzero(fit.estimate.adjacency, axis=(1, 2))
    shown = min(size, _GALLERY_SIZE, max(2, _GALLERY_EDGES // max(1, counts.sum() // size)))
    graphs = [fit.graph(position) for position in range(shown)]
    if is_large(fit.names):
        pictures, legend, width = [picture_svg(graph, networks) for graph in graphs], None, 700.0
    else:
        scenes = [compose(graph, layout_for(graph)) for graph in graphs]
        pens = {meaning: pen for scene in scenes for meaning, pen in scene.legend.items()}
        pictures, legend = list(map(graph_svg, scenes)), legend_html(pens, "width: strength")
        width = max(220, 0.78 * scenes[0].layout.extent[0] + 20)
    tiles = [
        tag("figure", tag("figcaption", str(graph.name)), scrolling(picture))
        for graph, picture in zip(graphs, pictures, strict=True)
    ]
    gallery = tag("div", tiles, cls="icsl-gallery", style=f"--tile: {width:.0f}px")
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
        "edges": counts,
    }
    rest = frame_table(pd.DataFrame(everyone)[shown:], _TABLE_ROWS, " in edges.csv")
    return tag("div", note(caption), legend, gallery, rest)
