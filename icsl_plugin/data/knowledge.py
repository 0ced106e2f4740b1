"""Prior knowledge in three dialects, checked and turned into constraint matrices.

Knowledge that contradicts itself, names an unknown variable or requires an edge beyond ``lags``
raises a `KnowledgeError`. In a fit, a forbidden path loses its weakest edge, and a required path
that is missing gets the direct edge.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..core.model.constraints import ANY_LAG, Constraints
from ..errors import KnowledgeError
from .contradictions import refuse_contradictions, refuse_too_few_lags
from .names import as_list, find_variable
from .population import Population

ANY = "any"
Edge = tuple[Hashable, Hashable] | tuple[Hashable, Hashable, int | str]
_EDGE_FIELDS = ("forbidden", "required")
_PATH_FIELDS = ("forbidden_paths", "required_paths")


@dataclass(frozen=True, repr=False)
class Knowledge:
    """What is known about every individual's graph before seeing the data.

    Variables are given by name. An integer that is not a name counts as a column position.
    A pair speaks of the same row. In a triple, the lag is a number of rows, with 0 for the same
    row, or ``"any"``.

    Parameters
    ----------
    exogenous : sequence of str, optional
        Variables that have no causes at any lag, other than their own past.
    forbidden : sequence of (cause, effect) or (cause, effect, lag), optional
        Direct edges that must be absent; with ``"any"``, in the same row and at every lag. A path
        through other variables stays possible.
    required : sequence of (cause, effect) or (cause, effect, lag), optional
        Direct edges that must be present; with ``"any"``, in the same row or at some lag, which
        may differ between individuals. Same-row edges may form loops if ``feedback=True``.
    tiers : sequence of sequences of str, optional
        Groups of variables, earliest first. No same-row path leads from a tier to an earlier one.
    forbidden_paths, required_paths : sequence of (cause, effect), optional
        Directed same-row paths, of any length, that must be absent or present, as in lingam.
    tiers_at_all_lags : bool, default=False
        Also forbid every lagged edge from a tier to an earlier one.

    Examples
    --------
    >>> Knowledge(exogenous=["stimulus"], forbidden=[("motor", "visual")])
    Knowledge(exogenous=['stimulus'], forbidden=[('motor', 'visual')])
    >>> Knowledge(forbidden=[("ozone", "wind", "any")], required=[("ozone", "ozone", 1)])
    Knowledge(forbidden=[('ozone', 'wind', 'any')], required=[('ozone', 'ozone', 1)])
    """

    exogenous: Sequence[Hashable] = ()
    forbidden: Sequence[Edge] = ()
    required: Sequence[Edge] = ()
    tiers: Sequence[Sequence[Hashable]] = ()
    forbidden_paths: Sequence[tuple[Hashable, Hashable]] = ()
    required_paths: Sequence[tuple[Hashable, Hashable]] = ()
    tiers_at_all_lags: bool = False

    def __post_init__(self) -> None:
        # Tuples throughout, so that knowledge cannot change behind a fitted model.
        object.__setattr__(self, "exogenous", _as_tuple(self.exogenous))
        for field in ("tiers", *_EDGE_FIELDS, *_PATH_FIELDS):
            object.__setattr__(self, field, tuple(map(_as_tuple, _as_tuple(getattr(self, field)))))
        for field in (*_EDGE_FIELDS, *_PATH_FIELDS):
            for rule in getattr(self, field):
                _check_rule(field, rule)
        if not isinstance(self.tiers_at_all_lags, bool | np.bool_):
            raise KnowledgeError(
                f"tiers_at_all_lags must be True or False; got {self.tiers_at_all_lags!r}. The "
                "tiers themselves go in tiers=[[...], [...]]."
            )
        if self.tiers_at_all_lags and not self.tiers:
            raise KnowledgeError("tiers_at_all_lags=True extends the tiers, but none are given.")

    def __repr__(self) -> str:
        shown = {**vars(self), "tiers": [list(tier) for tier in self.tiers]}
        fields = (
            f"{name}={list(value) if isinstance(value, Sequence) else True!r}"
            for name, value in shown.items()
            if value
        )
        return f"Knowledge({', '.join(fields)})"


def _check_rule(field: str, rule: tuple[Any, ...]) -> None:
    takes_lag = field in _EDGE_FIELDS
    if len(rule) != 2 and not (takes_lag and len(rule) == 3):
        lagged = " or [(cause, effect, lag), ...]" if takes_lag else "; a path has no lag"
        raise KnowledgeError(
            f"{field} holds {list(rule)}, which is not a pair{' or a triple' * takes_lag}. "
            f"Write {field}=[(cause, effect), ...]{lagged}."
        )
    for lag in rule[2:]:
        is_number = isinstance(lag, Integral) and not isinstance(lag, bool) and int(lag) >= 0
        if not (is_number or (isinstance(lag, str) and lag == ANY)):
            raise KnowledgeError(
                f"{field} holds {rule}, whose lag is {lag!r}. A lag is {ANY!r}, or the whole "
                "number of rows by which the cause comes first: 0 for the same row, 1, 2, ..."
            )


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(as_list(value))


def as_constraints(
    prior: Any, population: Population, *, lags: int | None = None, feedback: bool = False
) -> Constraints:
    """Convert a Knowledge, a lingam matrix or a causal-learn BackgroundKnowledge.

    `lags` is None while their number is still to be chosen. It must then be at least the result's
    `longest_required_lag`, and the fit takes the result's `within(lags)`.
    """
    names = population.variables
    if prior is None:
        return Constraints.none(len(names))
    if is_background_knowledge(prior):
        prior = from_background_knowledge(prior, population)
    convert = _from_knowledge if isinstance(prior, Knowledge) else _from_lingam_matrix
    constraints = convert(prior, names)
    refuse_contradictions(constraints, names, feedback)
    if lags is None:
        return constraints
    refuse_too_few_lags(constraints, names, feedback, lags)
    return constraints.within(lags)


def is_background_knowledge(prior: Any) -> bool:
    return hasattr(prior, "is_forbidden") and hasattr(prior, "is_required")


def from_background_knowledge(prior: Any, population: Population) -> Knowledge:
    """List the edges that causal-learn's rules, patterns and tiers forbid or require."""
    from causallearn.graph.GraphNode import GraphNode

    names = population.variables
    rules = prior.forbidden_rules_specs | prior.required_rules_specs
    mentioned = {node.get_name() for rule in rules for node in rule}
    mentioned |= {node.get_name() for node in prior.tier_value_map}
    patterns = {
        pattern
        for rule in prior.forbidden_pattern_rules_specs | prior.required_pattern_rules_specs
        for pattern in rule
    }

    def unknown_among(known: Sequence[str]) -> list[str]:
        unmatched = {text for text in patterns if not any(re.match(text, k) for k in known)}
        return sorted((mentioned - set(known)) | unmatched)

    aliases = names
    if not population.named and unknown_among(names):
        aliases = tuple(f"X{j + 1}" for j in range(len(names)))  # causal-learn's default names
    _refuse_unknown(unknown_among(aliases), aliases)
    nodes = dict(zip(names, map(GraphNode, aliases), strict=True))
    pairs = [(cause, effect) for cause in names for effect in names if cause != effect]
    return Knowledge(
        forbidden=[(a, b) for a, b in pairs if prior.is_forbidden(nodes[a], nodes[b])],
        required=[(a, b) for a, b in pairs if prior.is_required(nodes[a], nodes[b])],
    )


def _refuse_unknown(unknown: Sequence[Hashable], names: Sequence[str]) -> None:
    if unknown:
        raise KnowledgeError(
            f"The prior knowledge names {', '.join(map(repr, unknown))}, which the data do not "
            f"have. Use the variables' names: {', '.join(map(repr, names))}."
        )


def _from_knowledge(prior: Knowledge, names: Sequence[str]) -> Constraints:
    size = len(names)
    rules = [rule for field in (*_EDGE_FIELDS, *_PATH_FIELDS) for rule in getattr(prior, field)]
    groups = [prior.exogenous, *prior.tiers, *(rule[:2] for rule in rules)]
    column: dict[Hashable, Any] = {
        label: find_variable(label, names) for group in groups for label in group
    }
    _refuse_unknown([label for label, j in column.items() if j is None], names)

    def matrix(listed: Sequence[Edge], lag: int = 0) -> np.ndarray:
        marked = np.zeros((size, size), dtype=bool)
        for rule in listed:
            marked[column[rule[1]], column[rule[0]]] |= _lag_of(rule) == lag
        return marked

    exogenous = np.isin(range(size), [column[label] for label in prior.exogenous])
    backwards = _against_tiers([[column[label] for label in tier] for tier in prior.tiers], names)
    by_lag: dict[str, np.ndarray] = {}
    if any(map(_lag_of, rules)) or prior.tiers_at_all_lags:
        lags = [ANY_LAG, *sorted({lag for lag in map(_lag_of, rules) if lag > 0})]
        by_lag = {
            "named_lags": np.array(lags),
            "forbidden_by_lag": np.array([matrix(prior.forbidden, lag) for lag in lags]),
            "required_by_lag": np.array([matrix(prior.required, lag) for lag in lags]),
        }
        by_lag["forbidden_by_lag"][0] |= backwards & prior.tiers_at_all_lags
    return Constraints(
        matrix(prior.forbidden) | matrix(prior.forbidden, ANY_LAG) | exogenous[:, None],
        matrix(prior.required),
        matrix(prior.forbidden_paths) | backwards,
        matrix(prior.required_paths),
        exogenous if exogenous.any() else None,
        **by_lag,
    )


def _lag_of(rule: Edge) -> int:
    lag = rule[2] if len(rule) == 3 else 0
    return ANY_LAG if lag == ANY else int(lag)


def _against_tiers(tiers: Sequence[Sequence[int]], names: Sequence[str]) -> np.ndarray:
    """(p, p) the edges from a tier to an earlier one."""
    backwards = np.zeros((len(names), len(names)), dtype=bool)
    earlier: list[int] = []
    for members in tiers:
        if twice := sorted(set(members) & set(earlier)):
            raise KnowledgeError(f"{names[twice[0]]!r} is in two tiers. Keep it in one.")
        backwards[np.ix_(earlier, members)] = True
        earlier += members
    return backwards


def _from_lingam_matrix(prior: Any, names: Sequence[str]) -> Constraints:
    if isinstance(prior, pd.DataFrame) and not isinstance(prior.columns, pd.RangeIndex):
        prior = prior.rename(index=str, columns=str)
        _refuse_unknown(sorted({*prior.index, *prior.columns} - set(names)), names)
        prior = prior.reindex(index=names, columns=names)
    size = len(names)
    expected = (
        f"prior_knowledge must be a Knowledge, a causal-learn BackgroundKnowledge, or a {size} × "
        f"{size} lingam matrix [effect, cause] of 1 (a path), 0 (no path) and -1 (unknown)"
    )
    try:
        matrix = np.array(prior, dtype=float)
    except (TypeError, ValueError):
        raise KnowledgeError(f"{expected}; got a {type(prior).__name__}.") from None
    if matrix.shape != (size, size):
        raise KnowledgeError(f"{expected}; got shape {matrix.shape}.")
    np.fill_diagonal(matrix, -1)
    if (odd := matrix[(matrix > 0) & (matrix != 1)]).size:
        raise KnowledgeError(f"{expected}; it holds {odd[0]:g}.")
    no_edges = np.zeros((size, size), dtype=bool)
    return Constraints(no_edges, no_edges, matrix == 0, matrix == 1)
