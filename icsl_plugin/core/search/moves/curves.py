"""The move that lets edges bend, where the residuals leave a trace of a curve."""

from __future__ import annotations

from collections.abc import Iterator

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
    made = study.runtime.map(lambda column: Spline.of(study, column), columns)
    splines = {column: spline for column, spline in zip(columns, made, strict=True) if spline}
    if not splines:
        return
    traces = _traces(search.state, splines)
    # Either end may be the cause.
    ends = {*np.array(list(splines))[traces.any(axis=0)], *np.flatnonzero(traces.any(axis=1))}
    bends = {
        Group(column, len(spline.columns) - 1, CURVED): spline.columns[1:]
        for column, spline in splines.items()
        if column in ends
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


def _traces(state: State, splines: dict[int, Spline]) -> np.ndarray:
    """(p, splines) whether a variable's residuals go with a column's bends, beyond chance.

    Under straight lines they are independent of every column that the variable does not cause.
    """
    graphs, study, columns = state.graphs, state.graphs.study, list(splines)
    sizes = np.array([len(spline.columns) - 1 for spline in splines.values()])
    bends, firsts = (
        np.vstack([each.columns[1:] for each in splines.values()]),
        sizes.cumsum() - sizes,
    )
    causes = np.zeros((study.count, study.variables, study.columns.plain), dtype=bool)
    causes[:, :, : study.variables] = state.reversals.downstream.swapaxes(1, 2)
    tested = (study.usable[:, :, : study.columns.plain] & ~causes)[:, :, columns]
    tested &= study.may_bend[:, columns]

    def t_statistics(batch: slice) -> np.ndarray:
        residuals = graphs.private_residuals(batch)
        residuals /= np.sqrt(np.einsum("ijt,ijt->ij", residuals, residuals) + 1e-12)[:, :, None]
        products = [
            own[:, : study.lengths[i]] @ bends[:, study.block(i)].T
            for i, own in enumerate(residuals, start=batch.start)
        ]
        return np.sqrt(study.worth[batch, None, None]) * products

    t = np.concatenate(study.over_batches(t_statistics)) * tested.repeat(sizes, axis=2)
    each, holders = np.add.reduceat(t**2, firsts, axis=2), np.maximum(tested.sum(axis=0), 1)
    alike = np.add.reduceat(t.sum(axis=0) ** 2, firsts, axis=1) / holders
    rows = np.einsum("i,ijk->jk", study.rows, tested)
    # Everyone may bend alike, or each in a way of their own, or one individual alone.
    return (
        _clear(study, alike, sizes, rows)
        | _clear(study, each.sum(axis=0), sizes * holders, rows)
        | _clear(study, each, sizes, TUNING.clear * study.rows[:, None, None]).any(axis=0)
    )


def _clear(study: Study, squares: np.ndarray, freedom: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether χ² statistics pass both the floor on an edge's size and a test of them all."""
    squares, freedom, rows = np.broadcast_arrays(squares, freedom, rows)
    found = squares - freedom > TUNING.least_bend * rows
    found[found] = chdtrc(freedom[found], squares[found]) < TUNING.false_traces / squares.size
    return found


_FURTHER_BENDS = Move(
    "further bends", _applies, _with_further_bends, TUNING.decisive, TUNING.patience
)
BEND_EDGES = Move("curves", _applies, _propose, TUNING.decisive)
