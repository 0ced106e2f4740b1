"""Who resembles whom.

The individuals are clustered by Ward's method. A latent class model chooses the number of groups
for edges, and the gap statistic for strengths. The stability is the adjusted Rand index between the
split and those of subsamples.
"""

from __future__ import annotations

import textwrap
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.names import listing
from ..errors import ICSLError
from ..results.fit import Fit
from ..results.graph import Graph
from ..results.groups import edge_states
from ..results.latent_classes import edge_profiles
from ..results.ward import cut_into, distances_between
from .partitions import count_groups, stability
from .strengths import individual_index, strengths_table
from .wording import html_report, html_table

_STABLE = 0.75
_GROUPS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups:
    """Individuals grouped by their edges or strengths. Get it from ``model.subgroups()``.

    Attributes
    ----------
    labels : Series
        Each individual's group, indexed by individual. Group 0 is the largest.
    graphs : dict of int to Graph
        Each group's consensus.
    n_groups : int
    on : str
        What was compared: ``"edges"`` or ``"strengths"``.
    similarity : DataFrame
        Individuals by individuals: 1 for the same edges or strengths, 0 for nothing in common.
    stability : float
        How well the groups return when a third of the individuals is left out: 1 for always,
        and 0 for no better than chance. NaN for one group, or one for each individual.
    """

    labels: pd.Series
    graphs: dict[int, Graph]
    on: str
    similarity: pd.DataFrame
    _distances: np.ndarray
    _rng: np.random.Generator

    @cached_property
    def stability(self) -> float:
        """The mean adjusted Rand index between the groups and those of subsamples."""
        return stability(self._distances, self.labels.to_numpy(), deepcopy(self._rng))

    @property
    def n_groups(self) -> int:
        """The number of groups; 1 if the graphs give no reason to split."""
        return len(self.graphs)

    def __repr__(self) -> str:
        lines = textwrap.wrap(self._title(), 96)
        for row in self._overview().head(_GROUPS_SHOWN).to_dict("records"):
            text = "group {group} (size {size}, consensus edges {edges}): {members}".format(**row)
            lines += textwrap.wrap(text, 96, initial_indent="  ", subsequent_indent="    ")
        if self.n_groups > _GROUPS_SHOWN:
            lines.append(f"  and {self.n_groups - _GROUPS_SHOWN} more: see .labels")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return html_report(self._title(), html_table(self._overview()))

    def _title(self) -> str:
        count, what = len(self.labels), "graphs" if self.on == "edges" else "sets of strengths"
        advice = "n_groups= forces a split" + ', and on="strengths" sees finer differences' * (
            self.on == "edges"
        )
        if self.n_groups == 1:
            return f"One group: the {count} {what} give no reason to split. {advice}."
        if self.n_groups == count:
            return f"No subgroups: each of the {count} individuals resembles nobody else. {advice}."
        alone = (self.labels.value_counts() == 1).sum()
        loners = f", {alone} of whom resemble nobody else" if alone else ""
        title = f"{self.n_groups} groups among {count} individuals{loners}."
        caveat = "" if self.stability >= _STABLE else ": other individuals would give other groups"
        return f"{title} Stability {self.stability:.2f}{caveat}."

    def _overview(self) -> pd.DataFrame:
        rows = []
        for group, graph in self.graphs.items():
            members = self.labels.index[self.labels.to_numpy() == group]
            edges = np.count_nonzero(graph.adjacency_matrix_)
            rows.append((group, len(members), edges, listing(members, 12, str)))
        return pd.DataFrame(rows, columns=["group", "size", "edges", "members"])


def find_subgroups(
    fit: Fit,
    n_groups: int | None = None,
    on: str = "edges",
    rng: np.random.Generator | None = None,
) -> Subgroups:
    if on not in ("edges", "strengths"):
        raise ICSLError(f"on must be 'edges' or 'strengths'; got {on!r}.")
    rng = np.random.default_rng(0) if rng is None else rng
    if on == "edges":
        profiles = edge_profiles(edge_states(fit))
    else:
        profiles = _tamed(strengths_table(fit, standardised=True))
    distances = distances_between(profiles)

    if n_groups is not None:
        _check_enough_kinds(n_groups, distances, on)
        labels = cut_into(distances, n_groups)
    elif on == "edges":
        labels = fit.groups.copy()
    else:
        labels = cut_into(distances, count_groups(profiles, rng))

    index, squares = individual_index(fit), (profiles**2).sum(axis=1)
    sums = squares + squares[:, None]
    similarity = 1 - distances**2 / np.where(sums > 0, sums, 1)  # for edges, Dice's overlap
    graphs = {
        group: fit.consensus(voters=np.flatnonzero(labels == group).tolist(), name=f"group {group}")
        for group in range(labels.max() + 1)
    }
    named = pd.Series(labels, index=index, name="group")
    return Subgroups(named, graphs, on, pd.DataFrame(similarity, index, index), distances, rng)


def _tamed(strengths: pd.DataFrame) -> np.ndarray:
    """Fill the gaps, and pull in wild values, each of which would found a group of one.

    The fences leave alone any group of more than a tenth of the individuals.
    """
    known = strengths.dropna(axis=1, how="all").to_numpy()
    if not known.size:
        return known
    low, high = np.nanquantile(known, [0.1, 0.9], axis=0)
    clipped = np.clip(known, low - (high - low) / 2, high + (high - low) / 2)
    return np.where(np.isnan(clipped), np.nanmean(clipped, axis=0), clipped)


def _check_enough_kinds(n_groups: int, distances: np.ndarray, on: str) -> None:
    kinds = len(np.unique(distances, axis=0))
    if n_groups > kinds:
        hint = ', or use on="strengths"' if on == "edges" and kinds < len(distances) else ""
        raise ICSLError(
            f"n_groups={n_groups} is too many: by their {on}, the {len(distances)} individuals "
            f"are of {kinds} kind{'s' * (kinds > 1)}. Ask for fewer{hint}."
        )
