"""One graph, in the forms that networkx, causal-learn, lingam and Graphviz take."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

if TYPE_CHECKING:
    from ..results.graph import Graph


def to_networkx(graph: Graph) -> nx.DiGraph:
    converted = nx.DiGraph(name=str(graph.name))
    converted.add_nodes_from(graph.feature_names_in_)
    for edge in graph.edges().itertuples():
        converted.add_edge(edge.cause, edge.effect, weight=edge.strength, undecided=edge.undecided)
    return converted


def to_causallearn(graph: Graph) -> Any:
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphNode import GraphNode

    nodes = [GraphNode(name) for name in graph.feature_names_in_]
    converted = GeneralGraph(nodes)
    # causal-learn tracks ancestors correctly only if edges arrive in causal order.
    for effect in graph.causal_order_:
        for cause in np.flatnonzero(graph.adjacency_matrix_[effect]):
            converted.add_directed_edge(nodes[cause], nodes[effect])
    return converted


def to_lingam(graph: Graph) -> Any:
    from .lingam_model import FittedLiNGAM

    return FittedLiNGAM(graph.adjacency_matrix_.copy(), list(graph.causal_order_))


def to_dot(graph: Graph) -> str:
    lines = ["digraph {"]
    for name in graph.feature_names_in_:
        # Graphviz would read "&lt;" in a label as an entity.
        label = f" [label={_quoted(name.replace('&', '&amp;'))}]" if "&" in name else ""
        lines.append(f"  {_quoted(name)}{label};")
    for edge in graph.edges().itertuples():
        doubt = ", style=dashed, arrowhead=empty" if edge.undecided else ""
        arrow = f"{_quoted(edge.cause)} -> {_quoted(edge.effect)}"
        lines.append(f'  {arrow} [label="{edge.strength:.3g}"{doubt}];')
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
