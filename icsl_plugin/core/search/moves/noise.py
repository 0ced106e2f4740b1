"""The move that starts again from the population's graph, once noise has been measured.

The first search assumes none. The edges that noise imitates can then set the order, and stay.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...score.total import Score
from ...tuning import TUNING
from ..gate import Move, Search, State
from ..population import are_alike, population_graph
from ..starts import from_population
from .refining import settled


def _applies(search: Search) -> bool:
    graphs, study = search.graphs, search.graphs.study
    measured = graphs.typical_evidence(graphs.edges) > 2 * TUNING.faint
    noisy = measured and search.score.prior.noisiness > TUNING.noisiness / 2
    return noisy and study.options.share_structure and are_alike(study)


def _propose(search: Search) -> Iterator[State]:
    study = search.graphs.study
    shared = population_graph(study, Score(search.score.prior), noise_is_known=True)[0]
    assert search.graphs.levels is not None
    if (shared.edges[0] != search.graphs.levels.usual[0]).any():
        yield settled(search, from_population(study, shared, search.score))


ALLOW_FOR_NOISE = Move("allowing for noise", _applies, _propose, TUNING.decisive)
