"""One graph, in the forms that networkx, causal-learn, lingam and Graphviz take.

`edges` is the table that ``Graph.edges()`` gives.
"""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..core.dags import reachability
from ..data.names import listing
from ..errors import ICSLError, ICSLWarning

_HIDDEN = "hidden cause"


def to_networkx(name: Hashable, names: Sequence[str], edges: pd.DataFrame) -> nx.DiGraph:
    converted = nx.DiGraph(name=str(name))
    converted.add_nodes_from(names)
    for edge in edges.itertuples():
        facts = {"undecided": edge.undecided, "level": edge.level, "doubt": edge.doubt}
        facts["shape"] = edge.shape
        converted.add_edge(edge.cause, edge.effect, weight=edge.strength, **facts)
    return converted


def to_causallearn(names: Sequence[str], edges: pd.DataFrame, warn: bool = True) -> Any:
    from causallearn.graph.Endpoint import Endpoint
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphNode import GraphNode

    causes, effects = (pd.Index(names).get_indexer(edges[end]) for end in ("cause", "effect"))
    directed, hidden = np.zeros((2, len(names), len(names)), bool)
    hidden[effects, causes] = edges["doubt"] == _HIDDEN
    hidden = hidden | hidden.T
    directed[effects, causes] = ~hidden[effects, causes]

    converted = GeneralGraph([GraphNode(name) for name in names])
    # [a, b] is the mark at a. A two-way link gets two tails, since two heads mean a hidden cause.
    converted.graph[directed | hidden] = Endpoint.ARROW.value
    converted.graph[directed.T] = Endpoint.TAIL.value
    # causal-learn's own tracking of ancestors fails on loops, and depends on the edges' order.
    converted.dpath[:] = reachability(directed) | np.eye(len(names), dtype=bool)
    if warn and len(two_way := np.argwhere(np.triu(directed & directed.T))):
        a, b = (names[j] for j in two_way[0])
        warnings.warn(
            f"causal-learn has no two-way link, so each, such as {a} ⇄ {b}, is exported as an "
            "undirected edge. to_networkx() keeps both directions.",
            ICSLWarning,
            stacklevel=3,
        )
    return converted


def to_lingam(
    names: Sequence[str], matrix: np.ndarray, order: list[int], edges: pd.DataFrame
) -> Any:
    if len(looping := np.flatnonzero(reachability(matrix).diagonal())):
        raise ICSLError(
            f"lingam's models are acyclic, and this graph has a loop through "
            f"{', '.join(repr(names[j]) for j in looping)}. Use to_networkx() or simulate(), or "
            "fit with feedback=False."
        )
    if len(lost := edges[edges["shape"] != "linear"]):
        arrows = (f"{edge.cause} → {edge.effect} ({edge.shape})" for edge in lost.itertuples())
        warnings.warn(
            f"lingam holds only straight lines, so these edges lose their shape: "
            f"{listing(arrows, 5, str)}. Each keeps the slope of its best line, which is near "
            "zero for a U and has no unit for a category. predict() and simulate() follow them.",
            ICSLWarning,
            stacklevel=3,
        )
    from .lingam_model import FittedLiNGAM

    return FittedLiNGAM(matrix.copy(), list(order))


def to_dot(names: Sequence[str], edges: pd.DataFrame) -> str:
    lines = ["digraph {"]
    for name in names:
        # Graphviz would read "&lt;" in a label as an entity.
        label = f" [label={_quoted(name.replace('&', '&amp;'))}]" if "&" in name else ""
        lines.append(f"  {_quoted(name)}{label};")
    for edge in edges.itertuples():
        look = (
            "style=dotted, dir=both" if edge.doubt == _HIDDEN else "style=dashed, arrowhead=empty"
        )
        doubt = f', {look}, tooltip="undecided: {edge.doubt}"' if edge.undecided else ""
        arrow = f"{_quoted(edge.cause)} -> {_quoted(edge.effect)}"
        label = f"{edge.strength:.3g}" if edge.shape == "linear" else edge.shape
        lines.append(f'  {arrow} [label="{label}"{doubt}];')
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
