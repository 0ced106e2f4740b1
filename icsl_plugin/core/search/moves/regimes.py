"""The move that lets an edge's strength change within a recording."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...model.changes import with_changes
from ...model.groups import widened
from ...model.study import Study
from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..change_dates import Dated, date_changes
from ..change_traces import change_evidence
from ..gate import Move, Search, State
from ..sweeps import refit
from .refining import settled

_RIVALS = 3  # causes of one effect whose changes are dated and compared


def _applies(search: Search) -> bool:
    study = search.graphs.study
    is_series = study.in_time_order and study.targets is None and not search.score.conditions
    return bool(study.options.regimes and is_series and _have_room(study).any())


def _propose(search: Search) -> Iterator[State]:
    branch = search.branch(search.state)
    branch.run(_FURTHER_CHANGES)
    if branch.state is search.state:
        return
    # Steady strengths may have set the order wrong, and edges that made up for them hold on.
    if branch.offer("starting again", search_acyclic(branch.graphs.study, branch.depth + 1).state):
        branch.run(_FURTHER_CHANGES)
    yield branch.state


def _with_further_changes(search: Search) -> Iterator[State]:
    if not (moments := _moments_of_change(search.state)):
        return
    trial = widened(search.graphs, with_changes(search.graphs.study, moments))
    refit(trial)
    proposal = settled(search, trial)
    yield State(proposal.graphs, search.score.with_prior_of(proposal.graphs), proposal.converged)


def _moments_of_change(state: State) -> dict[tuple[int, int], np.ndarray]:
    """By (effect, cause), as in `Dated`."""
    study, residuals, moments = state.graphs.study, state.graphs.standard_residuals(), {}
    for effect, (cause, rows, _) in _clearest(study, residuals, _candidates(state)):
        moments[effect, cause] = rows
        if cause < study.variables:  # either end may be the cause
            moments[cause, effect] = rows
    return moments


def _candidates(state: State) -> np.ndarray:
    """(m, p, plain columns) the edges that could be there, and cannot change yet."""
    study = state.graphs.study
    size, plain = study.variables, study.columns.plain
    tested = study.usable[:, :, :plain] & _have_room(study)[:, None, None]
    tested[:, :, :size] &= ~state.reversals.downstream.swapaxes(1, 2)
    for group in study.moments:
        tested[:, group.effect, group.source] = False
    is_category = np.isin(np.arange(plain), list(study.contrasts))
    return tested & ~(is_category[:size, None] | is_category)


def _have_room(study: Study) -> np.ndarray:
    return study.used >= 3 * TUNING.shortest_regime


def _clearest(
    study: Study, residuals: np.ndarray, tested: np.ndarray
) -> Iterator[tuple[int, Dated]]:
    """For each effect the one cause that explains most, since its relatives all echo its change."""
    evidence = change_evidence(study, residuals, tested)
    taken: set[int] = set()
    for effect in np.argsort(-evidence.max(axis=1), kind="stable")[: evidence.any(axis=1).sum()]:
        if effect in taken:
            continue
        # Those who have the edge the other way show the moment too.
        members = study.usable[:, effect] & _have_room(study)[:, None]
        rivals = [
            date_changes(study, residuals[:, effect], cause, np.flatnonzero(members[:, cause]))
            for cause in np.argsort(-evidence[effect], kind="stable")[:_RIVALS].tolist()
            if 2 * evidence[effect, cause] > evidence[effect].max()
        ]
        best = max(rivals, key=lambda each: each.gain)
        if best.moments.size:
            taken |= {effect, best.cause}
            yield int(effect), best


_FURTHER_CHANGES = Move(
    "further changes", _applies, _with_further_changes, TUNING.decisive, TUNING.most_rounds
)
CHANGE_STRENGTHS = Move("regimes", _applies, _propose, TUNING.decisive)
