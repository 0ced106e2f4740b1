"""Steps in a mean. Variables that step at about the same row correlate, with no edge between them.

A step in one variable is taken out of all, like a confound. That changes no strength, whether or
not the step passed on to the variable's effects.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from scipy.special import chdtri

from ..autocorrelation import autocorrelations
from ..tuning import TUNING
from ..types import Recording
from .adjustment import adjusters_for, polynomials

_LEVEL = 0.01  # the share of steady studies in which one is taken out, at the cost of a row's worth
_LOOKS = 50  # independent tests that would give as large a gain as the best of all rows
_LEAST_SHARE = 0.05  # of a variable's variance; smaller steps correlate too little for an edge
_NEAR = 0.7  # the share of the limit that the first of several steps must reach by itself
_MARKER = 0.05  # a column that moves in fewer of its rows marks phases


def find_steps(
    recordings: Sequence[Recording], tables: Sequence[np.ndarray], degrees: np.ndarray
) -> np.ndarray:
    """`Estimate.steps`, from the tables as cleaned without them."""
    levels, size = recordings[0].levels, tables[0].shape[1]
    numbers = np.ones(size, dtype=bool) if levels is None else levels == 0
    limit = chdtri(1, _LEVEL / (_LOOKS * len(tables) * size))
    adjusters, found = cache(lambda: adjusters_for(recordings)), []
    for i, (recording, table) in enumerate(zip(recordings, tables, strict=True)):
        rows = np.flatnonzero(~np.isnan(table).all(axis=1))
        if len(rows) < 3 * TUNING.shortest_regime:
            continue
        # A polynomial that was taken for drift has left only the step's corners.
        trends, series = _trends(len(rows), degrees[i] * (recording.runs is None)), table[rows].T
        series = series if recording.holes is None else _with_holes_bridged(series)
        series = series / (np.abs(series).max(axis=1, keepdims=True) + np.finfo(float).tiny)
        series -= series @ trends.T @ trends
        # Most series would not come near the limit even if their rows were independent.
        by_chance = np.einsum("jt,jt->j", series, series) / len(rows)
        hopeful = numbers & (_gains(series, trends).max(axis=1) > _NEAR * limit * by_chance)
        if not hopeful.any():
            continue
        # A column that seldom moves, such as "on treatment", is the cause of the steps beside it.
        moves = np.diff(recording.values[rows], axis=0) != 0
        is_marker = moves.mean(axis=0) < _MARKER
        marked = 1 + np.flatnonzero(moves[:, is_marker].any(axis=1))
        for place in _steps_in(
            series[hopeful & adjusters()[i].measured & ~is_marker], trends, limit
        ):
            if (np.abs(marked - place) >= TUNING.shortest_regime).all():
                found.append((i, rows[place]))
    return np.array(found, dtype=np.int64).reshape(-1, 2)


def with_steps(recordings: Sequence[Recording], steps: np.ndarray | None) -> list[Recording]:
    """Each step becomes a confound."""
    stepped = list(recordings)
    if steps is None:
        return stepped
    for i in np.unique(steps[:, 0]):
        own = stepped[i]
        after = np.arange(len(own.values))[:, None] >= steps[steps[:, 0] == i, 1]
        known = [] if own.confounds is None else [own.confounds]
        stepped[i] = replace(own, confounds=np.hstack([*known, after.astype(float)]))
    return stepped


def _with_holes_bridged(series: np.ndarray) -> np.ndarray:
    """By straight lines, which keep a step where it is and can only add memory."""
    bridged, rows = np.zeros(series.shape), np.arange(series.shape[1])
    for k, seen in enumerate(~np.isnan(series)):
        if seen.any():
            bridged[k] = np.interp(rows, rows[seen], series[k, seen])
    return bridged


@lru_cache(maxsize=8)
def _trends(rows: int, degree: int) -> np.ndarray:
    """(1 + degree, rows) orthonormal polynomials."""
    return np.linalg.qr(polynomials(np.arange(rows), degree))[0].T


def _gains(series: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(k, n) the squares that a step after each row explains, beside an orthonormal basis."""
    rows, margin = series.shape[1], TUNING.shortest_regime
    own = np.arange(1, rows + 1) - (basis.cumsum(axis=-1) ** 2).sum(axis=-2)
    gains = series.cumsum(axis=1) ** 2 / np.maximum(own, 1.0)
    gains[:, : margin - 1] = gains[:, -margin:] = 0.0
    return gains


def _steps_in(series: np.ndarray, trends: np.ndarray, limit: float) -> list[int]:
    """The first rows after the clear steps of these (k, n) series, which have no trends."""
    rows = series.shape[1]
    left, basis = series.copy(), np.tile(trends, (len(series), 1, 1))
    found: list[list[int]] = [[] for _ in series]
    places: np.ndarray = np.zeros((len(series), 0), dtype=int)
    free = np.ones(series.shape, dtype=bool)
    best = _cost_with_memory(series)
    # One step makes the rest of a series look slow, so each number of them is judged as a whole.
    for count in range(1, TUNING.most_changes + 1):
        place = 1 + (_gains(left, basis) * free).argmax(axis=1, keepdims=True)
        places = np.hstack([places, place])
        free &= np.abs(np.arange(1, rows + 1) - place) >= TUNING.shortest_regime
        step = (np.arange(rows) >= place).astype(float)
        step -= np.einsum("kq,kqn->kn", np.einsum("kqn,kn->kq", basis, step), basis)
        step /= np.linalg.norm(step, axis=1, keepdims=True) + 1e-9
        basis = np.concatenate([basis, step[:, None]], axis=1)
        left -= step * (step * left).sum(axis=1, keepdims=True)
        clear = _t_squared(series, left, trends, places) > limit
        cost = _cost_with_memory(left) + count * limit
        for k in np.flatnonzero(clear.any(axis=1) & (cost < best)):
            found[k], best[k] = places[k, clear[k]].tolist(), cost[k]
    return sorted({place for own in found for place in own})


def _memory(series: np.ndarray) -> np.ndarray:
    return autocorrelations(series, 1)[:, 0].clip(0, 0.999)


def _cost_with_memory(series: np.ndarray) -> np.ndarray:
    """(k,) -2 log likelihood as an autoregression, which is the rival account of a step."""
    return series.shape[1] * np.log((series**2).sum(axis=1) * (1 - _memory(series) ** 2) + 1e-300)


def _t_squared(
    series: np.ndarray, left: np.ndarray, trends: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """(k, steps) of each step given the others, given the bursts and memory in `left`."""
    rows, count = series.shape[1], places.shape[1]
    steps = (np.arange(rows) >= places[:, :, None]).astype(float)
    steps -= steps @ trends.T @ trends
    weights = np.linalg.solve(steps @ steps.swapaxes(1, 2) + 1e-9 * np.eye(count), steps)
    sizes, variances = weights @ series[:, :, None], weights**2 @ left[:, :, None] ** 2
    # Steps that were placed where they fit best take some of the memory with them, and a long
    # memory is the costly one to underrate.
    memory = _memory(left)[:, None]
    memory = np.minimum(
        memory + 4 * count * (1 + 3 * memory) / rows + memory**2 / np.sqrt(rows), 0.999
    )
    t_squared = (sizes**2 / (variances + 1e-300))[:, :, 0]
    return t_squared * (t_squared > _LEAST_SHARE * rows) * (1 - memory) / (1 + memory)
