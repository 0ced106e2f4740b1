"""Total effects and lingam's test of independent errors."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from ..data.population import Population
from ..errors import DataError, ICSLError
from ..results.fit import Fit
from .regression import refitted_strengths
from .residuals import standardised_residuals, used
from .wording import listed


def total_effects(adjacency: np.ndarray) -> np.ndarray:
    """inv(I - B) - I for stacked acyclic B, exactly zero where no path leads."""
    total = power = adjacency
    # (I + B)(I + B²)(I + B⁴)... sums all powers without the round-off of an inverse.
    while (power := power @ power).any():
        total = total + power + total @ power
    return total.copy()


def total_effect(fit: Fit, data: Population | None, cause: Any, effect: Any) -> list[float]:
    cause, effect = _column(fit, cause), _column(fit, effect)
    if cause == effect:
        raise ICSLError(f"from_index and to_index are both {fit.names[cause]!r}. Name two.")
    adjacency = fit.estimate.adjacency
    if data is not None and (other := _on(fit, data)) is not fit:
        adjacency = np.array([refitted_strengths(other, i) for i in range(len(adjacency))])
    return total_effects(adjacency)[:, effect, cause].tolist()


def error_independence_p_values(fit: Fit, data: Population | None) -> np.ndarray:
    from lingam.hsic import hsic_test_gamma

    p_values = np.zeros(fit.estimate.adjacency.shape)
    for i, table in enumerate(standardised_residuals(fit if data is None else _on(fit, data))):
        errors = table[used(table)]
        for a, b in combinations(range(len(fit.names)), 2):
            _, p_values[i, a, b] = hsic_test_gamma(errors[:, [a]], errors[:, [b]])
    return p_values + p_values.swapaxes(1, 2)


def _column(fit: Fit, variable: Any) -> int:
    names = fit.population.variables
    if isinstance(variable, Integral) and 0 <= int(variable) < len(names):
        return int(variable)
    if variable in names:
        return names.index(variable)
    raise ICSLError(
        f"There is no variable {variable!r}. Use a position from 0 to {len(names) - 1}, or a "
        f"name: {listed(map(repr, names))}."
    )


def _on(fit: Fit, data: Population) -> Fit:
    """The fitted graphs with `data` in place of their own; `fit` itself if those are the same."""
    own = fit.population
    by_name = own.named and data.named
    columns = _matched("variables", own.variables, data.variables, by_name)
    positions = tuple(range(len(data.individuals)))
    by_label = positions not in (own.individuals, data.individuals)
    members = _matched("individuals", own.individuals, data.individuals, by_label)
    tables = tuple(data.tables[i][:, columns] for i in members)
    if all(np.array_equal(a, b, equal_nan=True) for a, b in zip(tables, own.tables, strict=True)):
        return fit
    return replace(fit, population=replace(own, tables=tables, times=data.times))


def _matched(
    kind: str, fitted: tuple[Any, ...], given: tuple[Any, ...], by_label: bool
) -> list[int]:
    if len(fitted) != len(given) or (by_label and set(fitted) != set(given)):
        raise DataError(
            f"The model has the {len(fitted)} {kind} {listed(fitted)}, but these data have the "
            f"{len(given)} {kind} {listed(given)}. Pass the same {kind}, or fit again."
        )
    return [given.index(label) for label in fitted] if by_label else list(range(len(given)))
