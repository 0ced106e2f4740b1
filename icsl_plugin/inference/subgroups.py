"""Who resembles whom."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..results.fit import Fit
from ..results.graph import Graph
from .clustering import cluster_graphs
from .wording import html_report, html_table, listed

_GROUPS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups:
    """Individuals grouped by their graphs. Get it from ``model.subgroups()``.

    Attributes
    ----------
    labels : Series
        Each individual's group, indexed by individual. Group 0 is the largest.
    graphs : dict of int to Graph
        Each group's consensus.
    n_groups : int
    """

    labels: pd.Series
    graphs: dict[int, Graph]

    @property
    def n_groups(self) -> int:
        """The number of groups; 1 if the graphs give no reason to split."""
        return len(self.graphs)

    def __repr__(self) -> str:
        lines = [self._title()]
        for row in self._overview().head(_GROUPS_SHOWN).to_dict("records"):
            text = "group {group} (size {size}, consensus edges {edges}): {members}".format(**row)
            lines += textwrap.wrap(text, 96, initial_indent="  ", subsequent_indent="    ")
        if self.n_groups > _GROUPS_SHOWN:
            lines.append(f"  and {self.n_groups - _GROUPS_SHOWN} more: see .labels")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return html_report(self._title(), html_table(self._overview()))

    def _title(self) -> str:
        if self.n_groups == 1:
            return f"One group: the {len(self.labels)} graphs give no reason to split."
        alone = (self.labels.value_counts() == 1).sum()
        loners = f", {alone} of whom resemble nobody else" if alone else ""
        return f"{self.n_groups} groups among {len(self.labels)} individuals{loners}."

    def _overview(self) -> pd.DataFrame:
        rows = []
        for group, graph in self.graphs.items():
            members = self.labels.index[self.labels.to_numpy() == group]
            edges = np.count_nonzero(graph.adjacency_matrix_)
            rows.append((group, len(members), edges, listed(members, 12)))
        return pd.DataFrame(rows, columns=["group", "size", "edges", "members"])


def find_subgroups(fit: Fit) -> Subgroups:
    labels = cluster_graphs(fit.estimate.adjacency != 0, fit.estimate.undecided)
    index = pd.Index(fit.population.individuals, name="individual", tupleize_cols=False)
    graphs = {
        group: fit.consensus(voters=np.flatnonzero(labels == group).tolist(), name=f"group {group}")
        for group in range(labels.max() + 1)
    }
    return Subgroups(pd.Series(labels, index=index, name="group"), graphs)
