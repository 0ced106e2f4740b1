"""For any pair of placed nodes, the gentlest curve that passes through no other node.

Graphviz routes only the edges it has laid out. Here each individual brings other edges to the
same positions, and an edge has to keep its curve when its neighbours come and go.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter

_CELL = 2  # pixels per cell of the obstacle maps
_CLEARANCE = 8
_BATCH = 120
_STEPS = np.linspace(0, 1, 80)
_FINE_STEPS = np.linspace(0, 1, 400)


def bezier_weights(t: np.ndarray) -> np.ndarray:
    """Multiply by four control points to get a cubic curve's points at `t`."""
    return np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=-1)


def _candidates() -> np.ndarray:
    """Rows of (cost, first sideways pull, second sideways pull, inset), cheapest first."""
    reach = np.array([10, 20, 32, 45, 60, 76, 95, 118, 145, 180, 225, 280])
    pulls = [0, *reach, *-reach]
    rows = [
        (abs(a) + abs(b) + 0.6 * abs(a - b) + extra, a, b, inset)
        for a, b, (inset, extra) in product(pulls, pulls, [(0.3, 0), (0.08, 30)])
    ]
    return np.array(sorted(rows))


_CANDIDATES = _candidates()
_WEIGHTS = bezier_weights(_STEPS)
_FINE_WEIGHTS = bezier_weights(_FINE_STEPS)
_THROUGH_POINTS = np.linalg.inv(bezier_weights(np.linspace(0, 1, 4)))


@dataclass(frozen=True, eq=False)
class Route:
    """A cubic curve, with distances measured along its part between the two nodes' borders."""

    controls: np.ndarray  # (4, 2)
    steps: np.ndarray  # the curve's parameter at...
    distances: np.ndarray  # ...these distances from the cause's border

    def trimmed(self, start: float = 0, end: float = 0) -> np.ndarray:
        """Control points of the visible part, less so many pixels at either end."""
        ends = np.interp([start, self.distances[-1] - end], self.distances, self.steps)
        return _THROUGH_POINTS @ bezier_weights(np.linspace(ends[0], ends[1], 4)) @ self.controls


class Router:
    """Finds routes, and remembers them."""

    def __init__(
        self, centres: np.ndarray, sizes: np.ndarray, extent: np.ndarray, common: np.ndarray
    ) -> None:
        self._centres, self._sizes = centres, sizes
        self._routes: dict[tuple[int, int, bool], Route] = {}
        shape = tuple((extent // _CELL).astype(int) + 1)
        self._owner = np.full(shape, -1)
        self._obstacle = np.full(shape, 3000.0)  # what remains of this is the picture's border
        self._obstacle[2:-2, 2:-2] = 0
        for clearance, cost in ((_CLEARANCE, 300), (3, 3000)):
            for node, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
                left, top = self._cells(centre - size / 2 - clearance)
                right, bottom = self._cells(centre + size / 2 + clearance)
                self._owner[left : right + 1, top : bottom + 1] = node
                self._obstacle[left : right + 1, top : bottom + 1] = cost
        # The common edges go first, short before long, and later ones keep off their tracks.
        self._traffic = np.zeros(shape)
        effects, causes = np.nonzero(common)
        lengths = np.linalg.norm(centres[effects] - centres[causes], axis=1)
        for k in np.argsort(lengths, kind="stable"):
            self._reserve(self.route(int(causes[k]), int(effects[k])))

    def route(self, cause: int, effect: int, two_way: bool = False) -> Route:
        """`two_way` bends the edge to its own side, clear of the edge in the other direction."""
        key = (cause, effect, two_way)
        if key not in self._routes:
            if cause == effect:
                controls = self._loop(cause)
            elif not two_way and (effect, cause, False) in self._routes:
                controls = self._routes[effect, cause, False].controls[::-1]  # the same track
            else:
                controls = self._best_curve(*key)
            points = _FINE_WEIGHTS @ controls
            visible = self._outside(points, cause) & self._outside(points, effect)
            hops = np.linalg.norm(np.diff(points[visible], axis=0), axis=1)
            self._routes[key] = Route(controls, _FINE_STEPS[visible], np.r_[0, np.cumsum(hops)])
        return self._routes[key]

    def _best_curve(self, cause: int, effect: int, two_way: bool) -> np.ndarray:
        start, end = self._port(cause, effect), self._port(effect, cause)
        along = end - start
        length = np.linalg.norm(along)
        sideways = np.array([-along[1], along[0]]) / length
        candidates = _CANDIDATES[(_CANDIDATES[:, 1:3] > 10).all(axis=1)] if two_way else _CANDIDATES
        best, lowest = np.empty((4, 2)), np.inf
        for first in range(0, len(candidates), _BATCH):
            bend, a, b, inset = candidates[first : first + _BATCH].T[:, :, None]
            if bend[0, 0] >= lowest:
                break
            inner = start + inset * along + a * sideways, end - inset * along + b * sideways
            controls = np.stack(np.broadcast_arrays(start, *inner, end), axis=1)
            cells = self._cells(_WEIGHTS @ controls)
            owner = self._owner[cells]
            obstacles = self._obstacle[cells] * ((owner != cause) & (owner != effect))
            costs = bend[:, 0] + obstacles.sum(axis=1) + length * self._traffic[cells].mean(axis=1)
            if costs.min() < lowest:
                best, lowest = controls[costs.argmin()], costs.min()
        return best

    def _port(self, node: int, other: int) -> np.ndarray:
        """Edges aim off centre, towards their other end, so that arrowheads spread out."""
        room = max(0, (self._sizes[node, 0] - self._sizes[node, 1]) / 2)
        lean = np.clip(0.12 * (self._centres[other, 0] - self._centres[node, 0]), -room, room)
        return self._centres[node] + [lean, 0]

    def _loop(self, node: int) -> np.ndarray:
        side = self._centres[node] + [self._sizes[node, 0] / 2, 0]
        return side + np.array([[-8, -4], [34, -34], [34, 34], [-8, 4]])

    def _outside(self, points: np.ndarray, node: int) -> np.ndarray:
        radius = corner_radius(self._sizes[node])
        beyond = np.abs(points - self._centres[node]) - (self._sizes[node] / 2 - radius)
        return np.linalg.norm(np.maximum(beyond, 0), axis=1) > radius + 1.5

    def _reserve(self, route: Route) -> None:
        """Crossing a track is cheap; running along it, or into its arrowhead, is not."""
        track = route.trimmed()
        head = route.trimmed(start=max(0, route.distances[-1] - 12))
        for controls, cost, width in ((track, 2.0, 5), (head, 6.0, 7)):
            x, y = self._cells(_FINE_WEIGHTS @ controls)
            left, top = max(0, x.min() - width), max(0, y.min() - width)
            window = self._traffic[left : x.max() + width, top : y.max() + width]
            marks = np.zeros_like(window)
            marks[x - left, y - top] = cost
            np.maximum(window, maximum_filter(marks, width), out=window)

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = (points / _CELL).astype(int)
        columns, rows = self._owner.shape
        return cells[..., 0].clip(0, columns - 1), cells[..., 1].clip(0, rows - 1)


def corner_radius(size: np.ndarray) -> float:
    return min(14.0, size[1] / 2)
