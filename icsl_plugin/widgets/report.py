"""A model as one HTML page that needs no network and no JavaScript."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element

from .._version import __version__
from ..drawing.cards import bullet_list, diagnosis_html, edge_table, frame_table, note
from ..drawing.graph_svg import graph_svg, legend_html, standalone_svg
from ..drawing.markup import render, stylesheet, tag
from ..drawing.scene import compose, layout_for
from ..drawing.sections import environment_section, population_section
from ..drawing.strengths import Strengths
from ..results.fit import Fit

if TYPE_CHECKING:
    from ..estimator import ICSL

_GALLERY_SIZE = 24
_GALLERY_EDGES = 3000
_TABLE_ROWS = 500


def render_report(model: ICSL, bootstrap: Any = None) -> str:
    """Write a fitted model's report.

    Parameters
    ----------
    model : ICSL
    bootstrap : result of ``model.bootstrap``, optional
        Adds a table of edge probabilities and intervals.

    Returns
    -------
    str
        A whole HTML document, to be saved as UTF-8.
    """
    fit, summary = model._fitted, model.summary()
    sections = {"Consensus": _consensus(Strengths(fit))}
    for lag in range(1, fit.options.lags + 1):
        sections[f"Consensus at lag {lag}"] = _consensus(Strengths(fit, lag))
    sections["Population"] = population_section(Strengths(fit), model._subgroup_names())
    if fit.estimate.environment is not None:
        sections["Shared environment"] = environment_section(fit)
    sections["Diagnostics"] = diagnosis_html(model.diagnose())
    if bootstrap is not None:
        likeliest = bootstrap.edges().sort_values("probability", ascending=False, kind="stable")
        sections["Bootstrap"] = frame_table(likeliest.reset_index(drop=True), _TABLE_ROWS)
    sections["Individuals"] = _gallery(fit)
    page = tag(
        "main",
        tag("h1", summary._title),
        bullet_list(summary._statements),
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


def _consensus(strengths: Strengths) -> Element:
    graph = strengths.graph(None)
    edges = graph.edges().sort_values("frequency", ascending=False, kind="stable")
    return tag(
        "div",
        note("Edges in more than half the individuals, at their median strength."),
        tag(
            "div",
            standalone_svg(compose(graph, layout_for(graph))),
            edge_table(edges, _TABLE_ROWS),
            cls="icsl-columns",
        ),
    )


def _gallery(fit: Fit) -> Element:
    size = len(fit.population.individuals)
    edges_each = max(1, (fit.estimate.adjacency != 0).sum() // size)
    shown = min(size, _GALLERY_SIZE, max(2, _GALLERY_EDGES // edges_each))
    scenes = [compose(graph, layout_for(graph)) for graph in map(fit.graph, range(shown))]
    tiles = [tag("figure", tag("figcaption", scene.title), graph_svg(scene)) for scene in scenes]
    legend = {meaning: pen for scene in scenes for meaning, pen in scene.legend.items()}
    tile_width = 0.68 * scenes[0].layout.extent[0]
    return tag(
        "div",
        note(f"The first {shown} of {size:,} individuals.") if shown < size else None,
        legend_html(legend, "width: standardised strength"),
        tag("div", tiles, cls="icsl-gallery", style=f"--tile: {max(220, tile_width):.0f}px"),
    )
