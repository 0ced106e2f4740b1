"""Pieces shared by the text and HTML forms of the reports."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

import pandas as pd

_TABLE_ROWS = 60


def listed(labels: Iterable[object], at_most: int = 8) -> str:
    names = list(map(str, labels))
    more = f" and {len(names) - at_most} more" if len(names) > at_most else ""
    return ", ".join(names[:at_most]) + more


def html_report(title: str, body: str) -> str:
    # The classes keep MathJax from reading "$" in a name as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:64em">'
        f"<p><b>{escape(title)}</b></p>{body}</div>"
    )


def html_table(table: pd.DataFrame) -> str:
    return table.to_html(
        index=False, border=0, max_rows=_TABLE_ROWS, float_format="{:.3g}".format, justify="left"
    )
