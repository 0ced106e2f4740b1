"""The move that searches again with the memory term, where each drive has a memory of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..gate import Move, Search, State
from .refining import settled

_MOST = 0.75  # of the edges; the wrong ones among them fail the checks too


def _applies(search: Search) -> bool:
    """Only if the witness's assumptions hold: on blurred or noisy rows the term would mislead."""
    hearing = search.state.hearing
    if search.score.conditions or search.graphs.study.resampled or not hearing.case.short_memory:
        return False
    memory, holders = hearing.of_witness("memory"), hearing.claims.holders
    if not (memory.sound & (abs(memory.strength) > TUNING.clear)).any():
        return False
    return bool(holders @ hearing.case.model_holds > _MOST * holders.sum())


def _propose(search: Search) -> Iterator[State]:
    yield settled(search, search.graphs.copy(), replace(search.score, remembering=True))
    yield search_acyclic(search.graphs.study, search.depth + 1, remembering=True).state


REMEMBER = Move("allowing for memory", _applies, _propose, adds_a_term=True)
