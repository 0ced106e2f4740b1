"""Kernels for the cost of one variable's mechanism in blocks that share it.

Each block follows the shared slopes, intercept and variance, or pays to have its own. The fit
alternates between those choices and the shared values, and needs only means and covariances.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import inlined, inner, kernel, merged
from ..model.graphs import BLOCKED, LEVEL
from ..model.moments import Moments
from ..references import by_reference

SLOPES, INTERCEPT, VARIANCE = 1, 2, 4  # the bits of what a block has of its own
_EXACT = 1e-9  # of a typical variance: less than this is left by rounding alone
_MOST_ROUNDS = 8  # a guard against cycling
_SETTLED = 0.05  # a smaller gain in -2 log likelihood decides nothing
# What a mean counts for where it has an intercept of its own. That is nothing, unless the means
# are all there is, as for a dose.
_TRACE = 1e-5

# One mechanism in one block. The first six fields are given, and the rest are fitted.
MECHANISM = np.dtype(
    [
        ("rows", float),  # effective ones; 0 if the variable is clamped
        ("targeted", bool),  # an intervention acts on the variable itself
        ("price_if_expected", float),  # of each number that it has of its own
        ("price_of_intercept", float),  # of its own, if nobody aimed for that
        ("price_of_spread", float),  # likewise of slopes, or of a variance
        ("weight_of_mean", float),  # against the block's covariances
        ("expected", bool),  # it is targeted, or an intervention sets what a parent does
        ("yardstick", bool),  # it helps to set the shared values
        ("own_variance", float),  # what the block's own regression would leave of new rows
        ("offset", float),  # the mean of the residuals about the shared line
        ("spread", float),  # and their variance
        ("state", np.int64),  # what it has of its own
        ("variance", float),  # the one that holds in that state
        ("misfit", float),  # what that state costs, with its prices, beyond the block's own fit
    ],
    align=True,
)


class Sharing(NamedTuple):
    """m blocks on one scale, with space for fitting a mechanism. For none, m is 0."""

    means: np.ndarray  # (m, w)
    covariances: np.ndarray  # (m, w, w)
    acts_on: np.ndarray  # (m, w) what an intervention does to each column's variable
    mechanisms: np.ndarray  # (p, m) MECHANISM
    weight: float  # of the differences between the blocks, against the evidence within them
    family: np.ndarray  # (w,) space for the parents and then the effect
    pooled: np.ndarray  # (w, w) for their covariances
    lines: np.ndarray  # (2, max(m, w)) and for a few vectors

    @classmethod
    def of(
        cls, moments: Moments, acts_on: np.ndarray, mechanisms: np.ndarray, weight: float
    ) -> Sharing:
        count, width = moments.means.shape
        space = (
            np.empty(width, np.int64),
            np.empty((width, width)),
            np.empty((2, max(count, width))),
        )
        return cls(moments.means, moments.covariances, acts_on, mechanisms.copy(), weight, *space)


_NONE = np.empty((0, 0), dtype=bool)
NOT_SHARED = Sharing.of(
    Moments(np.empty((0, 0)), np.empty((0, 0, 0)), _NONE, _NONE),
    _NONE.astype(np.int8),
    np.empty((0, 0), MECHANISM),
    1.0,
)


@inner
def shared_cost(sharing: Sharing, effect: int, parents: np.ndarray) -> float:
    """The cost of `effect` given its `parents`, with the prices of its shifts."""
    size, blocks = 0, sharing.mechanisms[effect]
    for column in range(sharing.means.shape[1]):
        if parents[column]:
            sharing.family[size] = column
            size += 1
    family = sharing.family[: size + 1]
    family[size] = effect

    _expect_shifts(sharing, blocks, family[:size])
    apart = _fit_own_lines(sharing, blocks, family)
    cost = variance = np.inf
    for turn in range(_MOST_ROUNDS):
        _fit_shared_line(sharing, blocks, family)
        # The first choice goes by the typical block, which those that differ cannot move.
        if turn == 0 and _set_aside_other_slopes(sharing, blocks):
            continue
        if cost == np.inf:
            variance = _centre_on_typical(sharing, blocks)
        else:
            variance = _shared_variance(blocks, variance)
        last, cost = cost, _choose_states(blocks, size, max(variance, _EXACT), sharing.weight)
        if cost > last - _SETTLED:
            break
    return apart + sharing.weight * (cost - apart)


@kernel
def shared_costs(
    sharing: Sharing,
    effects: np.ndarray,
    parents: np.ndarray,
    costs: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """`shared_cost` for each line of `parents`, and its (lines, m) `fitted` mechanisms."""
    for line in range(len(effects)):
        costs[line] = shared_cost(by_reference(sharing), effects[line], parents[line])
        for c in range(fitted.shape[1]):
            fitted[line, c] = sharing.mechanisms[effects[line], c]


@merged
def _expect_shifts(sharing: Sharing, blocks: np.ndarray, parents: np.ndarray) -> None:
    any_untouched = False
    for c in range(len(blocks)):
        blocks[c].expected = blocks[c].targeted
        for parent in parents:
            blocks[c].expected |= sharing.acts_on[c, parent] != LEVEL
        any_untouched |= blocks[c].rows > 0 and not blocks[c].expected
    # If it was acted on everywhere, the usual condition is the yardstick.
    for c in range(len(blocks)):
        blocks[c].yardstick = blocks[c].rows > 0 and not (any_untouched and blocks[c].expected)


@merged
def _fit_own_lines(sharing: Sharing, blocks: np.ndarray, family: np.ndarray) -> float:
    """Prepare the blocks, and return their cost if they shared nothing and paid nothing."""
    size, gram, apart = len(family) - 1, sharing.pooled, 0.0
    for c in range(len(blocks)):
        block = blocks[c]
        for a in range(size + 1):
            for b in range(a, size + 1):
                gram[a, b] = sharing.covariances[c, family[a], family[b]]
        if block.rows - size >= 3:
            _eliminate(gram, size)
            gram[size, size] *= (block.rows + size) / (block.rows - size)
        block.own_variance = block.variance = max(gram[size, size], _EXACT)
        block.state = INTERCEPT
        apart += block.rows * (np.log(block.own_variance) + 1)
        sharing.lines[0, c] = block.own_variance
    # A block that happens to be quiet must not set the first line alone.
    typical = _typical(blocks, sharing.lines[0])
    for c in range(len(blocks)):
        blocks[c].variance = max(blocks[c].variance, typical)
    return apart


@merged
def _fit_shared_line(sharing: Sharing, blocks: np.ndarray, family: np.ndarray) -> None:
    """Weighted least squares over the blocks that follow it; sets every offset and spread."""
    size, pooled = len(family) - 1, sharing.pooled
    centre, contrast = sharing.lines[0], sharing.lines[1]  # minus the slopes, then 1
    total, anchored = 0.0, 1e-300
    for a in range(size + 1):
        centre[a] = contrast[a] = 0.0
        for b in range(a, size + 1):
            pooled[a, b] = 0.0
    for c in range(len(blocks)):
        within, between = _weights(blocks[c])
        total, anchored = total + within, anchored + between
        for a in range(size + 1):
            centre[a] += between * sharing.means[c, family[a]]
    for a in range(size + 1):
        centre[a] /= anchored
    if total == 0:  # every block has slopes of its own, so the means alone set the line
        total = anchored
    for c in range(len(blocks)):
        within, between = _weights(blocks[c])
        for a in range(size + 1):
            apart = between * (sharing.means[c, family[a]] - centre[a])
            for b in range(a, size + 1):
                product = apart * (sharing.means[c, family[b]] - centre[b])
                pooled[a, b] += (product + within * _covariance(sharing, c, family, a, b)) / total

    _eliminate(pooled, size)
    contrast[size] = 1.0
    for a in range(size - 1, -1, -1):
        if pooled[a, a] > _EXACT:
            for b in range(a + 1, size + 1):
                contrast[a] -= pooled[a, b] * contrast[b] / pooled[a, a]
    for c in range(len(blocks)):
        offset = spread = 0.0
        for a in range(size + 1):
            offset += contrast[a] * (sharing.means[c, family[a]] - centre[a])
            for b in range(size + 1):
                spread += contrast[a] * contrast[b] * _covariance(sharing, c, family, a, b)
        blocks[c].offset, blocks[c].spread = offset, max(spread, _EXACT)


@inlined
def _weights(block: np.record) -> tuple[float, float]:
    """What the block's covariances, and its means, count for in the shared line."""
    precision = block.yardstick * block.rows / block.variance
    between = _TRACE if block.state & INTERCEPT else block.weight_of_mean
    return 0.0 if block.state & SLOPES else precision, between * precision


@inlined
def _covariance(sharing: Sharing, c: int, family: np.ndarray, a: int, b: int) -> float:
    """A parent that is blocked is a constant to its effects, whatever its level does."""
    last, first, second = len(family) - 1, family[a], family[b]
    constant = a < last and sharing.acts_on[c, first] == BLOCKED
    constant |= b < last and sharing.acts_on[c, second] == BLOCKED
    return 0.0 if constant else sharing.covariances[c, first, second]


@merged
def _set_aside_other_slopes(sharing: Sharing, blocks: np.ndarray) -> bool:
    """If the shared line suits some block badly, leave out the half that it suits worst."""
    excess, needed = sharing.lines[0], False
    for c in range(len(blocks)):
        excess[c] = blocks[c].spread / blocks[c].own_variance - 1
        misfit = sharing.weight * blocks[c].rows * excess[c]
        needed |= blocks[c].yardstick and misfit > blocks[c].price_of_spread
    if needed:
        limit = _typical(blocks, excess) + 1e-9
        for c in range(len(blocks)):
            if excess[c] > limit:
                blocks[c].state |= SLOPES
    return needed


@merged
def _centre_on_typical(sharing: Sharing, blocks: np.ndarray) -> float:
    """Take the typical block's intercept as the shared one, and return the typical variance."""
    offsets, spreads = sharing.lines[0], sharing.lines[1]
    for c in range(len(blocks)):
        offsets[c], spreads[c] = blocks[c].offset, blocks[c].spread
    usual = _typical(blocks, offsets)
    for c in range(len(blocks)):
        blocks[c].offset -= usual
    return _typical(blocks, spreads)


@merged
def _shared_variance(blocks: np.ndarray, otherwise: float) -> float:
    squares = rows = 0.0
    for c in range(len(blocks)):
        if blocks[c].yardstick and not blocks[c].state & VARIANCE:
            squares += blocks[c].rows * _mean_square(blocks[c], blocks[c].state)
            rows += blocks[c].rows
    return squares / rows if rows else otherwise


@inlined
def _mean_square(block: np.record, state: int) -> float:
    """Slopes of its own turn the line about the block's mean, so the origin does not matter."""
    spread = block.own_variance if state & SLOPES else block.spread
    return spread if state & INTERCEPT else spread + block.weight_of_mean * block.offset**2


@merged
def _choose_states(blocks: np.ndarray, size: int, shared: float, weight: float) -> float:
    """Give each block its cheapest state, given the `shared` variance; return their cost."""
    total, log_shared = 0.0, np.log(shared)
    for c in range(len(blocks)):
        block, best = blocks[c], np.inf
        intercept = (
            block.price_if_expected if block.expected else block.price_of_intercept
        ) / weight
        shift = (block.price_if_expected if block.targeted else block.price_of_spread) / weight
        slopes = shift + (size - 1) * block.price_if_expected / weight if size else np.inf
        for state in range(SLOPES + INTERCEPT + 1):
            price = (slopes if state & SLOPES else 0.0) + (intercept if state & INTERCEPT else 0.0)
            spread, square = _mean_square(block, state | INTERCEPT), _mean_square(block, state)
            cost, variance = block.rows * (log_shared + square / shared) + price, shared
            # A bound on what a variance of its own could gain, which spares most logarithms.
            if block.rows * (spread / shared + shared / spread - 2) > shift:
                # The offset stays out of that variance, which would be a cheap way to move a mean.
                offset = (square - spread) / shared
                apart = block.rows * (np.log(spread) + 1 + offset) + price + shift
                if apart < cost:
                    state, cost, variance = state | VARIANCE, apart, spread
            if cost < best:
                best, block.state, block.variance = cost, state, variance
        total += best
        block.misfit = weight * (best - block.rows * (np.log(block.own_variance) + 1))
    return total


@inner
def _eliminate(gram: np.ndarray, size: int) -> None:
    """In the upper triangle, regress each of the first `size` + 1 columns on those before it."""
    for k in range(size):
        if gram[k, k] > _EXACT:
            for row in range(k + 1, size + 1):
                factor = gram[k, row] / gram[k, k]
                for column in range(row, size + 1):
                    gram[row, column] -= factor * gram[k, column]


@inner
def _typical(blocks: np.ndarray, values: np.ndarray) -> float:
    """The median of the blocks' values, each weighted by what it would pay to differ.

    On a tie it is the first block's, so that signs and units cannot tell.
    """
    best, least = 0.0, np.inf
    for c in range(len(blocks)):
        distance = 0.0
        for other in range(len(blocks)):
            block = blocks[other]
            counts = block.yardstick * block.rows * block.price_of_intercept
            distance += counts * abs(values[c] - values[other])
        if blocks[c].yardstick and distance < least * (1 - 1e-9):
            best, least = values[c], distance
    return best
