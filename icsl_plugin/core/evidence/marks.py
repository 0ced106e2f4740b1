"""The marks on the edges. They read the graphs, and never edit them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..dags import reachability
from ..model.graphs import Graphs
from ..model.study import Study
from ..tuning import TUNING
from ..types import DOUBTS
from .accounts import Rivals
from .hearing import Hearing, SharedLinks


def mark(
    reported: Graphs,
    best: Graphs,
    hearing: Hearing,
    rivals: Sequence[Rivals] = (),
    shared: SharedLinks | None = None,
) -> np.ndarray:
    """(m, p, p) positions in `DOUBTS`, for the `reported` graphs.

    These are the `best` graphs, unless their loops were opened. The evidence is that on the best
    acyclic graphs.
    """
    study, edges, acyclic = best.study, best.same_row, hearing.case.graphs.same_row
    coarse = study.coarse | study.coarse[:, None]
    why = np.where(coarse, DOUBTS.index("coarse scale"), DOUBTS.index("direction")).astype(np.int8)
    doubts = np.tile(why, (study.count, 1, 1))
    doubts[hearing.claims.edges_of(hearing.ruling.decided)] = 0
    doubts[hearing.claims.edges_of(hearing.ruling.conflict)] = DOUBTS.index("conflict")
    doubts = np.where(_near_a_copy(study), why, doubts)
    in_loop = np.zeros(edges.shape, dtype=bool)
    if best.cyclic:
        in_loop, new = edges & reachability(edges).swapaxes(1, 2), edges & ~acyclic
        doubts[new] = DOUBTS.index("direction")
        # The move that closed a loop had to win decisively.
        doubts[in_loop & (new | in_loop.swapaxes(1, 2))] = 0
        if not reported.cyclic:
            doubts[reported.same_row & edges.swapaxes(1, 2)] = DOUBTS.index("loop")
    for (cause, effect, holders, _), _, _, hidden in rivals:
        if hidden.gain > TUNING.decisive:
            for i in holders[~in_loop[holders, effect, cause]]:
                doubts[i][_confounded(reported.same_row[i], cause, effect)] = DOUBTS.index(
                    "hidden cause"
                )
    if shared:
        settled = np.zeros(edges.shape, dtype=bool)
        settled[shared.hearing.claims.edges_of(shared.hearing.ruling.decided)] = True
        doubts[shared.edges] = DOUBTS.index("shared cause") * ~settled[shared.edges]
    return doubts * reported.same_row


def _confounded(edges: np.ndarray, cause: int, effect: int) -> np.ndarray:
    """(p, p) a pair with a hidden cause, and the edges that may be there only because of it.

    A parent of the cause undoes what the false edge implies. An effect of both ends may be a third
    one of the hidden cause.
    """
    ends, suspect = np.array([cause, effect]), np.zeros(edges.shape, dtype=bool)
    suspect[effect], suspect[effect, cause] = edges[cause], True
    suspect[np.ix_(edges[:, ends].all(axis=1), ends)] = True
    return suspect


def _near_a_copy(study: Study) -> np.ndarray:
    """(m, p, p) the edges at a column that another one all but repeats."""
    size = study.variables
    copied = (np.abs(study.grams[:, :size, :size]) > TUNING.near_copy).sum(axis=2) > 1
    return (copied[:, :, None] | copied[:, None]) & study.constraints.allowed.T
