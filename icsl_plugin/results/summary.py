"""A fit, in words."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.methods import METHODS
from ..drawing.sources import signless_edges, unit_free_strengths
from .fit import Fit
from .phrases import among, span
from .statements import statements

_EDGES_SHOWN = 40
_VOTED = "Consensus (pairs of most individuals; median strength, share with that direction):"


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A readable report. ``print`` it, or leave it as a notebook cell's last line."""

    _title: str
    _statements: tuple[str, ...]
    _consensus: pd.DataFrame  # the edges of `Fit.overview`

    def __repr__(self) -> str:
        lines = [self._title, ""]
        for statement in self._statements:
            lines += textwrap.wrap(statement, 96, initial_indent="- ", subsequent_indent="  ")
        voted = "frequency" in self._consensus
        lines += ["", _VOTED if voted else "Edges (strongest first; strength and standard error):"]
        shown = self._consensus.head(_EDGES_SHOWN)
        arrows = [f"{edge.cause} -> {edge.effect}" for edge in shown.itertuples()]
        width = max(map(len, arrows), default=0)
        for arrow, edge in zip(arrows, shown.itertuples(), strict=True):
            reason = "" if edge.doubt == "direction" else f" ({edge.doubt})"
            doubt = f"  direction undecided{reason}" if edge.undecided else ""
            support = f"{edge.frequency:4.0%}" if voted else f"± {edge.std_error:.2g}"
            shape = f"  {edge.shape}" * (edge.shape != "linear")
            strength = f"{edge.strength:+.3g}"
            if edge.signless:  # its best line says nothing of it
                strength, shape, support = edge.shape, "", support * voted
            if voted and edge.mixed_signs:
                other = "negative" if edge.strength > 0 else "positive"
                shape += f"  mixed signs ({edge.opposite_sign:.0%} {other})"
            lines.append(f"  {arrow:<{width}}  {strength:>9}  {support}{shape}{doubt}".rstrip())
        if not arrows:
            lines.append("  no edges")
        if hidden := len(self._consensus) - len(shown):
            lines.append(f"  and {hidden} more: see {'consensus().' * voted}edges()")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from ..drawing.cards import summary_html

        return summary_html(self._title, self._statements, self._consensus)

    def __contains__(self, text: str) -> bool:
        return text in " ".join(repr(self).split())


def summarise(fit: Fit) -> Summary:
    estimate = fit.estimate
    individuals, variables = estimate.orders.shape
    title = (
        f"ICSL ({METHODS[estimate.method].title}): {among(fit, f'{individuals} individuals, ')}"
        f"{variables} variables, {span(estimate.rows_used)} rows{among(fit, ' each')}"
    )
    graph = fit.overview()
    edges = graph.edges().assign(signless=signless_edges(graph).T[graph.adjacency_matrix_.T != 0])
    # Only the first are shown, so the strongest lead among those that are equally common.
    sizes = np.abs(unit_free_strengths(graph).T[graph.adjacency_matrix_.T != 0])
    shares = edges.get("frequency", np.ones(len(edges)))
    return Summary(title, statements(fit), edges.iloc[np.lexsort((-sizes, -shares))])
