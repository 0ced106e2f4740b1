"""The population's mean effects as a forest plot."""

from __future__ import annotations

import numpy as np
import pandas as pd

from . import palette
from .chart import Axis, Chart, Dots, Lines, Mark, Slot
from .labels import arrow, short_names, signed
from .sources import Fitted

LEVEL = 0.05
_MOST_ROWS = 30
_WIDTH, _ROW = 200, 17


def leading_effects(effects: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``population_effects()`` that are drawn: the clearest, by lag."""
    clearness = effects["mean"].abs() / (effects.high - effects.low)
    leading = clearness.dropna().sort_values(ascending=False, kind="stable").index[:_MOST_ROWS]
    return effects.loc[leading].sort_values("lag", kind="stable")


def effects_chart(fit: Fitted, effects: pd.DataFrame) -> Chart:
    """In a typical individual's standard deviations, so that all effects share one axis."""
    shown, total = leading_effects(effects), effects["mean"].count()
    typical = pd.DataFrame(fit.spreads, columns=fit.names).replace(0, np.nan).median()
    units = typical[shown.cause].to_numpy() / typical[shown.effect].to_numpy()
    mean, low, high, spread = shown[["mean", "low", "high", "spread"]].to_numpy().T * units
    rows, is_clear = np.arange(len(shown)), shown.p_value.to_numpy() <= LEVEL

    def spans(starts: np.ndarray, ends: np.ndarray, chosen: np.ndarray | slice) -> list[np.ndarray]:
        return list(np.column_stack([starts, rows, ends, rows])[chosen].reshape(-1, 2, 2))

    marks: list[Mark] = [
        Lines(spans(mean - spread, mean + spread, slice(None)), palette.MUTED, 9, opacity=0.2),
        Lines([np.array([[0, -0.5], [0, len(rows) - 0.5]])], palette.MUTED, 1),
    ]
    for chosen, colour, label in (
        (is_clear & (mean > 0), palette.POSITIVE, "positive"),
        (is_clear & (mean <= 0), palette.NEGATIVE, "negative"),
        (~is_clear, palette.MUTED, f"p > {LEVEL}"),
    ):
        hollow = colour == palette.MUTED
        marks.append(Lines(spans(low, high, chosen), colour))
        marks.append(Dots(mean[chosen], rows[chosen], colour, hollow=hollow, label=label))
    lags, firsts, sizes = np.unique(shown.lag, return_index=True, return_counts=True)
    names = [f"lag {lag}" if lag else "same row" for lag in lags]
    groups = list(zip(names, firsts.tolist(), sizes.tolist(), strict=True)) * bool(lags.any())
    return Chart(
        "effects",
        "Mean effects" + f": the {len(shown)} clearest of {total:,}" * bool(total > len(shown)),
        Axis.around(np.r_[0, low, high, mean - spread, mean + spread], _WIDTH, "standardised mean"),
        Axis.of(_slots(fit, shown), _ROW, groups=groups),
        marks,
        "line: 95% interval; band: spread between individuals",
    )


def _slots(fit: Fitted, effects: pd.DataFrame) -> list[Slot]:
    short, place = short_names(fit.names, 9), {name: k for k, name in enumerate(fit.names)}
    return [
        Slot(
            arrow(short[row.cause], short[row.effect], undecided=row.undecided),
            f"{arrow(row.cause, row.effect, row.lag, row.undecided)}: {signed(row.mean)} "
            f"({signed(row.low)} to {signed(row.high)}) in the data's units, p = {row.p_value:.2g}",
            {"edge": f"{place[row.cause]},{place[row.effect]}", "lag": row.lag},
        )
        for row in effects.itertuples()
    ]
