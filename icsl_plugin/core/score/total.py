"""The score: the sum of every family's cost and every edge's price. It judges every move.

    score = Σ over variables  cost(variable | its parents and covariates, in its blocks)
          + Σ over edges      price(edge)
          - 2 n log |det(I - B)|, which is zero without loops

A block is a set of rows, such as a person or a condition, and n is its effective rows. A parent is
a column, or a group of columns that are taken or left together, such as a bend or a category's
levels. A covariate belongs to one variable and is no edge, as its part of the environment does.
Each loading of a hidden cause is priced as an edge, and its series is integrated out.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..model.blocks import Blocks
from ..model.graphs import Graphs
from ..model.hidden import slack_of_the_bound
from ..model.study import Members, Study
from .conditions import Conditions
from .cost import Cost, crowding
from .memory import memory_term
from .price import Prior, individual_prices
from .regression import fit_families
from .shape import learn_shapes, shape_ratios, shape_term
from .skew import SkewContrast


@dataclass(frozen=True, eq=False)
class Score:
    """-2 log likelihood plus prices. Calling it changes nothing.

    Its fields are learned between moves, never during one.
    """

    prior: Prior
    skew: SkewContrast | None = None
    shapes: np.ndarray | None = None  # (m, DENSITIES) of the private residuals; None if Gaussian
    shared_shapes: np.ndarray | None = None  # (p, DENSITIES) of the environment
    conditions: Conditions | None = None  # None unless the blocks share their mechanisms
    remembering: bool = False  # whether each drive's own memory counts
    overruled: np.ndarray | None = None  # (m, p, p) the edges that the witnesses turn round

    @classmethod
    def first(cls, study: Study) -> Score:
        return cls(Prior.guess(study))

    def __call__(self, graphs: Graphs) -> float:
        total = deviance(graphs) + self._non_gaussian(graphs) + self._prices_paid(graphs)
        if self.remembering:
            total += sum(graphs.study.over_batches(partial(_batch_memory, graphs)))
        return round(float(total), 4)  # so that rounding breaks no tie

    def assuming_no_noise(self) -> Score:
        """For first graphs: a surplus edge is pruned, while a missing one sets the order wrong."""
        return replace(self, prior=self.prior._replace(noisiness=0.0))

    def with_prior_of(self, graphs: Graphs) -> Score:
        return replace(self, prior=Prior.of(graphs))

    def with_shapes_of(self, graphs: Graphs) -> Score:
        # Rows drawn with replacement depart from a Gaussian twice as much by chance.
        known = 2.0 if graphs.study.resampled else 1.0, graphs.study.skew
        shapes = learn_shapes(_private_ratios(graphs), *known)
        shared = learn_shapes(_shared_ratios(graphs), *known) if graphs.environment else None
        return replace(self, shapes=shapes, shared_shapes=shared)

    def prices(self, graphs: Graphs, members: Members, discount: float = 1.0) -> np.ndarray:
        """(k, p, width + 1) what each candidate costs these individuals."""
        prices = individual_prices(graphs.study, members, self.prior, graphs.levels, graphs.cyclic)
        prices[:, :, :-1] *= discount
        return prices

    def cost(self, study: Study, members: Members, blocks: Blocks) -> Cost:
        """The family cost in each of these individuals' blocks."""
        shapes = None if self.shapes is None else self.shapes[members]
        return Cost.of(study, blocks, shapes, remembering=self.remembering)

    def _non_gaussian(self, graphs: Graphs) -> float:
        total = 0.0 if self.shapes is None else shape_term(_private_ratios(graphs), self.shapes)
        if self.shared_shapes is not None:
            total += shape_term(_shared_ratios(graphs), self.shared_shapes)
        return total

    def _prices_paid(self, graphs: Graphs) -> float:
        study, levels = graphs.study, graphs.levels
        paid = study.over_batches(
            lambda some: self.prices(graphs, some)[graphs.parents[some]].sum()
        )
        total = sum(paid) + _crowding_of(graphs)
        # A price is that of having an edge over lacking it, so lacking them all has one too.
        rates = levels.rates[levels.groups] if levels else [self.prior.rates] * study.count
        total -= 2 * (np.log1p(-np.asarray(rates)) @ study.possible_edges).sum()
        if levels:
            total += levels.charge
        if self.overruled is not None:
            # One unit a row outweighs what a direction gains from a model that is roughly true.
            total += study.rows @ (graphs.same_row & self.overruled).sum(axis=(1, 2))
        if self.skew and self.skew.sign:
            # Each holder of an edge pays its share, or a split vote would escape the term.
            total += (graphs.same_row.mean(axis=0) * self.skew.prices).sum()
        return total


def deviance(graphs: Graphs) -> float:
    """The Gaussian part of everyone's family costs, with the Jacobian of any loops."""
    study = graphs.study
    if graphs.environment is not None:
        total = study.worth.mean() * graphs.environment.deviances().sum()
    else:
        total = study.rows @ np.log(graphs.unexplained).sum(axis=1)
    total += study.rows @ graphs.further.sum(axis=1)
    if graphs.cyclic:
        jacobians = np.eye(study.variables) - graphs.coefficients[:, :, : study.variables]
        total -= 2 * study.rows @ np.linalg.slogdet(jacobians)[1]
    if study.columns.hidden:  # what it takes to describe the hidden causes
        total -= study.rows @ np.linalg.slogdet(study.hidden_covariances)[1]
        total -= slack_of_the_bound(graphs)
    return total


def _crowding_of(graphs: Graphs) -> float:
    sizes = graphs.regressors.sum(axis=2) + graphs.parents[:, :, -1]
    ranks = np.arange(1, sizes.max() + 1)
    families_with_a_kth = (sizes[:, :, None] >= ranks).sum(axis=1)
    return float((families_with_a_kth * crowding(graphs.study.rows[:, None], ranks)).sum())


def _private_ratios(graphs: Graphs) -> np.ndarray:
    """(m, p, DENSITIES) for what neither the parents nor the environment explain."""
    return np.concatenate(graphs.study.over_batches(partial(_batch_ratios, graphs)))


def _batch_ratios(graphs: Graphs, batch: slice) -> np.ndarray:
    study = graphs.study
    return shape_ratios(_fine_residuals(graphs, batch), study.used[batch], study.shape_worth[batch])


def _batch_memory(graphs: Graphs, batch: slice) -> float:
    return memory_term(_fine_residuals(graphs, batch), graphs.study.rows[batch])


def _fine_residuals(graphs: Graphs, batch: slice) -> np.ndarray:
    """(k, p, n) the private residuals, with no part for the coarse variables."""
    study, residuals = graphs.study, graphs.private_residuals(batch)
    # Without the coarse parents, the term is the same whichever way their edges point.
    who, effects = np.nonzero((graphs.parents[batch] & study.coarse_candidates).any(axis=2))
    if len(who):
        fine = graphs.parents[batch][who, effects] & ~study.coarse_candidates
        refitted = np.zeros((len(who), residuals.shape[2]))
        fit_families(graphs.blocks(batch)[0], who, effects, fine, refitted, private=True)
        residuals[who, effects] = refitted
    residuals[:, study.common | study.coarse] = 0.0
    return residuals


def _shared_ratios(graphs: Graphs) -> np.ndarray:
    """(p, stimuli, DENSITIES) for the environment's posterior mean."""
    assert graphs.environment is not None
    study = graphs.study
    means = graphs.environment.mean * ~study.coarse[:, None]
    rows = np.full(len(means), study.paired_present.any(axis=0).sum())
    return shape_ratios(means, rows, np.full(len(means), study.shape_worth.mean())).swapaxes(0, 1)
