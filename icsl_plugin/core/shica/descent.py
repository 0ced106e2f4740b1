"""Preconditioned L-BFGS in relative coordinates (Ablin, Cardoso and Gramfort, 2018).

scipy's L-BFGS takes neither a preconditioner nor steps of the form W <- (I + E) W,
and these losses need both.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

TOLERANCE = 1e-4
_MEMORY = 7
_HALVINGS = 12

P = TypeVar("P", bound="Point")


class Point(Protocol):
    """A value of the parameters, with the local shape of the loss."""

    loss: float

    @property
    def gradient(self) -> np.ndarray: ...

    def precondition(self, direction: np.ndarray) -> np.ndarray:
        """Multiply by a positive definite approximation of the inverse Hessian."""

    def moved(self: P, step: np.ndarray) -> P: ...


def minimise(start: P, max_iterations: int) -> tuple[P, float]:
    """Return the last point, and its largest gradient entry to compare with `TOLERANCE`."""
    for point in islice(descend(start), max_iterations + 1):
        reached = float(np.abs(point.gradient).max())
        if reached <= TOLERANCE:
            break
    return point, reached


def descend(point: P) -> Iterator[P]:
    """Yield the start, then points of ever lower loss until no step helps."""
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    while True:
        yield point
        found = _backtrack(point, _direction(point, history))
        if found is None and history:
            history.clear()
            found = _backtrack(point, _direction(point, history))
        if found is None:
            return
        step, lower = found
        change = lower.gradient - point.gradient
        curvature = float(np.vdot(step, change))
        if curvature > 0:
            history.append((step, change, curvature))
        point = lower


def _direction(point: Point, history: deque[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    direction = -point.gradient
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(np.vdot(step, direction) / curvature)
        direction -= shares[-1] * change
    direction = point.precondition(direction)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / curvature) * step
    return direction


def _backtrack(point: P, direction: np.ndarray) -> tuple[np.ndarray, P] | None:
    step = direction / max(1.0, np.abs(direction).max())
    for _ in range(_HALVINGS):
        trial = point.moved(step)
        if trial.loss < point.loss:
            return step, trial
        step = step / 2
    return None
