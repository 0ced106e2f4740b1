"""cdnod's arguments on the way in, and its kind of result on the way out."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.population import Population
from ..errors import DataError, ICSLError, ICSLWarning
from ..results.fit import Fit

# What cdnod takes after c_indx, in its order.
_ARGUMENTS = (
    "alpha",
    "indep_test",
    "stable",
    "uc_rule",
    "uc_priority",
    "mvcdnod",
    "correction_name",
    "background_knowledge",
    "verbose",
    "show_progress",
)
_TEST_KEYWORDS = (
    "cache_path",
    *("kernelX", "kernelY", "kernelZ", "kwidthx", "kwidthy", "kwidthz"),
    *("approx", "est_width", "null_ss", "nullss", "polyd", "use_gp"),
)
_LINEAR_TESTS = ("fisherz", "mv_fisherz")


def translate_arguments(
    positional: Sequence[Any], keywords: Mapping[str, Any], known: Sequence[str]
) -> dict[str, Any]:
    """Return the estimator's settings, and warn of cdnod's that have no counterpart."""
    if len(positional) > len(_ARGUMENTS):
        raise TypeError(f"icsl() takes at most {len(_ARGUMENTS) + 2} positional arguments.")
    given = dict(zip(_ARGUMENTS, positional, strict=False))
    if twice := given.keys() & keywords.keys():
        raise TypeError(f"icsl() got several values for {', '.join(sorted(twice))}.")
    given.update(keywords)
    if unknown := given.keys() - {*known, *_ARGUMENTS, *_TEST_KEYWORDS}:
        raise TypeError(
            f"icsl() does not know {', '.join(sorted(unknown))}. It takes cdnod's arguments, "
            f"and {', '.join(known)}."
        )
    settings = {name: given.pop(name) for name in known if name in given}
    if (knowledge := given.pop("background_knowledge", None)) is not None:
        if settings.get("prior_knowledge") is not None:
            raise ICSLError("Pass background_knowledge or prior_knowledge, not both.")
        settings["prior_knowledge"] = knowledge
    if given.pop("mvcdnod", False) or given.get("indep_test") == "mv_fisherz":
        settings.setdefault("missing", "drop")
    settings.setdefault("progress", bool(given.pop("show_progress", True)))
    if ignored := [name for name in given if name not in ("verbose", "show_progress")]:
        linear = given.get("indep_test", "fisherz") in _LINEAR_TESTS
        warnings.warn(
            f"icsl() runs no independence tests, so it ignores {', '.join(ignored)}. For fewer "
            "edges raise sparsity (default 1)."
            + ("" if linear else " It assumes continuous variables with linear effects."),
            ICSLWarning,
            stacklevel=3,
        )
    return settings


def split_by_context(data: Any, c_indx: Any) -> dict[Hashable, Any]:
    """One table per value of `c_indx`, with the rows in the order given."""
    table = data if isinstance(data, pd.DataFrame) else np.asarray(data, dtype=object)
    context = pd.DataFrame(c_indx)
    if table.ndim != 2 or context.shape != (len(table), 1):
        raise DataError(
            f"c_indx needs one label for each row of one stacked table; got data of shape "
            f"{table.shape} and c_indx of shape {context.shape}. For a list or dict of tables, "
            "leave c_indx out."
        )
    codes, labels = pd.factorize(context.iloc[:, 0])
    if (codes < 0).any():
        raise DataError(f"c_indx is missing in row {np.argmin(codes)}. Label every row.")
    if 2 * len(labels) > len(table):
        raise DataError(
            f"c_indx has {len(labels)} different values in {len(table)} rows, like a time index. "
            "It must say which individual or domain a row belongs to; to compare periods, give "
            "all rows of a period one label."
        )
    if isinstance(table, pd.DataFrame):
        parts = [table[codes == code] for code in range(len(labels))]
        # Row numbers of the stacked table say nothing about time; dates do.
        if pd.api.types.is_integer_dtype(table.index) and table.index.is_unique:
            parts = [part.reset_index(drop=True) for part in parts]
    else:
        table = np.asarray(data)
        parts = [table[codes == code] for code in range(len(labels))]
    return dict(zip(labels.tolist(), parts, strict=True))


def with_node_names(population: Population, node_names: Any, has_context: bool) -> Population:
    size = len(population.variables)
    if node_names is None:
        default = tuple(f"X{j + 1}" for j in range(size))
        return population if population.named else replace(population, variables=default)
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


def causal_graph(fit: Fit) -> Any:
    from causallearn.graph.GraphClass import CausalGraph

    result = CausalGraph(0)  # with nodes it would first build a complete graph, slowly
    result.G = fit.consensus(warn=False).to_causallearn()
    result.sepset = np.empty(result.G.graph.shape, dtype=object)
    result.individual_graphs = {
        individual: fit.graph(position).to_causallearn()
        for position, individual in enumerate(fit.population.individuals)
    }
    return result
