"""For any pair of placed nodes, the gentlest curve that passes through no other node.

Each individual brings other edges to the same positions, and an edge has to keep its curve when
its neighbours come and go. So edges are routed one at a time, and not by the layout.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pygraphviz
from scipy.ndimage import maximum_filter

_CELL = 2  # pixels per cell of the obstacle maps
_CLEARANCE = 8
_COLLISION = 3000.0  # the cost of one point too near a node, in pixels of bend
_RESERVED_TRACKS = 150
_DETOUR_NODES = 60
_BATCH = 120


def _bezier_weights(t: np.ndarray) -> np.ndarray:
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
_WEIGHTS = _bezier_weights(np.linspace(0, 1, 80))
_FINE_WEIGHTS = _bezier_weights(np.linspace(0, 1, 400))


@dataclass(frozen=True, eq=False)
class Route:
    """A curve from the cause's border to the effect's, as closely spaced points."""

    points: np.ndarray

    @cached_property
    def distances(self) -> np.ndarray:
        return np.r_[0, np.cumsum(np.linalg.norm(np.diff(self.points, axis=0), axis=1))]

    def trimmed(self, start: float = 0, end: float = 0, spacing: float = 8) -> np.ndarray:
        """Evenly spaced points, leaving out so many pixels at either end."""
        stop = self.distances[-1] - end
        stations = np.linspace(start, stop, max(16, int((stop - start) / spacing)))
        return np.column_stack([np.interp(stations, self.distances, v) for v in self.points.T])


class Router:
    """Finds routes, and remembers them."""

    def __init__(
        self, centres: np.ndarray, sizes: np.ndarray, extent: np.ndarray, frequency: np.ndarray
    ) -> None:
        self._centres, self._sizes = centres, sizes
        self._routes: dict[tuple[int, int, bool], Route] = {}
        shape = tuple((extent // _CELL).astype(int) + 1)
        self._owner = np.full(shape, -1)
        self._obstacle = np.full(shape, _COLLISION)  # what remains of this is the picture's border
        self._obstacle[2:-2, 2:-2] = 0
        for clearance, cost in ((_CLEARANCE, 300), (3, _COLLISION)):
            for node, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
                left, top = self._cells(centre - size / 2 - clearance)
                right, bottom = self._cells(centre + size / 2 + clearance)
                self._owner[left : right + 1, top : bottom + 1] = node
                self._obstacle[left : right + 1, top : bottom + 1] = cost
        # Frequent edges go first, short before long, and later ones keep off their tracks.
        self._traffic = np.zeros(shape)
        effects, causes = np.nonzero(frequency)
        shares = frequency[effects, causes]
        lengths = np.linalg.norm(centres[effects] - centres[causes], axis=1)
        for k in np.lexsort([lengths, -np.minimum(shares, 0.501)])[:_RESERVED_TRACKS]:
            self._reserve(self.route(int(causes[k]), int(effects[k])), shares[k])

    def route(self, cause: int, effect: int, two_way: bool = False) -> Route:
        """`two_way` bends the edge to its own side, clear of the edge in the other direction."""
        key, opposite = (cause, effect, two_way), (effect, cause, False)
        if key not in self._routes:
            if not two_way and opposite in self._routes:
                points = self._routes[opposite].points[::-1]
            else:
                points = self._loop(cause) if cause == effect else self._find_way(*key)
                points = points[self._outside(points, cause) & self._outside(points, effect)]
            self._routes[key] = Route(points)
        return self._routes[key]

    def _find_way(self, cause: int, effect: int, two_way: bool) -> np.ndarray:
        points = _FINE_WEIGHTS @ self._best_curve(cause, effect, two_way)
        is_blocked = self._obstacles(self._cells(points), cause, effect).max() >= _COLLISION
        if is_blocked and len(self._centres) <= _DETOUR_NODES:
            return self._detour(cause, effect)
        return points

    def _detour(self, cause: int, effect: int) -> np.ndarray:
        """Graphviz's shortest way around the nodes: less graceful, and slower to find."""
        graph = pygraphviz.AGraph(splines="true", esep="+9", notranslate="true")
        graph.node_attr.update(label="", shape="box", fixedsize="true")
        graph.edge_attr.update(headclip="false", tailclip="false")
        for node, (centre, size) in enumerate(zip(self._centres, self._sizes / 72, strict=True)):
            graph.add_node(node, pos=f"{centre[0]},{centre[1]}", width=size[0], height=size[1])
        graph.add_edge(cause, effect)
        graph.layout("nop")
        controls = np.array([xy.split(",") for xy in graph.edges()[0].attr["pos"].split()], float)
        pieces = [_FINE_WEIGHTS @ controls[k : k + 4] for k in range(0, len(controls) - 1, 3)]
        return np.concatenate(pieces)

    def _obstacles(self, cells: tuple[np.ndarray, ...], cause: int, effect: int) -> np.ndarray:
        owner = self._owner[cells]
        return self._obstacle[cells] * ((owner != cause) & (owner != effect))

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
            obstacles = self._obstacles(cells, cause, effect)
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
        return side + _FINE_WEIGHTS @ [[-8, -4], [34, -34], [34, 34], [-8, 4]]

    def _outside(self, points: np.ndarray, node: int) -> np.ndarray:
        radius = corner_radius(self._sizes[node])
        beyond = np.abs(points - self._centres[node]) - (self._sizes[node] / 2 - radius)
        return np.linalg.norm(np.maximum(beyond, 0), axis=1) > radius + 1.5

    def _reserve(self, route: Route, share: float) -> None:
        """Crossing a track is cheap; running along it, or into its arrowhead, is not."""
        track = route.trimmed(spacing=_CELL)
        for points, cost, width in ((track, 2.5, 5), (track[-7:], 8.0, 7)):
            x, y = self._cells(points)
            left, top = max(0, x.min() - width), max(0, y.min() - width)
            window = self._traffic[left : x.max() + width, top : y.max() + width]
            marks = np.zeros_like(window)
            marks[x - left, y - top] = cost * share
            np.maximum(window, maximum_filter(marks, width), out=window)

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = (points / _CELL).astype(int)
        columns, rows = self._owner.shape
        return cells[..., 0].clip(0, columns - 1), cells[..., 1].clip(0, rows - 1)


def corner_radius(size: np.ndarray) -> float:
    return min(14.0, size[1] / 2)
