"""Refuse prior knowledge that no graph could obey, and say which rules clash."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.dags import reachability
from ..core.model.constraints import ANY_LAG, Constraints
from ..errors import KnowledgeError


def refuse_contradictions(constraints: Constraints, names: Sequence[str], feedback: bool) -> None:
    _refuse_cycles(constraints, names, feedback)
    clashes = [
        ("an edge", "", constraints.required_edges & constraints.forbidden_edges),
        ("a path", "", constraints.reach & constraints.forbidden_paths),
    ]
    for lag in (ANY_LAG, *constraints.required_lags):
        clash = constraints.required_at(lag) & constraints.forbidden_at(lag)
        clashes.append(("an edge", " at any lag" if lag == ANY_LAG else f" at lag {lag}", clash))
    for kind, when, clash in clashes:
        for effect, cause in np.argwhere(clash):
            raise KnowledgeError(
                f"The prior knowledge both requires and forbids {kind} from {names[cause]!r} "
                f"to {names[effect]!r}{when}. Drop one of the two."
            )
    steps = constraints.reach.astype(float)
    routeless = constraints.required_paths & constraints.forbidden_edges & (steps @ steps == 0)
    for effect, cause in np.argwhere(routeless):
        raise KnowledgeError(
            f"The prior knowledge requires a path from {names[cause]!r} to {names[effect]!r} "
            "but forbids the direct edge. Require the steps of another route, or drop one rule."
        )


def refuse_too_few_lags(
    constraints: Constraints, names: Sequence[str], feedback: bool, lags: int
) -> None:
    """For constraints that are sound in themselves."""
    needed = constraints.longest_required_lag
    if lags >= needed:
        return

    def refusal(edges: np.ndarray, when: str) -> KnowledgeError:
        effect, cause = np.argwhere(edges)[0]
        return KnowledgeError(
            f"The prior knowledge requires an edge from {names[cause]!r} to {names[effect]!r} "
            f"{when}, but the fit has lags={lags}. Use lags={needed}, or drop that requirement."
        )

    if (longest := max(constraints.required_lags, default=0)) > lags:
        raise refusal(constraints.required_at(longest), f"at lag {longest}")
    settled = constraints.within(lags)
    try:
        refuse_contradictions(settled, names, feedback)
    except KnowledgeError:
        moved = settled.required_edges & ~constraints.required_edges
        barred = moved & ~settled.allowed_in_loops
        culprits = barred if barred.any() else moved & settled.reach.T
        raise refusal(culprits, "at some lag, and it cannot lie in the same row") from None


def _refuse_cycles(constraints: Constraints, names: Sequence[str], feedback: bool) -> None:
    def refusal(looping: np.ndarray, fix: str) -> KnowledgeError:
        through = ", ".join(repr(names[j]) for j in np.flatnonzero(looping))
        return KnowledgeError(f"The prior knowledge requires a cycle through {through}. {fix}")

    looping = constraints.reach.diagonal()
    if (own := (constraints.required_edges | constraints.required_paths).diagonal()).any():
        fix = "A variable cannot cause itself within a row. For its own past, give the edge a lag."
        raise refusal(own, fix)
    unspelled = constraints.required_paths & ~reachability(constraints.required_edges)
    if (unspelled & constraints.reach.T).any():
        fix = "Drop one of those requirements, or require each of its edges and use feedback=True."
        raise refusal(looping, fix)
    if looping.any() and not feedback:
        raise refusal(
            looping, "Drop one of those requirements, give one a lag, or use feedback=True."
        )
