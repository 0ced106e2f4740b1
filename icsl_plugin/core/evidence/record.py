"""What the witnesses said, in the form that a fitted model keeps."""

from __future__ import annotations

import numpy as np

from ..model.graphs import Graphs
from ..tuning import TUNING
from ..types import VERDICTS, WITNESSES, Record
from .hearing import Hearing, SharedLinks


def record_of(
    reported: Graphs, doubts: np.ndarray, hearing: Hearing, shared: SharedLinks | None = None
) -> Record:
    """For the `reported` edges that were heard, with these (m, p, p) doubts."""
    if shared is None:
        return _of_one(hearing, reported.same_row, doubts)
    first = _of_one(hearing, reported.same_row & ~shared.edges, doubts)
    second = _of_one(shared.hearing, shared.edges, doubts)
    second.edges[:, -1] += len(first.evidence)
    return Record(*map(np.vstack, zip(first, second, strict=True)))


def _of_one(hearing: Hearing, reported: np.ndarray, doubts: np.ndarray) -> Record:
    claims, testimonies, at = hearing.claims, hearing.ruling.testimonies, hearing.claims.at
    evidence = np.full((len(claims), len(WITNESSES)), np.nan)
    sound = np.zeros(evidence.shape, dtype=bool)
    for name, testimony in testimonies.items():
        evidence[:, WITNESSES.index(name)] = testimony.strength
        sound[:, WITNESSES.index(name)] = testimony.sound
    decided = (claims.mean(doubts[at] == 0) > 0.5)[:, None]
    exact = hearing.case.exact[:, None]
    # Witnesses that are each too faint to be named may have decided together.
    strongest = np.nan_to_num(evidence).max(axis=1, keepdims=True)
    backs = (evidence >= TUNING.speaking) | (decided & (evidence > strongest / 3) & (evidence > 0))
    verdicts = {
        "decides": backs & sound & decided & (exact | (evidence >= TUNING.speaking)),
        "for": backs,
        "against": evidence <= -TUNING.speaking,
        "unclear": ~np.isnan(evidence),
    }
    codes = np.select(list(verdicts.values()), list(map(VERDICTS.index, verdicts))).astype(np.int8)
    known = hearing.case.known
    evidence[known], codes[known] = np.nan, 0
    codes[known, WITNESSES.index("knowledge")] = VERDICTS.index("decides")
    edges = np.column_stack([*at, claims.claim])[claims.holds & reported[at]]
    return Record(edges, evidence, codes)
