import re
from html.parser import HTMLParser

from icsl_plugin import ICSL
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
