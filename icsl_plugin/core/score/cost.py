"""The family cost: one variable's share of the score, given its parents, over some blocks of rows.

    cost = Σ over blocks  n log(residual variance) + crowding - 2 log(the residuals' shape factor)
                          + n log(the share of the residual that its last row does not foresee)

Blocks that share a mechanism add their misfit to it, and the prices of their shifts.

Crowding grows as the parents use up the rows, where a likelihood ratio overstates the evidence. The
shape factor is left out for coarse columns, and unless the residuals as a whole are clearly
non-Gaussian. The last term is left out unless the memory witness passes its check.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import inlined, merged
from ..model.blocks import Blocks
from ..model.study import Study
from .memory import memory_cost
from .regression import EXACT, Regression, further_contrasts, regress, write_residual
from .shape import DENSITIES, KNOTS, log_average, log_likelihood_ratios
from .sharing import NOT_SHARED, Sharing, shared_cost

_FIT, _SHAPE = range(2)  # the two parts that are remembered
_MEMORY = np.dtype([("key", np.uint64), ("cost", float)])
SLOTS_PER_CANDIDATE = 64


class Cost(NamedTuple):
    """What the kernels need to cost families. It has space to work in, so each thread needs one."""

    blocks: Blocks
    shapes: np.ndarray  # (blocks, DENSITIES) how common each density is; no lines for Gaussians
    remembering: bool  # whether the memory term counts
    coarse: np.ndarray  # (candidates,) bool: the non-Gaussian term ignores these
    sharing: Sharing
    fit: Regression
    memory: np.ndarray  # (2, slots) a search meets a family many times
    mask: np.ndarray  # (candidates,) space for a set of parents
    values: np.ndarray  # and for a residual, its histogram and its likelihoods

    @classmethod
    def of(
        cls,
        study: Study,
        blocks: Blocks,
        shapes: np.ndarray | None = None,
        *,
        remembering: bool = False,
        together: int = 1,
        sharing: Sharing = NOT_SHARED,
    ) -> Cost:
        """For families in up to `together` of the blocks at once."""
        candidates = study.width + 1
        return cls(
            blocks,
            np.empty((0, DENSITIES)) if shapes is None else shapes,
            remembering,
            study.coarse_candidates,
            sharing,
            Regression.for_blocks(together, candidates),
            np.zeros((2, SLOTS_PER_CANDIDATE * candidates), _MEMORY),
            np.empty(candidates, dtype=bool),
            np.empty(KNOTS + DENSITIES + blocks.lengths.max()),
        )


def crowding(rows: np.ndarray | float, k: np.ndarray | int) -> np.ndarray:
    """The further cost of a k-th parent: with few rows to spare, chance alone fits well."""
    spare = rows - 2.5 - k
    return (rows / np.maximum(spare, 1.0) - 1) * np.log(rows) + 50 * rows * (spare < 2)


compiled_crowding = inlined(crowding)


@merged
def gaussian_cost(cost: Cost, members: np.ndarray, effect: int, size: int) -> float:
    """Of the regression that `cost.fit` holds, with each block's own slopes."""
    total = 0.0
    for b in range(len(members)):
        rows = cost.blocks.rows[members[b]]
        if cost.blocks.variances[members[b], effect] > 1e-6:  # or it is skipped there
            total += rows * np.log(max(cost.fit.variance[b, effect], EXACT))
            for k in range(1, size + 1):
                total += compiled_crowding(rows, k)
    return total


@merged
def fit_cost(cost: Cost, members: np.ndarray, effect: int, parents: np.ndarray) -> float:
    """The cost without the non-Gaussian term. This overwrites `cost.fit`."""
    key = family_key(members, effect, parents)
    known = cost.memory[_FIT, key % np.uint64(cost.memory.shape[1])]
    if known.key != key:
        known.key = key
        if len(cost.sharing.means):
            known.cost = shared_cost(cost.sharing, effect, parents)
        else:
            size = regress(cost.blocks, members, cost.fit, effect, parents)
            known.cost = gaussian_cost(cost, members, effect, size)
            known.cost += further_contrasts(cost.blocks, members, cost.fit, effect, size)
    return known.cost


@merged
def shape_cost(cost: Cost, members: np.ndarray, effect: int, parents: np.ndarray) -> float:
    """The terms that need the residual itself. This overwrites `cost.fit`."""
    if not (len(cost.shapes) or cost.remembering) or cost.coarse[effect]:
        return 0.0
    key = family_key(members, effect, parents)
    known = cost.memory[_SHAPE, key % np.uint64(cost.memory.shape[1])]
    if known.key != key:
        blocks, counts = cost.blocks, cost.values[:KNOTS]
        ratios, space = cost.values[KNOTS : KNOTS + DENSITIES], cost.values[KNOTS + DENSITIES :]
        # Without the coarse parents, the term is the same whichever way their edges point.
        for c in range(len(parents)):
            cost.mask[c] = parents[c] and not cost.coarse[c]
        size = regress(blocks, members, cost.fit, effect, cost.mask)
        known.key, known.cost = key, 0.0
        for b in range(len(members)):
            block = members[b]
            residual, used = space[: blocks.lengths[block]], blocks.used[block]
            write_residual(blocks, block, cost.fit, b, effect, size, residual)
            if cost.remembering:
                known.cost += memory_cost(residual, blocks.rows[block])
            if len(cost.shapes):
                log_likelihood_ratios(residual, used, blocks.shape_worth[block], counts, ratios)
                known.cost -= 2 * log_average(ratios, cost.shapes[block])
    return known.cost


@inlined
def family_key(members: np.ndarray, effect: int, parents: np.ndarray) -> np.uint64:
    """A hash of the family. The sets of blocks that one `Cost` meets differ in their first."""
    key = _scrambled(np.uint64(members[0] * len(parents) + effect))
    for c in range(len(parents)):
        if parents[c]:
            key = _scrambled(key + np.uint64(c))
    return key


@inlined
def _scrambled(number: np.uint64) -> np.uint64:
    golden = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
    mixed = (number + np.uint64(1)) * golden
    mixed = (mixed ^ (mixed >> np.uint64(29))) * golden
    return mixed ^ (mixed >> np.uint64(32))
