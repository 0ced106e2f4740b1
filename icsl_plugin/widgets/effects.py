"""The view of the population's mean effects, which the explorer and the report share."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from ..drawing.cards import frame_table, note
from ..drawing.chart_svg import chart_svg
from ..drawing.effects_chart import LEVEL, effects_chart, leading_effects
from ..drawing.labels import arrow, short_names, signed
from ..drawing.markup import scrolling, tag
from ..results.fit import Fit
from .findings import Findings
from .pages import Page, edge_targets

_ROWS_LISTED = 60
_CAPTION = (
    "Each effect's mean over the individuals, also where it is too weak for anyone's own graph. "
    "The table is in the data's units. Its p is corrected for testing all pairs, and the 95% "
    "intervals are not. Spread is the standard deviation between individuals, and prevalence the "
    "estimated share who have the effect."
)


def effects_page(findings: Findings) -> Page:
    fit, effects = findings.fit, findings.effects
    if effects.empty:
        return Page("effects", note("The individuals share no edge, and no lags were fitted."))
    drawn, total = len(leading_effects(effects)), effects["mean"].count()
    is_listed = (effects.lag == 0) | (effects.p_value <= LEVEL) | effects["mean"].isna()
    is_listed &= effects.prevalence.notna()  # a column that never varies gives no number at all
    listed = effects[is_listed].sort_values("p_value", kind="stable")
    remarks = [
        _CAPTION,
        "A question mark stands for an undecided direction." * bool(listed.undecided.any()),
        "An edge that no one slope describes has only a prevalence."
        * bool(listed["mean"].isna().any()),
        f"The plot has the {drawn} clearest of {total:,} effects." * bool(drawn < total),
        f"The table leaves out lagged effects with p above {LEVEL}; the CSV has them."
        * (len(listed) < len(effects)),
    ]
    picture = chart_svg(effects_chart(fit, effects)) if drawn else None
    parts = (
        None if picture is None else scrolling(picture),
        _table(fit, listed) if len(listed) else None,
    )
    html = tag(
        "div", note(" ".join(filter(None, remarks))), tag("div", parts, cls="icsl-side-by-side")
    )
    return Page(
        "population effects", html, None if picture is None else lambda: picture, lambda: effects
    )


def _table(fit: Fit, effects: pd.DataFrame) -> Element:
    short = short_names(fit.names, 12)

    def line(row: Any) -> dict[str, Any]:
        has_mean = pd.notna(row.mean)
        shares = f"{row.prevalence_low:.0%} to {row.prevalence_high:.0%}"
        return {
            "edge": arrow(short[row.cause], short[row.effect], row.lag, row.undecided),
            "mean": f"{signed(row.mean)} ({signed(row.low)} to {signed(row.high)})" * has_mean,
            "p": row.p_value,
            "spread": row.spread,
            "prevalence": f"{row.prevalence:.0%} ({shares})",
        }

    lines = pd.DataFrame(map(line, effects.itertuples()))
    return frame_table(lines, _ROWS_LISTED, " in the CSV", targets=edge_targets(fit, effects))
