"""If all drives are skewed one way, a cause's extremes carry over to its effect, and not back.

It bears blur and noise, as in BOLD, and fails when the sign of the skew is not the one assumed.
"""

from __future__ import annotations

import numpy as np

from ...score.skew import SkewContrast
from ..case import Case
from ..testimony import Testimony


def testify(case: Case) -> Testimony:
    claims, study, skew = case.claims, case.study, case.score.skew
    losses = np.zeros((len(claims.who), case.reversals.starts.shape[1]))
    # In one table, variables with skewed scales pass too easily for skewed drives.
    if skew and skew.trusted and (study.count > 1 or study.skew):
        # The score has the contrasts of the population's first graph alone.
        contrast = SkewContrast.of(study, case.graphs.same_row.any(axis=0)).assuming(skew.sign)
        losses = contrast.favouring(*claims.at)
    heard = case.free & claims.total(losses).any(axis=1)
    sound = claims.of_population & (case.model_holds | bool(study.skew))
    return Testimony.of(claims, losses, heard, sound)
