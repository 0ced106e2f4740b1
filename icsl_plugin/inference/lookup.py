"""From what a user typed to positions: variables, individuals, and their values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.categories import with_fitted_levels
from ..data.names import counted, find_variable, listing
from ..data.population import Population
from ..errors import DataError, ICSLError

# Low enough for an edge of one small group; a rarer edge is one individual's own affair.
COMMON_ENOUGH = 0.1


def require_several(population: Population, call: str) -> None:
    if population.is_single:
        raise ICSLError(
            f"{call} compares individuals, and this model was fitted to only one. Fit a list or "
            'dict of tables, or a long table with individual="subject".'
        )


def variable_position(names: Iterable[str], variable: Any) -> int:
    """As in `Knowledge`, an integer that is not a name counts as a column position."""
    known = list(names)
    if (position := find_variable(variable, known)) is not None:
        return position
    raise ICSLError(
        f"No variable is called {variable!r}. Use a position from 0 to {len(known) - 1}, or a "
        f"name: {listing(known)}."
    )


def one_each(individuals: Sequence[Hashable], given: Any, argument: str) -> list[Any]:
    """A dict, Series or sequence as a list in the individuals' order, with nobody missing."""
    values = values_or_gaps(individuals, given, argument)
    if lacking := [individuals[i] for i in np.flatnonzero(values.isna())]:
        raise ICSLError(f"{argument} has no value for {listing(lacking)}. Give everyone one.")
    return values.tolist()


def values_or_gaps(individuals: Sequence[Hashable], given: Any, argument: str) -> pd.Series:
    """As `one_each`, with a missing value for whoever has none."""
    if isinstance(given, pd.Series) and given.index.has_duplicates:
        twice = given.index[given.index.duplicated()].unique()
        raise ICSLError(f"{argument} names {listing(twice)} twice. Give each one value.")
    if isinstance(given, Mapping | pd.Series):
        by_individual = dict(given.items())
        given = [by_individual.get(individual) for individual in individuals]
    elif isinstance(given, str | pd.DataFrame) or not isinstance(given, Iterable):
        raise ICSLError(f"{argument} must be a dict or Series keyed by individual, or a list.")
    values = pd.Series(list(given), dtype=object)
    if len(values) != len(individuals):
        raise ICSLError(
            f"{argument} has {len(values)} values for {len(individuals)} individuals. Give one "
            "each, in the order of individuals_, or a dict or Series keyed by individual."
        )
    return values


def matched(fitted: Population, data: Population) -> Population:
    """`data` with the fitted individuals and variables, in their order."""
    positions = tuple(range(len(data.individuals)))
    by_label = positions not in (fitted.individuals, data.individuals)
    by_label |= set(fitted.individuals) == set(data.individuals)
    members = _places("individual", fitted.individuals, data.individuals, by_label)
    data = with_fitted_variables(fitted, data.only(np.array(members)))
    return replace(data, individuals=fitted.individuals)


def with_fitted_variables(
    fitted: Population, data: Population, new_levels: bool = False
) -> Population:
    require_confounds(fitted, data)
    columns = _places("variable", fitted.variables, data.variables, fitted.named and data.named)
    data = replace(
        data,
        tables=tuple(table[:, columns] for table in data.tables),
        variables=fitted.variables,
        named=fitted.named,
        source=None,
        skipped=None if data.skipped is None else data.skipped[:, columns],
        targets=None if data.targets is None else data.targets[:, columns],
        categories=data.categories and tuple(data.categories[j] for j in columns),
    )
    return with_fitted_levels(fitted, data, new_levels)


def require_confounds(fitted: Population, data: Population) -> None:
    if fitted.confounds is not None and data.confounds is None:
        raise DataError(
            "The model was adjusted for confounds, and these data come without any. Include the "
            "same columns, or pass their tables as confounds=."
        )


def _places(
    kind: str, fitted: tuple[Any, ...], given: tuple[Any, ...], by_label: bool
) -> list[int]:
    if len(fitted) != len(given) or (by_label and set(fitted) != set(given)):
        ours, theirs = (f"{counted(len(own), kind)} {listing(own)}" for own in (fitted, given))
        raise DataError(
            f"The model has the {ours}, but these data have the {theirs}. Pass the same "
            f"{kind}s, or fit again."
        )
    return [given.index(label) for label in fitted] if by_label else list(range(len(given)))
