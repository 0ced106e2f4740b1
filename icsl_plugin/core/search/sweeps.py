"""Steps that go through all individuals, each with everybody else held fixed.

They change the graphs in place, so a move takes them on a copy. Everyone sees the environment as
it was before the step. All may therefore work at once, and `n_jobs` changes nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..model.blocks import Blocks
from ..model.columns import FORM
from ..model.environment import Covariates, em_steps
from ..model.graphs import Graphs
from ..model.hidden import infer_hidden
from ..model.study import Members
from ..score.cost import Cost
from ..score.price import FORBIDDEN, REQUIRED
from ..score.regression import fit_families
from ..score.total import Score
from ..tuning import TUNING
from .best_graphs import UNTIL_SETTLED, Start, best_graphs
from .levels import learn_levels, rests_on_population


def sweep(
    graphs: Graphs,
    score: Score,
    *,
    passes: int = UNTIL_SETTLED,
    discount: float = 1.0,
    rivals: Sequence[Graphs] = (),
) -> None:
    """Search for a better graph for each individual; then refit the environment and the levels.

    Each also searches from its group's graph, and from its own in the `rivals`. `discount`
    multiplies the edges' prices.
    """
    if graphs.study.columns.hidden and graphs.coefficients.any():
        for _ in range(2):
            infer_hidden(graphs)
            refit(graphs)
    study = graphs.study
    # Rows that cannot find the graph can still turn one edge, but not find a better order.
    enough_rows = study.rows.mean() >= TUNING.sliding_rows * study.variables
    sliding = enough_rows or not rests_on_population(graphs)
    starts = [(each.orders, each.parents) for each in (graphs, *rivals)]
    if graphs.levels and sliding and passes == UNTIL_SETTLED:
        starts.append(_groups_graphs(graphs))

    def improve(batch: slice) -> None:
        blocks, covariates = graphs.blocks(batch)
        cost, prices = score.cost(study, batch, blocks), score.prices(graphs, batch, discount)
        each_alone = np.arange(len(prices))[:, None]
        own_starts = [(orders[batch], parents[batch]) for orders, parents in starts]
        found = best_graphs(study, cost, each_alone, prices, own_starts, passes, sliding)
        graphs.orders[batch], graphs.parents[batch] = found.orders, found.parents
        _fit_strengths(graphs, batch, blocks, covariates)
        study.runtime.advance(len(prices))

    study.runtime.restart(study.count)
    study.over_batches(improve)
    renew_environment(graphs)
    if graphs.levels and discount == 1:
        graphs.levels = learn_levels(graphs, score)


def take_forms(graphs: Graphs, score: Score) -> None:
    """Let the edges take or leave their further forms, and add those that no line could show."""
    study, size = graphs.study, graphs.study.variables
    is_form = np.pad(study.columns.kinds == FORM, ((0, 0), (0, 1)))
    is_u = np.zeros(is_form.shape, dtype=bool)
    linked = graphs.same_row.any(axis=0)
    is_u[:, :size] = study.turns_back & ~linked & ~linked.T
    is_u = is_u[:, study.columns.sources]
    passes = UNTIL_SETTLED if is_u.any() else 0

    def improve(batch: slice) -> None:
        blocks, covariates = graphs.blocks(batch)
        fixed = np.where(graphs.parents[batch], REQUIRED, FORBIDDEN)
        has_edge = graphs.parents[batch][:, :, study.columns.sources]
        prices = np.where(is_u | is_form & has_edge, score.prices(graphs, batch), fixed)
        starts, each_alone = [(graphs.orders[batch], graphs.parents[batch])], np.arange(len(prices))
        cost = Cost.of(study, blocks)
        found = best_graphs(study, cost, each_alone[:, None], prices, starts, passes)
        graphs.orders[batch], graphs.parents[batch] = found.orders, found.parents
        _fit_strengths(graphs, batch, blocks, covariates)

    study.over_batches(improve)
    renew_environment(graphs)


def restate(graphs: Graphs) -> None:
    """After strengths were set by hand: work out what they leave."""
    residuals = graphs.residuals(np.s_[:])
    if graphs.environment is not None:
        graphs.environment.residuals[:] = residuals
        renew_environment(graphs)
    else:
        squares = np.einsum("ijt,ijt->ij", residuals, residuals) / graphs.study.used[:, None]
        graphs.unexplained[:] = np.maximum(squares + graphs.unseen(), 1e-10)


def refit(graphs: Graphs, afresh: bool = False) -> None:
    """Fit the strengths of the present parents. `afresh` forgets the environment first."""
    stimulus = graphs.environment.stimulus if graphs.environment else None
    if afresh:
        graphs.environment = None

    def fit(batch: slice) -> None:
        blocks, covariates = graphs.blocks(batch)
        graphs.parents[batch, :, -1] &= blocks.cross[:, :, -1] > 0
        graphs.parents[batch] &= graphs.parents[batch][:, :, graphs.study.columns.sources]
        _fit_strengths(graphs, batch, blocks, covariates)

    graphs.study.over_batches(fit)
    renew_environment(graphs)
    if afresh and graphs.study.aligned:
        graphs.attach_environment(stimulus)
        refit(graphs)


def renew_environment(graphs: Graphs) -> None:
    """After individuals have passed on new residuals."""
    if graphs.environment is not None:
        graphs.environment.unseen[:] = graphs.unseen()
        em_steps(graphs.environment, 3, 0.0, graphs.study.runtime)


def pass_on_residuals(graphs: Graphs, members: Members, covariates: Covariates | None) -> None:
    """Tell the environment of these individuals' new strengths."""
    if graphs.environment is not None and covariates is not None:
        graphs.environment.residuals[members] = graphs.residuals(members)
        slopes, unexplained = graphs.coefficients[members, :, -1], graphs.unexplained[members]
        graphs.environment.take_loadings(members, covariates, slopes, unexplained)


def _fit_strengths(
    graphs: Graphs, batch: slice, blocks: Blocks, covariates: Covariates | None
) -> None:
    count, size = graphs.orders[batch].shape
    fitted = fit_families(blocks, np.arange(count)[:, None], np.arange(size), graphs.parents[batch])
    graphs.coefficients[batch], graphs.gains[batch] = fitted.coefficients, fitted.gains
    graphs.unexplained[batch], graphs.further[batch] = fitted.unexplained, fitted.further
    pass_on_residuals(graphs, batch, covariates)


def _groups_graphs(graphs: Graphs) -> Start:
    """For each individual its group's graph, in the order of the member who is closest to it."""
    assert graphs.levels is not None
    groups, parents = graphs.levels.groups, np.zeros(graphs.parents.shape, dtype=bool)
    parents[:, :, :-1] = graphs.levels.usual[groups]
    distances = (graphs.edges != parents[:, :, :-1]).sum(axis=(1, 2))
    closest = {groups[i]: i for i in distances.argsort(kind="stable")[::-1]}
    return graphs.orders[[closest[group] for group in groups]], parents
