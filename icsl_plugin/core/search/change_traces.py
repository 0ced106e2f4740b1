"""Which strengths change within a recording, by the trace that this leaves in the residuals.

The running sum of residual times cause wanders about zero while the fitted strength is right, and
climbs or falls while it is wrong.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..compiled import inlined, kernel
from ..model.study import Study
from ..tuning import TUNING

_LOOKS = 25  # independent tests that would give as large a t² as the best of all the spans
CLIP = 2.0  # deviations: under heavy tails, a few wild rows would drown what the rest show
_LONG_SPAN = 35  # effective rows, from which chance is measured around a span's own slope
# Sums of residual * cause, of cause², of the squares of those two, and of their product.
_PRODUCTS, _SQUARES, _CHANCE, _FOURTHS, _MIXED = range(_SUMS := 5)


class Traces(NamedTuple):
    """Squared t statistics for a strength in one span of stretches against the other rows."""

    own: np.ndarray  # (m, p, plain columns) in each individual's best span
    alike: np.ndarray  # (p, plain columns) of everyone's mean difference, in one span
    each: np.ndarray  # likewise, the sum of everyone's own


def change_evidence(study: Study, residuals: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """(p, plain columns) how much each strength seems to change.

    An effect gets only zeros unless one of its strengths changes beyond chance. `residuals` is
    (m, p, n) and standardised, and `tested` masks the (m, p, plain columns) candidates.
    """
    traces = Traces(np.zeros(tested.shape), *np.zeros((2, *tested.shape[1:])))
    # Rows drawn with replacement differ twice as much by chance.
    inflations = (1 + study.resampled) / study.worth

    def scan(effects: np.ndarray) -> None:
        sums, spans = np.zeros((_SUMS, TUNING.stretches + 1)), np.zeros((2, TUNING.stretches**2))
        data = study.series, study.borders, residuals, inflations
        _scan(*data, tested, effects, traces, sums, spans)

    lots = min(len(study.batches), study.variables)
    study.runtime.map(scan, np.array_split(np.arange(study.variables), lots))
    holders, rows = tested.sum(axis=0), np.tensordot(study.rows, tested, axes=1)
    # Beyond this, the best span's t² has the tail of a χ² with two degrees of freedom.
    beyond = np.maximum(traces.own - 2 * np.log(_LOOKS), 0)
    level = TUNING.false_changes / max(np.count_nonzero(holders), 1)
    numbers, which = np.unique(np.maximum(holders, 1), return_inverse=True)
    which, least = which.reshape(holders.shape), TUNING.least_change
    # Everyone may change at one moment, alike or not; each at their own; or one individual alone.
    together = (traces.alike > chdtri(1, level / _LOOKS)) & (traces.alike > least * rows)
    together |= (traces.each > chdtri(numbers, level / _LOOKS / 2)[which]) & (
        traces.each - holders > least * rows
    )
    apart = (beyond.sum(axis=0) > chdtri(2 * numbers, level)[which]) & (
        beyond.sum(axis=0) > least * rows
    )
    alone = (beyond > chdtri(2, level / study.count)) & (beyond > least * study.rows[:, None, None])
    clear = together | apart | alone.any(axis=0)
    return (beyond.sum(axis=0) + traces.alike) * clear.any(axis=1, keepdims=True)


@kernel
def _scan(
    series: np.ndarray,
    borders: np.ndarray,
    residuals: np.ndarray,
    inflations: np.ndarray,
    tested: np.ndarray,
    effects: np.ndarray,
    traces: Traces,
    sums: np.ndarray,
    spans: np.ndarray,
) -> None:
    """Fill in the traces. `sums` and `spans` are space to work in."""
    for effect in effects:
        for cause in range(tested.shape[2]):
            holders = 0
            for span in range(spans.shape[1]):
                spans[0, span] = spans[1, span] = 0.0
            for i in range(len(tested)):
                if tested[i, effect, cause]:
                    values = series[cause, borders[i] : borders[i + 1]]
                    inflation = max(_sum_up(residuals[i, effect], values, sums), inflations[i])
                    traces.own[i, effect, cause] = _add_spans(sums, len(values), inflation, spans)
                    holders += 1
            for span in range(spans.shape[1] * (holders > 0)):
                alike = spans[0, span] ** 2 / holders
                traces.alike[effect, cause] = max(traces.alike[effect, cause], alike)
                traces.each[effect, cause] = max(traces.each[effect, cause], spans[1, span])


@inlined
def _sum_up(residual: np.ndarray, cause: np.ndarray, sums: np.ndarray) -> float:
    """Write the running sums at each stretch's end.

    Returns how much more neighbouring stretches differ than independent rows would.
    """
    stretches, jumps, last = sums.shape[1] - 1, 0.0, 0.0
    for k in range(stretches):
        rows = slice(k * len(cause) // stretches, (k + 1) * len(cause) // stretches)
        values, left = cause[rows], residual[rows]
        products = squares = chance = fourths = mixed = 0.0
        for t in range(len(values)):
            value = min(max(values[t], -CLIP), CLIP)
            product, square = min(max(left[t], -CLIP), CLIP) * value, value * value
            products += product
            squares += square
            chance += product * product
            fourths += square * square
            mixed += product * square
        for kind, total in enumerate((products, squares, chance, fourths, mixed)):
            sums[kind, k + 1] = sums[kind, k] + total
        jumps, last = jumps + (k > 0) * (products - last) ** 2, products
    return jumps / (2 * sums[_CHANCE, stretches] + 1e-12)


@inlined
def _add_spans(sums: np.ndarray, rows: int, inflation: float, spans: np.ndarray) -> float:
    """Add each span's t and t² to `spans`, and return the largest t²."""
    stretches, best = sums.shape[1] - 1, 0.0
    products, squares = sums[_PRODUCTS], sums[_SQUARES]
    for first in range(1, stretches):
        for end in range(first + 1, stretches + 1):
            share = (squares[end] - squares[first]) / squares[stretches]
            excess = products[end] - products[first] - share * products[stretches]
            # Each product is its own measure of chance, so a burst of variance is no change.
            is_long = (end - first) * rows >= _LONG_SPAN * stretches * inflation
            inside, outside = _chances(sums, first, end, is_long)
            variance = (1 - share) ** 2 * inside + share**2 * outside
            t = excess / np.sqrt(inflation * variance + 1e-9)
            spans[0, first * stretches + end - 1] += t
            spans[1, first * stretches + end - 1] += t * t
            best = max(best, t * t)
    return best


@inlined
def _chances(sums: np.ndarray, first: int, end: int, around_own_slope: bool) -> tuple[float, float]:
    """The summed squares of the products inside a span, and outside it."""
    inside = sums[_CHANCE, end] - sums[_CHANCE, first]
    outside = sums[_CHANCE, -1] - inside
    squares = sums[_SQUARES, end] - sums[_SQUARES, first]
    slope = around_own_slope * (sums[_PRODUCTS, end] - sums[_PRODUCTS, first]) / (squares + 1e-9)
    mixed = sums[_MIXED, end] - sums[_MIXED, first]
    fourths = sums[_FOURTHS, end] - sums[_FOURTHS, first]
    # One extreme row fits its own slope, so this may not fall below what the other rows suggest.
    usual = sums[_CHANCE, -1] * squares / sums[_SQUARES, -1]
    return max(inside - 2 * slope * mixed + slope**2 * fourths, min(inside, usual / 2)), outside
