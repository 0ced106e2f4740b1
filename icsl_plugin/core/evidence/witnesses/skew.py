"""If all drives are skewed one way, a cause's extremes carry over to its effect, and not back.

It bears blur and noise, as in BOLD, and fails when the sign of the skew is not the one assumed.
"""

from __future__ import annotations

import numpy as np

from ..case import Case
from ..testimony import Testimony


def testify(case: Case) -> Testimony:
    claims, skew = case.claims, case.score.skew
    losses = np.zeros((len(claims.who), case.reversals.starts.shape[1]))
    if skew and skew.trusted:
        losses += case.reversals.by_skew()
    heard = case.free & claims.total(losses).any(axis=1)
    return Testimony.of(claims, losses, heard, case.model_holds | bool(case.study.skew))
