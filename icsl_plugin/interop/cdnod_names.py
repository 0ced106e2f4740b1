"""cdnod's names for the nodes: `node_names`, or X1, X2, ..., with `c_indx` as the last."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ..data.knowledge import Knowledge, from_background_knowledge, is_background_knowledge
from ..data.population import Population
from ..errors import DataError, ICSLWarning, KnowledgeError


def with_node_names(population: Population, node_names: Any, has_context: bool) -> Population:
    size = len(population.variables)
    if node_names is None:
        return population if population.named else replace(population, variables=_defaults(size))
    names = tuple(map(str, node_names))
    if has_context and len(names) == size + 1:
        names = names[:size]  # cdnod's last node is c_indx itself
    if len(names) != size or len(set(names)) != size:
        raise DataError(f"node_names must hold {size} different names; got {list(names)}.")
    if (
        population.named
        and names != population.variables
        and set(names) == set(population.variables)
    ):
        raise DataError(
            "node_names holds the columns' own names in another order, which would mislabel "
            "them. Leave node_names out, or reorder the columns."
        )
    return replace(population, variables=names, named=True)


def context_name(variables: Sequence[str], node_names: Any) -> str:
    size = len(variables)
    given = [] if node_names is None else list(node_names)[size:]
    name = str(given[0]) if given else _defaults(size + 1)[-1]
    while name in variables:
        name += "'"
    return name


def targets_by_position(interventions: Any, data: Any, node_names: Any) -> Any:
    """The data are read before their nodes are named, so node names become positions."""
    if not isinstance(interventions, Mapping):
        return interventions
    return {label: by_position(own, data, node_names) for label, own in interventions.items()}


def by_position(nodes: Any, data: Any, node_names: Any) -> Any:
    """One node or several, with each node name as its position."""
    first = data
    while isinstance(first, Mapping | list | tuple) and len(first):
        first = next(iter(first.values() if isinstance(first, Mapping) else first))
    own = list(map(str, first.columns)) if isinstance(first, pd.DataFrame) else []
    names = [] if node_names is None else list(map(str, node_names))

    def position(name: Any) -> Any:
        if not isinstance(name, str):
            return name
        if name in names:
            return names.index(name)
        width = getattr(first, "shape", (0,))[-1]
        by_default = name in _defaults(width) and not names and not set(own) & set(_defaults(width))
        return _defaults(width).index(name) if by_default else name

    return list(map(position, nodes)) if pd.api.types.is_list_like(nodes) else position(nodes)


def knowledge_of_variables(prior: Any, population: Population, context: str | None) -> Any:
    """Restate a BackgroundKnowledge that names the context node, or X1 on a named frame."""
    if not is_background_knowledge(prior):
        return prior
    try:
        from_background_knowledge(prior, population)
    except KnowledgeError as error:
        variables, size = population.variables, len(population.variables)
        nodes = variables if context is None else (*variables, context)
        namings = [nodes]
        # If X1 is the second column's own name, it cannot also mean the first.
        if not any(name in _defaults(size + 1) for name in variables):
            namings.append(_defaults(len(nodes)))
        for names in namings:
            try:
                found = from_background_knowledge(
                    prior, replace(population, variables=names, named=True)
                )
            except KnowledgeError:
                continue
            return _without_context(found, dict(zip(names, variables, strict=False)))
        raise error from None
    return prior


def _without_context(found: Knowledge, variables: dict[Any, str]) -> Knowledge:
    # Nothing causes the context here either, so forbidding that needs no word.
    unmet = [pair for pair in found.forbidden if pair[0] not in variables]
    unmet += [pair for pair in found.required if not variables.keys() >= set(pair)]
    if unmet:
        warnings.warn(
            f"c_indx is not a node here, so the rules on edges such as {unmet[0][0]} → "
            f"{unmet[0][1]} are ignored. To say whose mechanism changes, pass "
            "interventions={context: [variables]}.",
            ICSLWarning,
            stacklevel=4,
        )
    forbidden, required = (
        [(variables[a], variables[b]) for a, b, *_ in pairs if a in variables and b in variables]
        for pairs in (found.forbidden, found.required)
    )
    return Knowledge(forbidden=forbidden, required=required)


def _defaults(size: int) -> tuple[str, ...]:
    return tuple(f"X{j + 1}" for j in range(size))
