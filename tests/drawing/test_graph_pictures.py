"""The SVG and matplotlib renderers, on graphs made by hand."""

import io
import warnings
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from matplotlib.figure import Figure

from icsl_plugin.drawing import palette
from icsl_plugin.drawing.scene import compose, layout_for

ODD_NAMES = ['<b>α & "x"</b>', "$a_$", "]]>\x07", "前頭前野"]


def test_width_colour_and_heads_show_strength_sign_and_doubt(make_graph):
    graph = make_graph("abc", {(0, 1): 0.9, (1, 2): -0.2, (0, 2): 0.5}, undecided=[(0, 2)])
    scene = compose(graph, layout_for(graph))
    strong, doubtful, weak = scene.arrows
    assert strong.pen.width > doubtful.pen.width > weak.pen.width
    assert (strong.pen.colour, weak.pen.colour) == (palette.POSITIVE, palette.NEGATIVE)
    assert [len(arrow.heads) for arrow in scene.arrows] == [1, 2, 1]
    assert doubtful.pen.dashes and not strong.pen.dashes
    assert "direction undecided" in scene.legend


def test_the_arrowhead_is_at_the_effect(make_graph):
    graph = make_graph("abc", {(2, 0): 1})
    scene = compose(graph, layout_for(graph))
    tip = scene.arrows[0].heads[0][0]
    assert np.linalg.norm(scene.layout.centres - tip, axis=1).argmin() == 0


def test_names_stay_text_in_svg(make_graph):
    picture = fromstring(make_graph(ODD_NAMES, {(0, 1): 1, (2, 3): -1})._repr_svg_())
    texts = {element.text for element in picture.findall(".//{*}text")}
    assert {ODD_NAMES[0], ODD_NAMES[1], ODD_NAMES[3]} <= texts
    assert not picture.findall(".//{*}b")


def test_names_stay_text_in_matplotlib(make_graph):
    ax = Figure().add_subplot()
    assert make_graph(ODD_NAMES[:2], {(0, 1): 1}).plot(ax) is ax
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ax.figure.savefig(io.BytesIO())  # as mathematics, "$a_$" would not parse
    assert [text.get_text() for text in ax.texts] == ODD_NAMES[:2]


@pytest.mark.parametrize("inches", [2, 9])
def test_labels_fit_their_nodes_in_axes_of_any_size(make_graph, inches):
    graph = make_graph(["MAXIMUM HUMIDITY", "b", "left frontal gyrus"], {(0, 1): 1, (1, 2): 1})
    ax = graph.plot(Figure(figsize=(inches, inches)).add_subplot())
    ax.figure.draw_without_rendering()
    for text, box in zip(ax.texts, ax.patches[-3:], strict=True):
        assert 0.1 < text.get_window_extent().width / box.get_window_extent().width < 1


def test_a_comparison_is_drawn_and_scored(make_graph):
    truth = make_graph("abcd", {(0, 1): 1, (1, 2): 1, (2, 3): 1})
    found = make_graph("abcd", {(0, 1): 1, (2, 1): 1, (0, 3): 1})
    ax = found.plot(Figure().add_subplot(), compare=truth)
    kinds = sorted(patch.get_gid() for patch in ax.patches if patch.get_gid())
    assert kinds == ["edge-extra", "edge-matching", "edge-missing", "edge-reversed"]
    assert ax.get_title() == "test: F1 0.33, SHD 3"
