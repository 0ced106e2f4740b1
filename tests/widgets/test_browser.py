"""The explorer in JupyterLab, used with a mouse and a keyboard, and the report in a browser."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from icsl_plugin import ICSL
from icsl_plugin.drawing.cards import card_html
from icsl_plugin.widgets.effects import effects_page
from icsl_plugin.widgets.findings import Findings
from icsl_plugin.widgets.pages import shifts_page
from icsl_plugin.widgets.recipe import Recipe
from icsl_plugin.widgets.report import render_report
from icsl_plugin.widgets.scores import scores_page

ODD_NAME = '<b>α & "x"</b>'
MIDDLE_OF_PATH = """path => {
    const middle = path.getPointAtLength(path.getTotalLength() / 2);
    const {x, y} = middle.matrixTransform(path.getScreenCTM());
    return [x, y];
}"""

SIZE_ON_SCREEN = """text => {
    const {a, b} = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}"""


def click_where_they_cross(page, column, row):
    row.locator("rect").scroll_into_view_if_needed()
    across, down = (strip.locator("rect").bounding_box() for strip in (column, row))
    page.mouse.click(across["x"] + across["width"] / 2, down["y"] + down["height"] / 2)


@pytest.mark.filterwarnings("ignore:The vote formed a cycle")
def test_a_user_explores_a_model(run_notebook, data, tmp_path):
    model = ICSL().fit({key: table.rename(columns={"a": ODD_NAME}) for key, table in data.items()})
    model.save(path := tmp_path / "model.icsl")
    cell = f"from icsl_plugin import explore, load\nexplore(load({str(path)!r}))"
    names, own_edges = list(model.feature_names_in_), model["s1"].edges()

    with run_notebook([cell]) as (page, hosts):
        app = page.locator(".icsl-app")
        edges, details = app.locator(".icsl-graph .icsl-edge"), app.locator(".icsl-details")
        node = app.locator('.icsl-node[data-node="0"]')

        def place_of_node():
            return [node.locator("rect").get_attribute(axis) for axis in "xy"]

        def open_view(name, picture):
            drawn = app.locator(f".icsl-{picture}")
            expect(drawn).to_have_count(0)
            app.get_by_role("button", name=name, exact=True).click()
            expect(drawn).to_be_visible()
            return drawn

        expect(node.locator("text")).to_have_text(ODD_NAME)
        expect(edges).to_have_count(len(model.consensus().edges()))
        place = place_of_node()

        handle = app.locator(".widget-slider", has_text="Vote threshold").locator(".noUi-handle")
        handle.press("ArrowLeft")
        looser = len(model.consensus(0.45).edges())
        assert looser > len(model.consensus().edges())
        expect(edges).to_have_count(looser)

        app.get_by_label("Show").select_option("s1")
        expect(app.locator(".icsl-caption h4")).to_have_text("s1")
        expect(edges).to_have_count(len(own_edges))
        assert place_of_node() == place

        # The last edge is drawn on top, so no other can take the click.
        key = edges.last.get_attribute("data-edge")
        cause, effect = (names[int(k)] for k in key.split(","))
        app.locator(".icsl-stage").scroll_into_view_if_needed()
        page.mouse.click(*edges.last.locator("path").first.evaluate(MIDDLE_OF_PATH))
        expect(details.locator("h3")).to_have_text(f"{cause} → {effect}")
        expect(details.locator(".icsl-intervals .icsl-row")).to_have_count(6)
        expect(details.locator(".icsl-scatter circle")).to_have_count(150)

        with page.expect_download() as download:
            app.get_by_role("button", name="CSV").click()
        assert download.value.suggested_filename == "s1.csv"
        assert pd.read_csv(download.value.path()).effect.tolist() == own_edges.effect.tolist()

        app.get_by_role("button", name="Forbid edge").click()
        expect(details).to_contain_text("In 0 of 6 individuals")
        expect(app.locator(".icsl-rules-row")).to_be_visible()
        expect(app.locator(f'.icsl-edge[data-edge="{key}"]')).to_have_count(0)
        app.get_by_role("button", name="Python").click()
        expect(app.locator("pre")).to_contain_text(f"forbidden=[({cause!r}, {effect!r})]")

        node.click()
        expect(details.locator("h4")).to_have_text(["Causes", "Effects"])

        open_view("Population", "heat-map")
        app.locator('.icsl-heat-map [data-individual="4"] text').click()
        expect(app.get_by_label("Show")).to_have_value("s4")
        open_view("Graph", "graph")
        expect(app.locator(".icsl-caption h4")).to_have_text("s4")

        open_view("Population", "heat-map")
        column = app.locator(".icsl-heat-map .icsl-column").last
        click_where_they_cross(page, column, app.locator('.icsl-heat-map [data-individual="2"]'))
        expect(app.locator(".icsl-caption h4")).to_have_text("s2")
        expect(details.locator("h3")).to_contain_text("→")

        # The forbidden edge is in nobody, so its cell is blank.
        app.get_by_label("Draw as").select_option("Matrix")
        expect(app.locator(".icsl-matrix")).to_be_visible()
        ends = dict(zip(("cause", "effect"), key.split(","), strict=True))
        strips = (app.locator(f'.icsl-matrix [data-{end}="{k}"]') for end, k in ends.items())
        click_where_they_cross(page, *strips)
        expect(details.locator("h3")).to_have_text(f"{cause} → {effect}")
        app.locator('.icsl-matrix [data-effect="1"] text').click()
        expect(app.locator(".icsl-caption")).to_contain_text("around b")

        app.get_by_label("Sparsity").fill("-1")
        app.get_by_role("button", name="Refit").click()
        expect(app.get_by_role("alert")).to_contain_text("sparsity must be a positive number")
        expect(app.locator("b")).to_have_count(0)

        page.set_viewport_size({"width": 700, "height": 900})
        for view, picture in (("Population", "heat-map"), ("Environment", "environment")):
            words = open_view(view, picture).locator("text").first
            assert words.evaluate(SIZE_ON_SCREEN) >= 10

    assert hosts == {"127.0.0.1"}


def test_on_a_phone_graphs_are_whole_and_a_cut_chart_says_so(blank_page, model_of):
    model = model_of(np.tile(0.3 * np.eye(12, k=-3) + 0.3 * np.eye(12, k=-5), (24, 1, 1)))
    blank_page.set_viewport_size({"width": 400, "height": 800})
    blank_page.set_content(render_report(model))
    boxes = blank_page.locator(".icsl-pan").evaluate_all(
        """boxes => boxes.map(box => [
            box.firstChild.classList.contains("icsl-graph"),
            box.scrollWidth > box.clientWidth + 2,
            parseFloat(getComputedStyle(box, "::before").paddingBottom) > 0,
        ])"""
    )
    assert {is_graph for is_graph, is_cut, _ in boxes if is_cut} == {False}
    assert all(is_cut == has_hint for _, is_cut, has_hint in boxes)
    sizes = blank_page.locator(".icsl-node text").evaluate_all(f"all => all.map({SIZE_ON_SCREEN})")
    assert min(sizes) >= 10
    assert len(re.findall(rb"/Type /Page\b", blank_page.pdf(format="A4"))) in range(3, 11)


def test_long_names_push_no_number_out_of_sight(blank_page, model_of):
    adjacency, shifts = np.tile(0.5 * np.eye(4, k=-1), (12, 1, 1)), np.zeros((12, 4, 3), bool)
    adjacency[3, 1, 0], shifts[3, 1, 0] = -2, True
    recipe = Recipe.of(model_of(adjacency, shifts=shifts))
    words = ["".join(np.random.default_rng(k).choice(list("abcdefgh_"), 60)) for k in range(16)]
    named = replace(recipe.fit.population, variables=words[:4], individuals=tuple(words[4:]))
    findings = Findings(replace(recipe, fit=replace(recipe.fit, population=named)))
    score = pd.Series(words[:2] * 6, words[4:], name="group")
    blank_page.set_viewport_size({"width": 400, "height": 800})
    for page in (shifts_page(findings), scores_page(findings, score), effects_page(findings)):
        blank_page.set_content(card_html("", page.html))
        numbers = blank_page.locator("td.icsl-number")
        assert (
            max(numbers.evaluate_all("all => all.map(n => n.getBoundingClientRect().right)")) < 400
        )


def test_the_report_can_be_read_in_a_narrow_window_and_prints_every_row(blank_page, model):
    draws = model.bootstrap(n_sampling=2)
    blank_page.set_content(render_report(model, draws))
    sizes = blank_page.locator("svg text").evaluate_all(f"texts => texts.map({SIZE_ON_SCREEN})")
    assert min(sizes) >= 10
    assert blank_page.evaluate("document.documentElement.scrollWidth") <= 700

    table = blank_page.locator("section:has(h2:text-is('Bootstrap')) .icsl-scroll")
    hidden = "box => box.scrollHeight - box.clientHeight"
    assert table.locator("tbody tr").count() == len(draws.edges()) and table.evaluate(hidden) > 0
    blank_page.emulate_media(media="print")
    assert table.evaluate(hidden) == 0
