"""Find missing and infinite values, and blank the rows that cannot be used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import limits
from ..frames import is_default_index
from ..names import listing, quoted
from ..notes import Report
from ..population import Population

_MUCH = 0.1  # share of the rows whose loss is worth a word of advice


def blank_incomplete_rows(
    population: Population,
    indexes: Sequence[pd.Index],
    confounds: Sequence[pd.DataFrame] | None,
    missing: str,
    constant: str,
    report: Report,
) -> Population:
    """Blank the tables in place. A column without values holds zeros, and is marked skipped."""
    labels, variables = population.individuals, population.variables
    empty = np.zeros((len(labels), len(variables)), dtype=bool)
    infinite: dict[int, str] = {}
    absent: dict[int, str] = {}
    cells = rows = partial = answered = 0
    for i, (table, index) in enumerate(zip(population.tables, indexes, strict=True)):
        if confounds is None and np.isfinite(table).all():
            answered += len(table)
            continue
        # Under "skip", an item that someone hardly ever answered must not cost all their rows.
        counts = (~np.isnan(table)).sum(axis=0)
        scarce = constant == "skip" and counts.max() >= limits.MIN_ROWS
        empty[i] = counts < (limits.MIN_ROWS if scarce else 1)
        unanswered = np.isnan(table).all(axis=1)
        answered += (~unanswered).sum()
        table[np.ix_(~unanswered, empty[i])] = 0
        values = table if confounds is None else np.hstack([table, confounds[i]])
        if (finite := np.isfinite(values)).all():
            continue
        names = [*variables, *(() if confounds is None else confounds[i].columns)]
        for found, marked in ((infinite, np.isinf(values)), (absent, np.isnan(values))):
            if marked.any():
                row, column = np.argwhere(marked)[0]
                found[i] = f"column {quoted(names[column])}, {_place(index, row)}"
        cells += np.isnan(values).sum()
        lost = ~finite.all(axis=1)
        # A row cannot be adjusted for confounds that it lacks.
        usable = lost & ~unanswered & finite[:, len(variables) :].all(axis=1)
        partial += usable.sum()
        if missing == "use":
            lost &= ~usable
        rows += lost.sum()
        table[lost | np.isinf(values).any(axis=1)] = np.nan

    def first_of(found: dict[int, str], kind: str) -> str:
        first, *others = found
        also = f", as have {listing((labels[i] for i in others), 20)}" if others else ""
        who = "The table" if population.is_single else f"Individual {quoted(labels[first])}"
        return f"{who} has {kind} value in {found[first]}{also}"

    if infinite:
        report.problems.append(
            f"{first_of(infinite, 'an infinite')}. Correct it, or make it a missing value and "
            'pass missing="drop".'
        )
    if absent and missing == "raise":
        report.problems.append(
            f"{first_of(absent, 'a missing')}; there are {cells} in all. "
            'Pass missing="drop" to leave such rows out'
            + (f", or {_use_advice(partial, answered)}" if partial else ".")
        )
    elif rows:
        affected = "" if population.is_single else f", in {listing(labels[i] for i in absent)}"
        report.notes.append(f"Rows left out for missing values: {rows}{affected}.")
        if missing == "drop" and partial > _MUCH * answered:
            report.notes[-1] += f" Consider {_use_advice(partial, answered)}"
    if partial and missing == "use":
        report.notes.append(
            f"Incomplete rows that count for what they hold: {partial}. Their values are taken "
            "to be missing at random."
        )
    if confounds is not None:
        known = tuple(np.where(np.isfinite(own), own, 0.0) for own in confounds)
        population = replace(population, confounds=known)
    return replace(population, skipped=empty if empty.any() else None)


def _use_advice(partial: int, answered: int) -> str:
    share = f"{partial / answered:.0%} of the rows" if partial > _MUCH * answered else "they"
    return f'missing="use" to keep the values that {share} still hold.'


def _place(index: pd.Index, row: int) -> str:
    if is_default_index(index):
        return f"row {row} (from 0)"
    stamp = index[row] if isinstance(index, pd.MultiIndex) else [index[row]]
    parts = zip(index.names, stamp, strict=True)
    return "the row with " + ", ".join(f"{name or 'index'} {quoted(own)}" for name, own in parts)
