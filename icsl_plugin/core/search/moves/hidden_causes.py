"""The move that adds hidden causes of many variables, such as a scanner's global signal.

Edges and loadings can stand in for each other, so a strong first cause starts a search of its own,
from a guess at its pattern. Others join the graphs so far.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, eigh

from ...model.graphs import Graphs
from ...model.hidden import posterior, with_hidden
from ...model.study import Study
from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..gate import Move, Search, State
from ..levels import learn_levels
from ..sweeps import refit
from .refining import settled

FEWEST_REACHED = 4  # a cause of three fits no better than three edges between them


def _applies(search: Search) -> bool:
    study = search.graphs.study
    return not search.score.conditions and (~study.common).sum() > FEWEST_REACHED


def _propose(search: Search) -> Iterator[State]:
    """A loop and a hidden cause can pass for each other, so this starts from before the loops."""
    branch = search.branch(search.acyclic)
    branch.run(_FIRST)
    branch.run(_FURTHER)
    if branch.state is not search.acyclic:
        yield branch.state


def _first_cause(search: Search) -> Iterator[State]:
    found = [search_acyclic(study, search.depth + 1) for study in _guesses(search.graphs)]
    if found := [each for each in found if _reach_many(each.graphs)]:
        best = min(found, key=lambda each: search.score(each.graphs))
        best.run(_AGAIN)
        if _reach_many(best.graphs):
            yield best.state


def _start_again(search: Search) -> Iterator[State]:
    """A guess is rough, and edges that made up for that hold on. Start from what is now known."""
    yield search_acyclic(search.graphs.study, search.depth + 1).state


def _further_cause(search: Search) -> Iterator[State]:
    graphs, study = search.graphs, search.graphs.study
    if (pattern := _pattern_left(graphs)) is None:
        return
    posteriors = []
    for i in range(study.count):
        residuals = _standard_residuals(graphs, np.s_[i : i + 1])[0]
        mean, variance = posterior(residuals, pattern[:, None], np.ones(len(pattern)))
        means = np.vstack([study.series[study.columns.observed :, study.block(i)], mean])
        posteriors.append((means, block_diag(study.hidden_covariances[i], variance)))
    trial = replace(graphs.copy(), study=with_hidden(study, posteriors))
    trial.parents = np.insert(trial.parents, -1, trial.study.usable[:, :, -1], axis=2)
    trial.coefficients, trial.gains = np.zeros((2, *trial.parents.shape))
    refit(trial)
    trial.levels = learn_levels(trial, search.score)
    proposal = settled(search, trial, margin=TUNING.decisive)
    if _reach_many(proposal.graphs):
        yield proposal


def _guesses(graphs: Graphs) -> Iterator[Study]:
    """The study with one hidden cause, for each guess; none unless the graphs leave a pattern."""
    study = graphs.study
    free = np.flatnonzero(~study.common)
    correlations = study.grams.mean(axis=0)[free[:, None], free]
    # Enough edges leave no pattern, but they do not hide that everything rises together.
    dense = graphs.same_row.sum() > TUNING.edges_per_variable * graphs.orders.size
    soaked_up = dense and np.quantile(correlations, 0.25) > TUNING.first_share
    if not soaked_up and _pattern_left(graphs) is None:
        return
    ridged = correlations + TUNING.hint * np.eye(len(free))
    if study.aligned:  # the pattern in which the individuals share the least
        summed = study.summed_series[free]
        guess = ridged @ eigh(summed @ summed.T, ridged, subset_by_index=[0, 0])[1][:, 0]
    else:
        guess = np.linalg.eigh(correlations)[1][:, -1]
    for pattern in (np.ones(len(free)), guess):  # most real ones raise every variable
        weights = np.linalg.solve(ridged, pattern)
        variance = weights @ correlations @ weights
        # A cause that explains little of the variables cannot have passed for their edges.
        if np.mean((correlations @ weights) ** 2) > TUNING.first_share * variance > 1e-9:
            means = np.sqrt(TUNING.first_known / variance) * weights[None] @ study.series[free]
            unknown = np.full((1, 1), 1 - TUNING.first_known)
            blocks = map(study.block, range(study.count))
            yield with_hidden(study, [(means[:, block], unknown) for block in blocks])


def _reach_many(graphs: Graphs) -> bool:
    """Whether each hidden cause is one of many variables, in the typical individual."""
    reached = graphs.edges[:, :, graphs.study.columns.observed :].sum(axis=1)
    return bool(np.median(reached, axis=0).min() >= FEWEST_REACHED)


def _standard_residuals(graphs: Graphs, batch: slice) -> np.ndarray:
    return graphs.private_residuals(batch) / np.sqrt(graphs.unexplained[batch, :, None])


def _pattern_left(graphs: Graphs) -> np.ndarray | None:
    """(p,) loadings with which the private residuals still move together, beyond chance."""
    study = graphs.study

    def summed_correlations(batch: slice) -> np.ndarray:
        residuals = _standard_residuals(graphs, batch)
        return (residuals @ residuals.swapaxes(1, 2) / study.used[batch, None, None]).sum(axis=0)

    pooled = sum(study.over_batches(summed_correlations)) / study.count
    pooled *= (1 - np.eye(study.variables)) * ~study.common * ~study.common[:, None]
    values, vectors = np.linalg.eigh(pooled)
    chance = 2 * np.sqrt(study.variables / study.rows.sum())  # the edge of Wigner's semicircle
    return vectors[:, -1] * np.sqrt(values[-1]) if values[-1] > chance + TUNING.hint else None


def _has_room(search: Search) -> bool:
    return search.graphs.study.columns.hidden < TUNING.most_hidden


_FIRST = Move("a first hidden cause", _applies, _first_cause, TUNING.decisive)
_AGAIN = Move("starting again", _applies, _start_again, TUNING.decisive, TUNING.patience)
_FURTHER = Move(
    "one more hidden cause", _has_room, _further_cause, TUNING.decisive, TUNING.most_hidden
)
ADD_HIDDEN_CAUSES = Move("hidden causes", _applies, _propose, TUNING.decisive)
