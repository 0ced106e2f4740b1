"""Graphs for new individuals, who are fitted beside the old ones and so borrow from them.

If the fit was aligned, new rows are paired by time where possible, and otherwise from the first row
on.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.methods import METHODS
from ..core.pipeline import estimate_graphs
from ..data.population import Population
from ..errors import DataError
from ..results.fit import Fit
from ..results.graph import Graph
from .bootstrap import fit_options
from .lookup import with_fitted_variables

_BY_ROW = {"tables": np.nan, "breaks": False, "runs": 0, "confounds": 0.0}  # and what fills a gap


def graphs_for(
    fit: Fit, data: Population, *, n_jobs: int = 1, progress: bool = False
) -> dict[Hashable, Graph]:
    new = with_fitted_variables(fit.population, data, new_levels=True)
    # Someone entered twice would pass for their own environment.
    others = [
        not any(np.array_equal(table, each, equal_nan=True) for each in new.tables)
        for table in fit.population.tables
    ]
    old = fit.population.only(np.flatnonzero(others))
    options = fit_options(fit)
    if options.aligned or METHODS[options.method].needs_paired_rows:
        old, new = _on_one_clock(fit, old, new)
    everyone = _joined(old, new)
    estimate = estimate_graphs(everyone.recordings, options, n_jobs=n_jobs, progress=progress)
    together = Fit(everyone, options, estimate)
    return {
        label: together.graph(position)
        for position, label in enumerate(new.individuals, start=len(old.individuals))
    }


def _on_one_clock(fit: Fit, old: Population, new: Population) -> tuple[Population, Population]:
    """Pair the rows: by time if the new times are among the old, and else from the first row."""
    length, places = len(fit.population.tables[0]), None
    if old.times is not None and new.times is not None and old.times.is_unique:
        found = old.times.get_indexer(new.times.to_flat_index())
        places = found if found.min() >= 0 else None
    lengths = {len(table) for table in new.tables}
    if places is None and lengths != {length} and METHODS[fit.estimate.method].needs_paired_rows:
        raise DataError(
            f"method={fit.options.method!r} needs the same {length} rows from a new individual "
            "as from the fitted ones. Give those, or fit with the default method."
        )
    longest = max(length, *lengths)
    return _placed(old, None, longest), _placed(new, places, longest)


def _placed(population: Population, places: np.ndarray | None, length: int) -> Population:
    def spread(values: np.ndarray, gap: Any) -> np.ndarray:
        filled = np.full((length, *values.shape[1:]), gap, values.dtype)
        filled[np.arange(len(values)) if places is None else places] = values
        return filled

    fields: dict[str, Any] = {
        name: tuple(spread(values, gap) for values in each)
        for name, gap in _BY_ROW.items()
        if (each := getattr(population, name)) is not None
    }
    return replace(population, **fields)


def _joined(old: Population, new: Population) -> Population:
    """Both in one. What only one side has, such as runs, is blank on the other."""
    size = len(old.variables)
    blanks: dict[str, Any] = {
        "breaks": lambda table: np.zeros(len(table), bool),
        "runs": lambda table: np.zeros(len(table), int),
        "confounds": lambda table: np.zeros((len(table), 0)),
        "skipped": lambda _: np.zeros(size, bool),
        "targets": lambda _: np.zeros(size, bool),
    }
    fields: dict[str, Any] = {}
    for name, blank in blanks.items():
        sides = [(getattr(side, name), side.tables) for side in (old, new)]
        if any(own is not None for own, _ in sides):
            each = [
                x for own, tables in sides for x in (map(blank, tables) if own is None else own)
            ]
            fields[name] = tuple(each) if name in _BY_ROW else np.array(each)
    tables, labels = old.tables + new.tables, old.individuals + new.individuals
    return Population(tables, labels, old.variables, old.named, categories=new.categories, **fields)
