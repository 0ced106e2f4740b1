"""The move that lets edges bend, where the residuals leave a trace of a curve."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import chdtrc

from ...model.bends import Spline
from ...model.columns import CURVED, LEVELS, Group
from ...model.groups import widened, with_groups
from ...model.study import Study
from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..gate import Move, Search, State
from ..sweeps import refit, take_forms
from .refining import settled

_AT_ONCE = 32  # columns, whose splines take four times their memory


def _applies(search: Search) -> bool:
    return search.graphs.study.options.curves


def _propose(search: Search) -> Iterator[State]:
    """A loop can pass for a curve, and a curve for a loop, so this starts from before the loops."""
    branch = search.branch(search.acyclic)
    branch.run(_FURTHER_BENDS)
    if branch.state is search.acyclic:
        return
    # Straight lines may have set the order wrong, and edges that made up for them hold on.
    if not search.score.conditions:
        branch.offer("starting again", search_acyclic(branch.graphs.study, branch.depth + 1).state)
    yield branch.state


def _with_further_bends(search: Search) -> Iterator[State]:
    graphs, study = search.graphs, search.graphs.study
    taken = {group.source for group, _ in study.columns.placed(CURVED, LEVELS)}
    columns = [column for column in range(study.columns.plain) if column not in taken]
    ends = _ends_of_traces(search.state, columns)
    splines = _splines(study, [column for column in columns if column in ends])
    bends = {
        Group(column, len(spline.columns) - 1, CURVED): spline.columns[1:]
        for column, spline in splines.items()
    }
    if not bends:
        return
    trial = widened(graphs, with_groups(study, bends))
    refit(trial)
    if search.score.conditions:
        take_forms(trial, search.score)
        yield State(trial, search.score, search.state.converged)
    else:
        proposal = settled(search, trial)
        yield State(
            proposal.graphs, search.score.with_prior_of(proposal.graphs), proposal.converged
        )


def _splines(study: Study, columns: list[int]) -> dict[int, Spline]:
    """Of those columns that can bend."""
    made = study.runtime.map(partial(Spline.of, study), columns)
    return {column: spline for column, spline in zip(columns, made, strict=True) if spline}


def _ends_of_traces(state: State, columns: list[int]) -> set[int]:
    """The columns at both ends of each trace, since either may be the cause."""
    graphs, study, ends = state.graphs, state.graphs.study, set()
    residuals = graphs.standard_residuals()
    for first in range(0, len(columns), _AT_ONCE):
        if splines := _splines(study, columns[first : first + _AT_ONCE]):
            traces = _traces(state, residuals, splines, study.variables * len(columns))
            ends |= {*np.array(list(splines))[traces.any(axis=0)], *np.nonzero(traces)[0]}
    return ends


def _traces(
    state: State, residuals: np.ndarray, splines: dict[int, Spline], pairs: int
) -> np.ndarray:
    """(p, splines) whether a variable's residuals go with a column's bends, among so many `pairs`.

    Under straight lines they are independent of every column that the variable does not cause.
    """
    study, columns = state.graphs.study, list(splines)
    sizes = np.array([len(spline.columns) - 1 for spline in splines.values()])
    bends, firsts = (
        np.vstack([each.columns[1:] for each in splines.values()]),
        sizes.cumsum() - sizes,
    )
    tested = study.usable[:, :, columns] & study.may_bend[:, columns]
    same_row = [column for column in columns if column < study.variables]
    tested[:, :, : len(same_row)] &= ~state.reversals.downstream[:, same_row].swapaxes(1, 2)

    def t_statistics(batch: slice) -> np.ndarray:
        products = [
            own[:, : study.lengths[i]] @ bends[:, study.block(i)].T
            for i, own in enumerate(residuals[batch], start=batch.start)
        ]
        return np.sqrt(study.worth / study.used)[batch, None, None] * products

    t = np.concatenate(study.over_batches(t_statistics)) * tested.repeat(sizes, axis=2)
    each, holders = np.add.reduceat(t**2, firsts, axis=2), np.maximum(tested.sum(axis=0), 1)
    alike = np.add.reduceat(t.sum(axis=0) ** 2, firsts, axis=1) / holders
    rows = np.einsum("i,ijk->jk", study.rows, tested)
    # Everyone may bend alike, or each in a way of their own, or one individual alone.
    alone = TUNING.clear * study.rows[:, None, None]
    return (
        _clear(alike, sizes, rows, pairs)
        | _clear(each.sum(axis=0), sizes * holders, rows, pairs)
        | _clear(each, sizes, alone, pairs * study.count).any(axis=0)
    )


def _clear(squares: np.ndarray, freedom: np.ndarray, rows: np.ndarray, tests: int) -> np.ndarray:
    """Whether χ² statistics pass both the floor on an edge's size and a test of them all."""
    squares, freedom, rows = np.broadcast_arrays(squares, freedom, rows)
    found = squares - freedom > TUNING.least_bend * rows
    found[found] = chdtrc(freedom[found], squares[found]) < TUNING.false_traces / tests
    return found


_FURTHER_BENDS = Move(
    "further bends", _applies, _with_further_bends, TUNING.decisive, TUNING.patience
)
BEND_EDGES = Move("curves", _applies, _propose, TUNING.decisive)
