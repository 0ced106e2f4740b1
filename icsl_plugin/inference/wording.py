"""Pieces of advice that several checks give, and the HTML of plain results."""

from __future__ import annotations

from html import escape

import numpy as np
import pandas as pd

from ..data.names import counted
from ..data.population import Population
from ..results.fit import Fit
from ..results.prose import EDGES, KNOWLEDGE, TIME, Prose

_TABLE_ROWS = 60


def html_report(title: str, body: str) -> str:
    # The classes keep MathJax from reading "$" in a name as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:64em">'
        f"<p><b>{escape(title)}</b></p>{body}</div>"
    )


def html_table(table: pd.DataFrame) -> str:
    return table.to_html(
        index=False, border=0, max_rows=_TABLE_ROWS, float_format="{:.3g}".format, justify="left"
    )


def time_advice(population: Population) -> str:
    """How to bring the individuals' rows into step."""
    if population.has_time_stamps:
        return "check that everyone's time stamps count from the same event"
    return Prose("pass ", TIME)


def direction_advice(fit: Fit, variables: np.ndarray) -> str:
    """What to report of the edges at these variables, a (p,) mask. The marks alone decide."""
    edges = (fit.estimate.adjacency != 0) & (variables | variables[:, None])
    total, marked = int(edges.sum()), int(np.count_nonzero(fit.doubts[edges]))
    within = " within a row" * bool(fit.options.lags)
    if not total:
        return f"Nothing: these variables have no edge{within}."
    theirs = f"their {counted(total, 'edge')}{within}"
    if not marked:
        return f"Nothing: other evidence decides the direction of {theirs}."
    rest = f" Other evidence decides the remaining {total - marked:,}." * (marked < total)
    return Prose(
        f"Of {theirs}, {marked:,} {'is' if marked == 1 else 'are'} marked as undecided in ",
        EDGES,
        ". Report those without a direction, or give the order that you know as ",
        KNOWLEDGE,
        f".{rest}",
    )
