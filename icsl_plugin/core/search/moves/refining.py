"""The plainest move: every individual looks for a better graph. Other moves end with it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...model.graphs import Graphs
from ...score.total import Score
from ...tuning import TUNING
from ..gate import Move, Search, State, always
from ..strengths import solve_strengths
from ..sweeps import sweep


def _propose(search: Search) -> Iterator[State]:
    trial = search.graphs.copy()
    sweep(trial, search.score, passes=1)
    yield State(trial, search.score)


_ONE_SWEEP = Move("refining", always, _propose, rounds=TUNING.most_rounds)


def refine(search: Search) -> None:
    """Sweep until the graphs come to rest, and note whether they did."""
    if not search.run(_ONE_SWEEP):
        search.state = search.acyclic = replace(search.state, converged=False)


def settled(search: Search, trial: Graphs, score: Score | None = None, margin: float = 0) -> State:
    """A rough proposal, brought to rest if it has a chance to beat the search's state."""
    score = score or search.score
    sweep(trial, score, passes=2)  # until this sweep it may defy the knowledge
    solve_strengths(trial)
    branch = search.branch(State(trial, score))
    # Sweeps after the first gain little, so one that is far behind by then stays behind.
    value = branch.state.value if score is search.score else search.score(trial)
    if value + margin < search.state.value + TUNING.catching_up * trial.study.count:
        refine(branch)
    return branch.state
