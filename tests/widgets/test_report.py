import pickle
import re
from html.parser import HTMLParser

import numpy as np

from icsl_plugin import ICSL, Knowledge
from icsl_plugin.results.prose import EDGES, Prose, Setting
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


def test_settings_are_spelled_as_options_and_names_are_left_alone():
    advice = "Drop lags=1 & edges(); " + Prose("try ", Setting("detrend", False)) + ", see "
    advice += Prose(EDGES)
    assert advice == "Drop lags=1 & edges(); try detrend=False, see edges()"
    for same in (advice, pickle.loads(pickle.dumps(advice))):
        assert in_flags(same) == "Drop lags=1 & edges(); try --no-detrend, see edges.csv"


def section(html, title):
    return re.search(f"<section><h2>{title}</h2>.*?</section>", html, re.DOTALL)[0]


def test_the_report_opens_with_the_findings_in_plain_words(model_of):
    adjacency, doubts = np.zeros((4, 4, 4)), np.zeros((4, 4, 4), np.int8)
    adjacency[:, 1, 0], adjacency[:3, 2, 1], adjacency[:, 3, 2] = 0.5, -0.5, 0.4
    doubts[:, 3, 2] = 1
    lagged = np.zeros((4, 1, 4, 4))
    lagged[:, 0, 0, 3] = lagged[:, 0, 1, 1] = 0.3
    html = render_report(model_of(adjacency, lagged, doubts=doubts))
    assert re.search("<h2>(.*?)</h2>", html)[1] == "What was found"
    opening = "".join(Page(section(html, "What was found")).text)
    for words in (
        "3 direct links",
        "For 2, the data tell which way the effect runs; for 1, they cannot",
        "Higher x0 appears to raise x1 (in 100%",
        "Higher x1 appears to lower x2 (in 75%",
        "x2 and x3 rise together, direction unknown",
        "Higher x3 appears to raise x0 1 row later",
        "from their own past: x1.",
    ):
        assert words in opening
    assert not re.search("environment|Gauss|residual|drive|disturbance", opening)
    terms = re.findall("<dt>(.*?)</dt>", section(html, "How to read this report"))
    assert {"Shared environment", "Residuals", "Gaussian"} <= set(terms)


def test_every_lagged_edge_is_among_the_individuals_and_the_population(model_of):
    lagged = np.zeros((3, 3, 4, 4))
    lagged[:, 0, 0, 0] = lagged[1, 0, 2, 3] = lagged[2, 2, 1, 3] = 0.4
    model = model_of(np.tile(0.5 * np.eye(4, k=-1), (3, 1, 1)), lagged)
    html = render_report(model)
    assert section(html, "Individuals").count('"icsl-edge ') == len(model.edges())
    assert section(html, "Population").count("in the data's units") == len(model.edges())
    assert "1 edge from 3 rows earlier" in html and "at lag 3" in section(html, "Population")


def test_no_p_value_stands_beside_an_environment_that_was_not_found(model_of):
    near = {"alignment_p_value": 0.014, "alignment_correlation": -0.001}
    summary = model_of(np.zeros((3, 3, 3)), **near).summary()
    assert "No shared environment found" in summary and "(correlation 0.00)" in summary
    assert "p =" not in summary


def test_the_report_says_where_the_individuals_are_that_it_does_not_draw(model_of):
    page = Page(render_report(model_of(np.tile(0.5 * np.eye(3, k=-1), (26, 1, 1)))))
    assert page.tags.count("figure") == 24 and "s25" in page.text
    assert any("first 24 of 26" in text and "edges.csv" in text for text in page.text)


def test_a_large_model_s_report_lays_no_graph_out(model_of, monkeypatch):
    monkeypatch.delattr("icsl_plugin.drawing.layout._arrange")
    model = model_of(np.tile(0.5 * np.eye(60, k=-1), (3, 1, 1)), rows=90)
    assert render_report(model).count("icsl-picture icsl-matrix") == 1 + 3
