"""A scene in matplotlib, and what all our matplotlib pictures have in common."""

from __future__ import annotations

from functools import cache
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text

from ..results.graph import Graph
from . import palette
from .comparison import compare, reference_matrix
from .labels import shorten
from .layout import FONT_SIZE
from .routing import corner_radius
from .scene import Pen, Scene, compose, layout_for

# matplotlib's own font lacks Chinese, Japanese and Korean; each system has one of these.
_WIDE_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans JP", "IPAexGothic", "Hiragino Sans", "Arial Unicode MS"),
    *("Yu Gothic", "Meiryo", "Microsoft YaHei", "Malgun Gothic"),
)
_PIXELS_PER_INCH = 90


def plain_text() -> dict[str, Any]:
    """Text properties under which a name is drawn as written, whatever its script."""
    families = [*matplotlib.rcParams["font.family"], *_installed_wide_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _installed_wide_fonts() -> list[str]:
    installed = get_font_names()
    return [name for name in _WIDE_FONTS if name in installed]


def new_axes(width: float, height: float) -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def plot_graph(graph: Graph, ax: Axes | None, other: Any, own_layout: bool) -> Axes:
    reference = None if other is None else reference_matrix(other, graph.feature_names_in_)
    # A bare position says little, but a year speaks for itself.
    is_position = isinstance(graph.name, int) and graph.name < 1000
    title = f"Individual {graph.name}" if is_position else shorten(graph.name, 30)
    if reference is not None:
        scores = compare(graph, reference)
        title += f": F1 {scores.f1:.2f}, SHD {scores.shd}"
    scene = compose(graph, layout_for(graph, reference, own_layout), reference)
    return draw_scene(scene, title, ax)


def draw_scene(scene: Scene, title: str, ax: Axes | None) -> Axes:
    layout = scene.layout
    width, height = layout.extent
    ax = ax or new_axes(*_figure_size(scene))
    scaler = _Scaler()
    ax.add_artist(scaler)
    for arrow in scene.arrows:
        pen = arrow.pen
        shaft = PathPatch(Path(arrow.shaft), fill=False, label=f"_{arrow.description}")
        shaft.set(edgecolor=pen.colour, linestyle=_line_style(pen), gid=f"edge-{arrow.kind}")
        scaler.lines.append((ax.add_patch(shaft), pen.width))
        for corners in arrow.heads:
            head = Polygon(corners, color=pen.colour, fill=not pen.undecided, joinstyle="round")
            scaler.lines.append((ax.add_patch(head), 1.2))
    for (x, y), size, lines in zip(layout.centres, layout.sizes, layout.labels, strict=True):
        shape = f"round,pad=0,rounding_size={corner_radius(size)}"
        box = FancyBboxPatch((x - size[0] / 2, y - size[1] / 2), size[0], size[1], shape)
        box.set(facecolor=palette.NODE_FILL, edgecolor=palette.NODE_BORDER)
        scaler.lines.append((ax.add_patch(box), 1))
        label = ax.text(x, y + 1, "\n".join(lines), ha="center", va="center", **plain_text())
        label.set(color=palette.INK, in_layout=False)
        scaler.texts.append(label)
    # Narrow graphs get side room, so that the legend and title stay within the axes.
    spare = max(0, 0.9 * height - width) / 2
    ax.set(xlim=(-spare, width + spare), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    ax.set_title(title, fontsize="medium", **plain_text())
    _add_legend(ax, scene.legend)
    return ax


def scenes_png(scenes: dict[str, Scene]) -> bytes:
    """Titled scenes side by side, drawn without touching pyplot's figures."""
    width, height = _figure_size(next(iter(scenes.values())))
    shrink = min(1, 11 / (width * len(scenes)))
    size = shrink * width * len(scenes), shrink * height + 0.4
    figure = Figure(figsize=size, layout="constrained")
    for place, (title, scene) in enumerate(scenes.items(), start=1):
        draw_scene(scene, title, figure.add_subplot(1, len(scenes), place))
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=_PIXELS_PER_INCH)
    return picture.getvalue()


class _Scaler(Artist):
    """Sizes text and lines just before they are drawn, so that they fit axes of any size."""

    zorder = -1

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[Patch, float]] = []
        self.texts: list[Text] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        origin, unit = self.get_transform().transform([(0, 0), (1, 0)])
        points = (unit[0] - origin[0]) / renderer.points_to_pixels(1)
        for patch, width in self.lines:
            patch.set_linewidth(width * points)
        for text in self.texts:
            text.set_fontsize(max(1, 0.92 * FONT_SIZE * points))  # DejaVu Sans runs wide


def _figure_size(scene: Scene) -> tuple[float, float]:
    width, height = scene.layout.extent / _PIXELS_PER_INCH
    return max(width, 0.9 * height, 4), height + 0.7


def _line_style(pen: Pen) -> Any:
    return (0, tuple(np.divide(pen.dashes, pen.width))) if pen.dashes else "-"


def _add_legend(ax: Axes, pens: dict[str, Pen]) -> None:
    handles = [
        Line2D([], [], color=pen.colour, linewidth=0.8 * pen.width, linestyle=_line_style(pen))
        for pen in pens.values()
    ]
    # A legend wider than its axes would make a constrained layout shrink them to nothing.
    inches = ax.bbox.width / ax.figure.dpi
    is_wide, is_narrow = inches > 1.15 * len(pens), inches < 2.4
    ax.legend(
        handles,
        list(pens),
        loc="upper center",
        bbox_to_anchor=(0.5, 0.01),
        ncols=1 if is_narrow else len(pens) if is_wide else 2,
        frameon=False,
        fontsize="x-small" if is_narrow else "small",
        columnspacing=1.2,
        handletextpad=0.5,
    )
