"""Which strengths change within a recording, by the trace that this leaves in the residuals.

The running sum of residual times cause wanders about zero while the fitted strength is right, and
climbs or falls while it is wrong.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..compiled import kernel, merged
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

    # With the causes side by side, the kernels work on several at once.
    causes = np.empty((study.borders[-1], tested.shape[2]), np.float32)
    np.clip(study.series[: tested.shape[2]].T, -CLIP, CLIP, out=causes, casting="same_kind")

    def scan(effects: np.ndarray) -> None:
        sums = np.zeros((_SUMS, TUNING.stretches + 1, tested.shape[2]))
        spans = np.empty((2, TUNING.stretches * (TUNING.stretches - 1) // 2, tested.shape[2]))
        data = causes, study.borders, residuals, inflations
        _scan(*data, tested, effects, traces, sums, spans, np.empty(tested.shape[2]))

    lots = min(len(study.batches), study.variables)
    study.runtime.map(scan, np.array_split(np.arange(study.variables), lots))
    holders, rows = tested.sum(axis=0), np.tensordot(study.rows, tested, axes=1)
    traces.alike[:] /= np.maximum(holders, 1)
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
    causes: np.ndarray,
    borders: np.ndarray,
    residuals: np.ndarray,
    inflations: np.ndarray,
    tested: np.ndarray,
    effects: np.ndarray,
    traces: Traces,
    sums: np.ndarray,
    spans: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill in the traces, `alike` as a squared sum. The last three are space to work in."""
    for effect in effects:
        for span in range(spans.shape[1]):
            for c in range(len(weights)):
                spans[0, span, c] = spans[1, span, c] = 0.0
        for i in range(len(tested)):
            own = causes[borders[i] : borders[i + 1]]
            _sum_up(residuals[i, effect], own, sums)
            for c in range(len(weights)):
                weights[c] = tested[i, effect, c] / max(_inflation(sums, c), inflations[i])
            _add_spans(sums, len(own), weights, spans, traces.own[i, effect])
        alike, each = traces.alike[effect], traces.each[effect]
        for span in range(spans.shape[1]):
            for c in range(len(weights)):
                alike[c] = max(alike[c], spans[0, span, c] ** 2)
                each[c] = max(each[c], spans[1, span, c])


@merged
def _sum_up(residual: np.ndarray, causes: np.ndarray, sums: np.ndarray) -> None:
    """Write each cause's running sums at each stretch's end."""
    stretches = sums.shape[1] - 1
    for k in range(stretches):
        for kind in range(_SUMS):
            for c in range(sums.shape[2]):
                sums[kind, k + 1, c] = sums[kind, k, c]
        for t in range(k * len(causes) // stretches, (k + 1) * len(causes) // stretches):
            left, values = min(max(residual[t], -CLIP), CLIP), causes[t]
            for c in range(len(values)):
                value = np.float64(values[c])
                product, square = left * value, value * value
                sums[_PRODUCTS, k + 1, c] += product
                sums[_SQUARES, k + 1, c] += square
                sums[_CHANCE, k + 1, c] += product * product
                sums[_FOURTHS, k + 1, c] += square * square
                sums[_MIXED, k + 1, c] += product * square


@merged
def _inflation(sums: np.ndarray, cause: int) -> float:
    """How much more neighbouring stretches differ than independent rows would."""
    products, jumps = sums[_PRODUCTS, :, cause], 0.0
    for k in range(2, len(products)):
        jumps += (products[k] - 2 * products[k - 1] + products[k - 2]) ** 2
    return jumps / (2 * sums[_CHANCE, -1, cause] + 1e-12)


@merged
def _add_spans(
    sums: np.ndarray, rows: int, weights: np.ndarray, spans: np.ndarray, best: np.ndarray
) -> None:
    """Add each span's t and t² to `spans`, and keep the `best` t². `weights` are a row's worth."""
    last, span = sums.shape[1] - 1, 0
    for first in range(1, last):
        for end in range(first + 1, last + 1):
            for c in range(len(best)):
                products = sums[_PRODUCTS, end, c] - sums[_PRODUCTS, first, c]
                squares = sums[_SQUARES, end, c] - sums[_SQUARES, first, c]
                inside = sums[_CHANCE, end, c] - sums[_CHANCE, first, c]
                fourths = sums[_FOURTHS, end, c] - sums[_FOURTHS, first, c]
                mixed = sums[_MIXED, end, c] - sums[_MIXED, first, c]
                share, whole = squares / (sums[_SQUARES, last, c] + 1e-12), sums[_CHANCE, last, c]
                # Each product is its own measure of chance, so a burst of variance is no change.
                is_long = (end - first) * rows * weights[c] >= _LONG_SPAN * last
                slope = is_long * products / (squares + 1e-9)
                about_slope = inside - 2 * slope * mixed + slope * slope * fourths
                # One extreme row fits its own slope, so the other rows set a least value.
                chance = max(about_slope, min(inside, share * whole / 2))
                variance = (1 - share) * (1 - share) * chance + share * share * (whole - inside)
                excess = products - share * sums[_PRODUCTS, last, c]
                t = excess * np.sqrt(weights[c] / (variance + 1e-9))
                spans[0, span, c] += t
                spans[1, span, c] += t * t
                best[c] = max(best[c], t * t)
            span += 1
