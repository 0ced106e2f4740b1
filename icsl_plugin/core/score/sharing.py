"""Kernels for the cost of one variable's mechanism in blocks that share it.

Each block follows the shared slopes, intercept and variance, or pays to have its own. The fit
alternates between those choices and the shared values, and needs only means and covariances.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import inlined, inner, kernel, merged

SLOPES, INTERCEPT, VARIANCE = 1, 2, 4  # the bits of what a block has of its own
_EXACT = 1e-9  # of a typical variance: less than this is left by rounding alone
_MOST_ROUNDS = 8  # a guard against cycling
_SETTLED = 0.05  # a smaller gain in -2 log likelihood decides nothing
# What a mean counts for where it has an intercept of its own. That is nothing, unless the means
# are all there is, as for a dose.
_TRACE = 1e-5

# One mechanism in one block. The first four fields are given, and the rest are fitted.
MECHANISM = np.dtype(
    [
        ("rows", float),  # effective ones; 0 if the variable is clamped
        ("untouched", bool),  # nobody acted on it, so it helps to set the shared values
        ("shift_price", float),  # for slopes, an intercept or a variance of its own
        ("slope_price", float),  # more for each slope after the first
        ("free_intercept", bool),  # an intervention sets what a parent does
        ("own_variance", float),  # what the block's own regression would leave of new rows
        ("offset", float),  # the mean of the residuals about the shared line
        ("spread", float),  # and their variance
        ("state", np.int64),  # what it has of its own
        ("variance", float),  # the one that holds in that state
    ],
    align=True,
)


class Sharing(NamedTuple):
    """m blocks on one scale, with space for fitting a mechanism. For none, m is 0."""

    means: np.ndarray  # (m, w)
    covariances: np.ndarray  # (m, w, w)
    activity: np.ndarray  # (m, w) bool: the column says nothing of what its variable does
    mechanisms: np.ndarray  # (p, m) MECHANISM
    weight: float  # of the differences between the blocks, against the evidence within them
    family: np.ndarray  # (w,) space for the parents and then the effect
    pooled: np.ndarray  # (w, w) for their covariances
    lines: np.ndarray  # (2, max(m, w)) and for a few vectors

    @classmethod
    def of(
        cls,
        means: np.ndarray,
        covariances: np.ndarray,
        activity: np.ndarray,
        mechanisms: np.ndarray,
        weight: float,
    ) -> Sharing:
        count, width = means.shape
        space = np.empty(width, np.int64), np.empty((width, width)), np.empty((2, max(count, width)))
        return cls(means, covariances, activity, mechanisms.copy(), weight, *space)


NOT_SHARED = Sharing.of(
    np.empty((0, 0)), np.empty((0, 0, 0)), np.empty((0, 0), bool), np.empty((0, 0), MECHANISM), 1.0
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
    sharing: Sharing, effects: np.ndarray, parents: np.ndarray, costs: np.ndarray
) -> None:
    """`shared_cost` for each line of `parents`. Each effect's last fit stays in `mechanisms`."""
    for line in range(len(effects)):
        costs[line] = shared_cost(sharing, effects[line], parents[line])


@merged
def _fit_own_lines(sharing: Sharing, blocks: np.ndarray, family: np.ndarray) -> float:
    """Prepare the blocks, and return their cost if they shared nothing and paid nothing."""
    size, gram, apart = len(family) - 1, sharing.pooled, 0.0
    for c in range(len(blocks)):
        block = blocks[c]
        block.free_intercept = False
        for a in range(size + 1):
            block.free_intercept |= a < size and sharing.activity[c, family[a]]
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
    total = anchored = 1e-300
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
    follows = block.untouched and not block.state & SLOPES
    within = follows * block.rows / block.variance
    return within, within * (_TRACE if block.state & INTERCEPT else 1.0)


@inlined
def _covariance(sharing: Sharing, c: int, family: np.ndarray, a: int, b: int) -> float:
    """A parent whose activity is set is a constant to its effects, whatever its level does."""
    effect, first, second = family[len(family) - 1], family[a], family[b]
    constant = sharing.activity[c, first] and first != effect
    constant |= sharing.activity[c, second] and second != effect
    return 0.0 if constant else sharing.covariances[c, first, second]


@merged
def _set_aside_other_slopes(sharing: Sharing, blocks: np.ndarray) -> bool:
    """If the shared line suits some block badly, leave out the half that it suits worst."""
    excess, needed = sharing.lines[0], False
    for c in range(len(blocks)):
        excess[c] = blocks[c].spread / blocks[c].own_variance - 1
        misfit = sharing.weight * blocks[c].rows * excess[c]
        needed |= blocks[c].untouched and misfit > blocks[c].shift_price
    if needed:
        limit = _typical(blocks, excess) + 1e-9
        for c in range(len(blocks)):
            if excess[c] > limit:
                blocks[c].state = SLOPES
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
        if blocks[c].untouched and not blocks[c].state & VARIANCE:
            squares += blocks[c].rows * _mean_square(blocks[c], blocks[c].state)
            rows += blocks[c].rows
    return squares / rows if rows else otherwise


@inlined
def _mean_square(block: np.record, state: int) -> float:
    if state & SLOPES:
        return block.own_variance
    return block.spread if state & INTERCEPT else block.spread + block.offset**2


@merged
def _choose_states(blocks: np.ndarray, size: int, shared: float, weight: float) -> float:
    """Give each block its cheapest state, given the `shared` variance; return their cost."""
    total, log_shared = 0.0, np.log(shared)
    for c in range(len(blocks)):
        block, best = blocks[c], np.inf
        shift = block.shift_price / weight
        # Slopes of its own bring an intercept of its own, or the origin would matter.
        intercept = 0.0 if block.free_intercept else shift
        slopes = intercept + shift + (size - 1) * block.slope_price / weight if size else np.inf
        for state, price in ((INTERCEPT, intercept), (0, 0.0), (SLOPES, slopes)):
            square = _mean_square(block, state)
            cost, variance = block.rows * (log_shared + square / shared) + price, shared
            # A bound on what a variance of its own could gain, which spares most logarithms.
            if block.rows * (square / shared + shared / square - 2) > shift:
                apart = block.rows * (np.log(square) + 1) + price + shift
                if apart < cost:
                    state, cost, variance = state | VARIANCE, apart, square
            if cost < best:
                best, block.state, block.variance = cost, state, variance
        total += best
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
            counts = block.untouched * (_TRACE if block.free_intercept else 1.0)
            distance += counts * block.rows * block.shift_price * abs(values[c] - values[other])
        if blocks[c].untouched and distance < least * (1 - 1e-9):
            best, least = values[c], distance
    return best
