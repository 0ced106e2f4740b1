"""The move that searches again with the memory term, where each drive has a memory of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...autocorrelation import autocorrelations
from ...model.graphs import Graphs
from ...tuning import TUNING
from ..acyclic import search_acyclic
from ..gate import Move, Search, State
from .refining import settled

_LONG = 0.15  # a partial autocorrelation: AR(1) drives stay far below it, and BOLD far above
_MOST = 0.75  # of the edges; the wrong ones among them fail the checks too


def _applies(search: Search) -> bool:
    """Only if the witness's assumptions hold: on blurred or noisy rows the term would mislead."""
    study = search.graphs.study
    if search.score.conditions or study.columns.lags or study.resampled:
        return False
    if _has_a_long_memory(search.graphs):  # which spares hearing the witness
        return False
    hearing = search.state.hearing
    memory, holders = hearing.of_witness("memory"), hearing.claims.holders
    if not (memory.sound & (abs(memory.strength) > TUNING.clear)).any():
        return False
    fitting = holders @ (memory.sound & hearing.case.model_holds)
    return bool(fitting > _MOST * holders @ np.isfinite(memory.strength))


def _has_a_long_memory(graphs: Graphs) -> bool:
    """Whether the row before last foretells much of a residual, beyond what the last does."""
    first, second = autocorrelations(graphs.residuals(graphs.study.batches[0]), 2).T
    return bool(abs(np.mean((second - first**2) / (1 - first**2 + 1e-9))) > _LONG)


def _propose(search: Search) -> Iterator[State]:
    yield settled(search, search.graphs.copy(), replace(search.score, remembering=True))
    yield search_acyclic(search.graphs.study, search.depth + 1, remembering=True).state


REMEMBER = Move("allowing for memory", _applies, _propose, adds_a_term=True)
