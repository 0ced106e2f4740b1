import re
from html.parser import HTMLParser

import numpy as np
import pytest

from icsl_plugin import ICSL, Knowledge
from icsl_plugin.widgets.flags import in_flags
from icsl_plugin.widgets.report import render_report


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text.append(data)


def test_the_report_is_whole_offline_and_keeps_names_as_text(data):
    name = "</style><script>α"
    tables = {f"<img>{key}": table.rename(columns={"a": name}) for key, table in data.items()}
    model = ICSL(lags=1).fit(tables)
    html = render_report(model, model.bootstrap(n_sampling=3))
    page = Page(html)
    sections = {"Consensus", "Consensus at lag 1", "Population", "Shared environment", "Bootstrap"}
    assert sections | {"Diagnostics", name, "<img>s5"} <= set(page.text)
    assert page.tags.count("figure") == 6
    assert not {"script", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & page.attributes and not re.search(r"url\(|@import", html)


def test_the_report_says_where_it_came_from_and_marks_what_was_imposed(data):
    knowledge = Knowledge(required=[("e", "a")])
    model = ICSL(prior_knowledge=knowledge, sparsity=2.0, detrend=False).fit(data)
    html = render_report(model, source="6 files in <scans>")
    text = " ".join(Page(html).text)
    assert "6 files in <scans>" in text and "--sparsity 2 --no-detrend" in text
    assert "Required edges e → a" in text and "Effects add up" in text
    assert "changing a would change b" in text
    row = re.search(r"<tr><td>e<span[^>]*> → </span>a<.*?</tr>", html)[0]
    assert "required, not learned" in row and "100%" not in row


def test_the_report_states_and_marks_knowledge_across_lags(data):
    knowledge = Knowledge(
        forbidden=[("b", "c", "any")],
        required=[("e", "a", 1)],
        tiers=["e", "d"],
        tiers_at_all_lags=True,
    )
    html = render_report(ICSL(prior_knowledge=knowledge, lags=1).fit(data))
    text = " ".join(Page(html).text)
    assert "--forbid b c any --require e a 1 --tier e --tier d --tiers-at-all-lags" in text
    assert "b (any lag) → c" in text and "e (lag 1) → a" in text and "Tiers at all lags" in text
    assert "required, not learned" in html and "was imposed" in text


def test_the_report_s_advice_names_no_python(data):
    smoothed = {name: table.ewm(alpha=0.2).mean()[:18] for name, table in data.items()}
    html = render_report(ICSL(aligned=False).fit(smoothed))
    text = re.sub("</?code>", "", html.partition("<body")[2].partition(">")[2])
    text = " ".join(Page(text).text)
    assert "pass --time and" in text and "--aligned no" in text
    assert not re.findall(r"\w+\(\)|\w+=\S+", text)


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("Try lags=1.", "Try --lags 1."),
        ("Use feedback=True or detrend=False", "Use --feedback or --no-detrend"),
        ("Pass artefacts=\"keep\", skew='positive'", "Pass --artefacts keep, --skew positive"),
        ("pass time=... to fit().", "pass --time."),
        ("with table.T or, for files, transpose=True.", "with --transpose."),
        ("check with bootstrap()", "check with --bootstrap 100"),
        ("or lower sparsity.", "or lower --sparsity."),
        ("Give confounds= or interventions={a: [b]}", "Give --confounds or --interventions"),
        ("see model.edges(); p = 0.5", "see edges.csv; p = 0.5"),
    ],
)
def test_advice_is_spelled_as_options(python, command):
    assert in_flags(python) == command


def test_the_report_says_where_the_individuals_are_that_it_does_not_draw(model_of):
    page = Page(render_report(model_of(np.tile(0.5 * np.eye(3, k=-1), (26, 1, 1)))))
    assert page.tags.count("figure") == 24 and "s25" in page.text
    assert any("first 24 of 26" in text and "edges.csv" in text for text in page.text)


def test_a_large_model_s_report_lays_no_graph_out(model_of, monkeypatch):
    monkeypatch.delattr("icsl_plugin.drawing.layout._arrange")
    model = model_of(np.tile(0.5 * np.eye(60, k=-1), (3, 1, 1)), rows=90)
    assert render_report(model).count("icsl-picture icsl-matrix") == 1 + 3
