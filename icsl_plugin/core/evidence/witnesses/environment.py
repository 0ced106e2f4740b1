"""In the right direction, what the individuals share of cause and effect is independent.

It fails when the two shared series have a common cause.
"""

from __future__ import annotations

from ..case import Case
from ..reversals import GAUSSIAN
from ..testimony import Testimony


def testify(case: Case) -> Testimony:
    # Without an environment the two directions tie, unless the edge has a further form.
    heard = case.free & ~case.curved & ~case.changing
    heard &= case.graphs.environment is not None and not case.absorbed
    losses = case.reversals.losses_by_term(heard)[:, GAUSSIAN]
    return Testimony.of(case.claims, losses, heard, case.model_holds)
