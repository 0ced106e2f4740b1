"""The search for acyclic graphs, with whatever columns a study has."""

from __future__ import annotations

from ..model.study import Study
from .gate import Search
from .moves.noise import ALLOW_FOR_NOISE
from .moves.refining import refine
from .moves.reversing import REVERSE_TOGETHER
from .moves.stimuli import SEPARATE_STIMULI
from .moves.subgroups import POOL_SUBGROUPS
from .starts import started

GROUP_MOVES = [ALLOW_FOR_NOISE, POOL_SUBGROUPS, REVERSE_TOGETHER]


def search_acyclic(study: Study, depth: int = 0, remembering: bool = False) -> Search:
    search = started(study, depth, remembering)
    search.run(SEPARATE_STIMULI)
    refine(search)
    for move in GROUP_MOVES:
        search.run(move)
    return search
