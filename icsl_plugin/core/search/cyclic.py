"""Sweeps over graphs that may have loops: the same family cost, plus the Jacobian.

The Jacobian, det(I - B), is linear in each variable's own slopes. So the best slopes of one
variable, given the others', come from a regression on its parents less what it causes of them
(Drton, Fox and Wang, Annals of Statistics 2019). That takes the usual kernels.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ..compiled import kernel, merged
from ..model.columns import FORM
from ..model.graphs import Graphs
from ..model.study import Members
from ..references import by_reference
from ..score.cost import Cost
from ..score.price import FORBIDDEN
from ..score.regression import regress, write_coefficients
from ..score.total import Score
from .appraisals import Problem, posed_for
from .best_graphs import with_required
from .parents import choose_parents
from .sweeps import pass_on_residuals, renew_environment

KEEP, PRUNE, FREE = range(3)  # the parents stay; change but close no new loop; change at will
_LARGEST_GAIN = 0.99  # from 1, a disturbance would never die away


class _System(NamedTuple):
    """k individuals' equations. The first three fields are as in `Graphs`."""

    parents: np.ndarray
    coefficients: np.ndarray
    gains: np.ndarray
    grams: np.ndarray  # (k, width, width) the columns' own correlations
    totals: np.ndarray  # (k, p, p) total effects: the inverse of I - B, which is kept so


def cyclic_sweep(
    graphs: Graphs,
    score: Score,
    freedom: int,
    discount: float = 1.0,
    members: np.ndarray | None = None,
    effects: Sequence[int] | None = None,
) -> None:
    """Refit these variables of these individuals (by default all), then the environment."""
    study, size = graphs.study, graphs.study.variables
    chosen = np.array(range(size) if effects is None else effects, dtype=np.int64)

    def improve(some: Members) -> None:
        blocks, covariates = graphs.blocks(some)
        prices = with_required(study, score.prices(graphs, some, discount))
        # No new forms: the Jacobian is that of straight lines.
        prices[:, :, :-1][(study.columns.kinds == FORM) & ~graphs.edges[some]] = FORBIDDEN
        if score.skew:
            prices[:, :, :size] += score.skew.prices / study.count
        parents, slopes, gains = graphs.parents[some], graphs.coefficients[some], graphs.gains[some]
        totals = np.linalg.inv(np.eye(size) - slopes[:, :, :size])
        rewritten = {name: getattr(blocks, name).copy() for name in ("grams", "variances", "cross")}
        cost = Cost.of(study, blocks._replace(**rewritten))
        problem = Problem.of(study, cost, np.arange(len(parents)), prices[0])
        system = _System(parents, slopes, gains, blocks.grams, totals)
        space = np.zeros((3, study.width)), parents[0, 0].copy()
        _refit_equations(problem, prices, system, chosen, freedom, *space)
        for own in slopes:
            make_stable(own[:, :size])
        # The slopes may have been weakened, so what they leave is worked out afresh.
        leaving = np.eye(size, study.width) - slopes[:, :, :-1]
        slopes[:, :, -1] = (leaving * blocks.cross[:, :, :-1]).sum(axis=2) * parents[:, :, -1]
        left = (leaving @ blocks.grams * leaving).sum(axis=2) - slopes[:, :, -1] ** 2
        graphs.parents[some], graphs.coefficients[some], graphs.gains[some] = parents, slopes, gains
        graphs.unexplained[some] = np.maximum(left, 1e-12)
        pass_on_residuals(graphs, some, covariates)

    step = study.batches[0].stop
    parts = study.batches if members is None else np.split(members, range(step, len(members), step))
    study.runtime.map(improve, parts)
    renew_environment(graphs)


def make_stable(slopes: np.ndarray) -> None:
    """Weaken the edges in loops, in place, as far as stability needs."""
    if np.abs(slopes).sum(axis=1).max() < _LARGEST_GAIN:
        return
    effects, causes = np.nonzero(slopes)
    # Built from its parts, since a conversion takes several times as long.
    rows = effects.searchsorted(np.arange(len(slopes) + 1))
    linked = csr_array((np.ones(len(causes)), causes.copy(), rows), slopes.shape)
    parts = connected_components(linked, connection="strong")[1]
    for part in np.flatnonzero(np.bincount(parts) > 1):
        loop = np.ix_(parts == part, parts == part)
        radius = np.abs(np.linalg.eigvals(slopes[loop])).max()
        slopes[loop] *= min(_LARGEST_GAIN / (radius + 1e-12), 1.0)


def stable_divisor(returned: np.ndarray | float) -> np.ndarray:
    """What divides the slopes of the freed regression, to give those of the equation.

    That is 1 + `returned`, the sum of slope × caused. Near -1 the likelihood runs off to a loop of
    unbounded gain, and later equations then lose all precision. So the gain is held below 1.
    """
    return np.maximum(1 + returned, np.abs(returned) / _LARGEST_GAIN)


_stable_divisor = merged(stable_divisor)


@kernel
def _refit_equations(
    template: Problem,
    prices: np.ndarray,
    system: _System,
    effects: np.ndarray,
    freedom: int,
    space: np.ndarray,
    promising: np.ndarray,
) -> None:
    template = by_reference(template)
    cost, size = template.cost, system.totals.shape[1]
    caused, place, change = space[0], space[1, :size], space[2, :size]
    for k in range(len(prices)):
        members, totals = template.members[k : k + 1], system.totals[k]
        problem = by_reference(posed_for(template, members, prices[k]))
        for effect in effects:
            parents, slopes = system.parents[k, effect], system.coefficients[k, effect]
            for j in range(size):
                caused[j] = totals[j, effect] / totals[effect, effect] * (j != effect)
                closes_a_loop = abs(caused[j]) > 1e-9 and not parents[j]
                place[j] = 2.0 * (closes_a_loop and freedom != FREE) + (j == effect)
                change[j] = -slopes[j]
            _free_the_columns(cost, k, system.grams[k], effect, caused)
            if freedom != KEEP:
                choose_parents(problem, effect, place, parents, promising)
            count = regress(cost.blocks, members, cost.fit, effect, parents)
            write_coefficients(cost.fit, effect, count, slopes, system.gains[k, effect])
            returned = 0.0
            for j in range(size):
                returned += caused[j] * slopes[j]
            for c in range(len(slopes)):
                slopes[c] /= _stable_divisor(returned)
            for j in range(size):
                change[j] += slopes[j]
            _update_totals(totals, effect, change, place)


@merged
def _free_the_columns(
    cost: Cost, k: int, gram: np.ndarray, effect: int, caused: np.ndarray
) -> None:
    """Rewrite block k's correlations as those of each column less what the effect causes of it."""
    blocks, grams = cost.blocks, cost.blocks.grams
    for a in range(len(gram)):
        with_effect = gram[effect, a] - caused[a] * gram[effect, effect]
        for b in range(len(gram)):
            grams[k, a, b] = gram[a, b] - caused[a] * gram[effect, b] - with_effect * caused[b]
        blocks.variances[k, a] = grams[k, a, a]
        blocks.cross[k, effect, a] -= caused[a] * blocks.cross[k, effect, effect]


@merged
def _update_totals(totals: np.ndarray, effect: int, change: np.ndarray, space: np.ndarray) -> None:
    """Sherman and Morrison's update, for a `change` in the effect's slopes."""
    size = len(totals)
    for b in range(size):
        space[b] = 0.0
    for j in range(size):
        for b in range(size * (change[j] != 0)):
            space[b] += change[j] * totals[j, b]
    for a in range(size):
        factor = totals[a, effect] / (1 - space[effect])
        for b in range(size):
            totals[a, b] += factor * space[b]
