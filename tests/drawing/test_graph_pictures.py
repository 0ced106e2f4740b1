"""The SVG and matplotlib renderers, on graphs made by hand."""

import io
import warnings
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from matplotlib.figure import Figure

from icsl_plugin.core.types import DOUBTS, LEVELS
from icsl_plugin.drawing import layout, palette
from icsl_plugin.drawing.scene import compose, layout_for, neighbourhood
from icsl_plugin.errors import ICSLError

ODD_NAMES = ['<b>α & "x"</b>', "$a_$", "]]>\x07", "前頭前野"]


def test_width_colour_and_heads_show_strength_sign_and_doubt(make_graph):
    graph = make_graph("abc", {(0, 1): 0.9, (1, 2): -0.2, (0, 2): 0.5}, undecided=[(0, 2)])
    scene = compose(graph, layout_for(graph))
    strong, doubtful, weak = scene.arrows
    assert strong.pen.width > doubtful.pen.width > weak.pen.width
    assert (strong.pen.colour, weak.pen.colour) == (palette.POSITIVE, palette.NEGATIVE)
    assert [len(arrow.shapes) for arrow in scene.arrows] == [1, 2, 1]
    assert doubtful.pen.dashes and not strong.pen.dashes
    assert "direction undecided" in scene.legend


def test_the_arrowhead_is_at_the_effect(make_graph):
    graph = make_graph("abc", {(2, 0): 1})
    scene = compose(graph, layout_for(graph))
    tip = scene.arrows[0].shapes[0][0][0]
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


def test_every_doubt_and_level_has_a_look_of_its_own(make_graph):
    edges = {(0, k): 0.5 for k in range(1, 10)}
    doubts, levels = np.zeros((10, 10), int), np.full((10, 10), LEVELS.index("population"))
    doubts[1:7, 0], levels[7:9, 0] = range(1, len(DOUBTS)), [0, 1]
    graph = make_graph("abcdefghij", edges, list(edges)[:6], _doubts=doubts, _levels=levels)
    scene = compose(graph, layout_for(graph))
    arrows = {arrow.effect: arrow for arrow in scene.arrows}
    assert len({arrow.pen for arrow in scene.arrows}) == 9 and len(scene.legend) == 2 + 6 + 2
    hidden = arrows[DOUBTS.index("hidden cause")]
    assert [filled for _, filled in hidden.shapes] == [True, True]
    assert "hidden common cause" in hidden.description and "subgroup" in arrows[8].description
    ax = graph.plot(Figure().add_subplot())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(scene.legend)


def test_loops_and_two_way_links_are_drawn_edge_by_edge(make_graph):
    edges = {(0, 1): 0.5, (1, 0): -0.4, (1, 2): 0.5, (2, 3): 0.5, (3, 1): 0.5}
    graph = make_graph("abcd", edges)
    arrows = {(a.cause, a.effect): a for a in compose(graph, layout_for(graph)).arrows}
    assert arrows.keys() == edges.keys()
    there, back = (arrows[edge].shaft.mean(axis=0) for edge in [(0, 1), (1, 0)])
    assert np.linalg.norm(there - back) > 15


def test_a_neighbourhood_has_the_strongest_causes_and_effects(make_graph):
    edges = {(k, 40): k / 40 for k in range(1, 30)} | {(40, 50): 1, (1, 2): 1}
    scene = neighbourhood(make_graph([f"r{k}" for k in range(60)], edges), 40)
    assert scene.nodes == [*range(7, 30), 40, 50] and len(scene.arrows) == 24
    assert scene.title == "around r40, the 24 strongest of 30 neighbours"
    assert neighbourhood(make_graph("ab", {}), 1).nodes == [1]


def test_a_large_graph_is_a_matrix_unless_one_variable_is_asked_for(make_graph, monkeypatch):
    graph = make_graph([f"r{k}" for k in range(60)], {(0, 1): 1, (1, 2): 1, (5, 6): 1})
    ax = graph.plot(Figure().add_subplot(), around="r1")
    assert [text.get_text() for text in ax.texts] == ["r0", "r1", "r2"]
    with pytest.raises(ICSLError, match="around='z'"):
        graph.plot(ax, around="z")
    monkeypatch.delattr(layout, "_arrange")
    assert graph.plot(Figure().add_subplot()).images[0].get_array().count() == 3
    assert "icsl-matrix" in graph._repr_svg_()


@pytest.mark.parametrize("networks", [list("yxyx"), {"c": "y", "a": "y", "b": "x", "d": "x"}])
def test_the_matrix_is_ordered_by_network_with_effects_in_rows(make_graph, networks):
    graph = make_graph("abcd", {(1, 2): 0.5})
    ax = graph.plot_matrix(Figure().add_subplot(), networks=networks)
    assert [label.get_text() for label in ax.get_yticklabels()] == list("acbd")
    assert np.argwhere(ax.images[0].get_array().filled(0)).tolist() == [[1, 2]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("cause", "effect")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"networks": ["x"]}, "1 labels"),
        ({"networks": {"a": "x"}}, "none for 'b'"),
        ({"colour": "red"}, "'level'"),
    ],
)
def test_the_matrix_refuses_what_it_cannot_use(make_graph, options, words):
    with pytest.raises(ICSLError, match=words):
        make_graph("ab", {}).plot_matrix(Figure().add_subplot(), **options)
