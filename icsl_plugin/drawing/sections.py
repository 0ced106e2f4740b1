"""The population's pictures with their captions, as the explorer and the report show them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from xml.etree.ElementTree import Element

from ..results.fit import Fit
from .cards import note
from .charts import NO_ENVIRONMENT, environment_table, heat_map
from .labels import count
from .markup import tag
from .population_svg import environment_svg, heat_map_svg
from .strengths import Strengths


def population_section(strengths: Strengths, groups: Sequence[Hashable]) -> Element:
    if not strengths.values.any():
        return note("No individual has an edge.")
    heat = heat_map(strengths, groups)
    edges = count(heat.n_edges, "edge")
    if heat.n_edges > len(heat.edges):
        edges = f"{len(heat.edges)} of {edges}, each subgroup's most frequent"
    lag = f" at lag {strengths.lag}" if strengths.lag else ""
    split = f"in {len(heat.groups)} subgroups" if len(heat.groups) > 1 else "with no subgroups"
    caption = (
        f"{count(len(groups), 'individual')} {split}, and "
        f"{edges}{lag}. A blank cell means that the individual lacks the edge."
    )
    return tag("div", note(caption), heat_map_svg(heat))


def environment_section(fit: Fit) -> Element:
    if fit.estimate.environment is None:
        return note(NO_ENVIRONMENT)
    caption = "What drives each variable in everyone alike, estimated for every row."
    return tag("div", note(caption), environment_svg(environment_table(fit)))
