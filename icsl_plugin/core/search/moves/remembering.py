"""The move that searches again with the memory term, where each drive has a memory of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..gate import Move, Search, State
from .refining import settled

_MOST = 0.75  # of the edges


def _applies(search: Search) -> bool:
    """Only if the witness's assumptions hold: on blurred or noisy rows the term would mislead."""
    hearing = search.state.hearing
    if search.score.conditions or search.graphs.study.resampled or not hearing.case.short_memory:
        return False
    memory = hearing.of_witness("memory")
    return bool((memory.sound & (abs(memory.strength) > TUNING.clear)).any())


def _propose(search: Search) -> Iterator[State]:
    """Only graphs that leave independent residuals: the term misleads if states remember."""
    nearby = settled(search, search.graphs.copy(), replace(search.score, remembering=True))
    afresh = search_acyclic(search.graphs.study, search.depth + 1, remembering=True).state
    for state in (nearby, afresh):
        holders = state.hearing.claims.holders
        if holders @ state.hearing.case.model_holds > _MOST * holders.sum():
            yield state


REMEMBER = Move("allowing for memory", _applies, _propose, adds_a_term=True)
