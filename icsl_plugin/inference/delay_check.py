"""The check for effects that come later than the fitted lags can reach."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.delays import Series, delay_sizes
from ..core.lags import affordable_lags, are_smooth, imitated_share
from ..core.tuning import TUNING
from ..data.names import counted, listing
from ..results.fit import Fit
from ..results.leftovers import Leftovers
from ..results.prose import Prose, Setting, refit_with
from .findings import Check, Finding
from .residuals import breaks_of

_FURTHER = 2 * TUNING.most_lags  # rows beyond the fitted lags that are looked at
_MOST_CELLS = 30_000_000  # individuals times pairs times lags; a large study looks less far
_OWN_LAGS = 1  # taken out of both ends, or memory would blur a delay over many rows


def check_delays(fit: Fit, residuals: Sequence[np.ndarray], left: Leftovers) -> Check:
    name, breaks = "delay", breaks_of(fit)
    table = pd.DataFrame(columns=["cause", "effect", "lag", "share"])
    if not fit.estimate.in_time_order:
        return Finding(name, False, "Sorted rows cannot show a delay."), table
    if left.trend_degrees.any() or left.seasons:
        return Finding(name, False, "Drift or a cycle that was left in imitates any delay."), table
    values = list(map(Series.of, fit.tables, breaks))
    if are_smooth(values, ~fit.estimate.common_columns):
        return Finding(name, False, "Smooth or filtered series cannot show a delay."), table
    further = int(np.clip(_MOST_CELLS // fit.estimate.adjacency.size, 1, _FURTHER))
    reach = min(fit.options.lags + further, max(map(len, fit.tables)) // 4)
    if reach > fit.options.lags:
        table = _delays(fit, list(map(Series.of, residuals, breaks)), values, reach)
    if table.empty:
        return Finding(name, False, "No effect comes later than the lags can reach."), table
    named = (
        f"{each.cause} -> {each.effect} after {counted(each.lag, 'row')}"
        for each in table.itertuples()
    )
    message = Prose(
        "Some effects come later than ", Setting("lags", fit.options.lags), " can reach: "
    )
    longest = int(table["lag"].max())
    advice = refit_with(Setting("lags", longest))
    if affordable_lags(values, longest) < longest:
        advice += " That costs most of the rows, since each needs as many complete rows before it."
    return Finding(name, True, message + f"{listing(named, 4, str)}.", advice), table


def _delays(fit: Fit, residuals: list[Series], values: list[Series], reach: int) -> pd.DataFrame:
    """For each effect its strongest delay, since the cause's relatives all echo that one."""
    size = len(fit.names)
    allowed = fit.options.constraints.candidates(reach, fit.estimate.common_columns)[:, size:]
    allowed &= ~np.tile(np.eye(size, dtype=bool), reach)  # memory has a check of its own
    allowed[:, : size * fit.options.lags] = False
    ends = ([own.less_own_past(_OWN_LAGS) for own in each] for each in (residuals, values))
    shares = delay_sizes(next(ends), next(ends), allowed).mean(axis=0)
    effects = np.flatnonzero(shares.max(axis=1) > imitated_share(fit.population.recordings))
    columns = shares[effects].argmax(axis=1)
    table = pd.DataFrame(
        {
            "cause": fit.names[columns % size],
            "effect": fit.names[effects],
            "lag": 1 + columns // size,
            "share": shares[effects, columns].astype(float),
        }
    )
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
