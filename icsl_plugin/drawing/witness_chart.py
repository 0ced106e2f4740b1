"""What speaks for an edge's direction, and what against."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..core.tuning import TUNING
from . import palette
from .chart import Axis, Chart, Lines, Slot

_WIDTH, _ROW, _BAR = 160, 17, 10
_REACH = 8  # longer bars are cut, so that all charts have one scale
_COLOURS = {
    "decides": palette.MATCHING,
    "for": palette.MATCHING,
    "unclear": palette.NODE_BORDER,
    "against": palette.NEGATIVE,
}


def witness_chart(testimony: pd.DataFrame) -> Chart:
    """A bar for each row, from its ``witness``, ``evidence``, ``verdict`` and ``meaning``."""
    rows = list(testimony.itertuples())
    slots = [Slot(row.witness, f"{row.meaning}: {row.evidence:+.1f}") for row in rows]
    guides = [np.array([[0, -0.5], [0, len(rows) - 0.5]])]
    bars = [
        Lines([np.array([[0, k], [end, k]])], _COLOURS[row.verdict], _BAR)
        for k, (row, end) in enumerate(
            zip(rows, testimony.evidence.clip(-_REACH, _REACH), strict=True)
        )
    ]
    ticks: dict[float, str] = {bar: f"{bar:+g}" for bar in (-TUNING.speaking, TUNING.speaking)}
    verdicts = [(row.verdict, k, 1) for k, row in enumerate(rows)]
    return Chart(
        "witnesses",
        "Evidence for and against this direction",
        Axis(-_REACH, _REACH, _WIDTH, "← against\u2003\u2003this way →", ticks),
        Axis.of(slots, _ROW, groups=verdicts),
        [*bars, Lines(guides, palette.MUTED, 1)],
    )
