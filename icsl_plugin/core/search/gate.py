"""The gate that every proposal must pass, and the trace of what it was offered."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..evidence.accounts import Rivals, rival_accounts
from ..evidence.hearing import Hearing
from ..evidence.reversals import Reversals
from ..model.graphs import Graphs
from ..score.total import Score
from ..tuning import TUNING

_TRACE = logging.getLogger("icsl_plugin.trace")


@dataclass(frozen=True, eq=False)
class State:
    """Some graphs, with the score as it was learned along with them. Neither changes again."""

    graphs: Graphs
    score: Score
    converged: bool = True  # False: the search that led here was cut short

    @cached_property
    def value(self) -> float:
        return self.score(self.graphs)

    @cached_property
    def reversals(self) -> Reversals:
        return Reversals(self.graphs, self.score)

    @cached_property
    def hearing(self) -> Hearing:
        return Hearing(self.reversals)

    @cached_property
    def rivals(self) -> list[Rivals]:
        return rival_accounts(self.reversals)


class Move(NamedTuple):
    name: str
    applies: Callable[[Search], bool]
    propose: Callable[[Search], Iterable[State]]  # each is judged before the next is asked for
    margin: float = 0.0  # by which a proposal must win
    rounds: int = 1  # it is repeated while it gains, up to so many times
    adds_a_term: bool = False  # to the score, so the proposal's own score is the judge


class Step(NamedTuple):
    """One line of the trace."""

    move: str
    before: float
    proposed: float
    accepted: bool

    def __str__(self) -> str:
        verdict = "accepted" if self.accepted else "rejected"
        return f"{self.move:<28}{self.before:14.1f}{self.proposed - self.before:+12.1f}  {verdict}"


class Search:
    """The best state so far. Only `offer` replaces it, and only by a better one."""

    def __init__(self, state: State, depth: int = 0) -> None:
        self.state = state
        self.acyclic = state  # the best before any loop was closed
        self.first_study = state.graphs.study
        self.trace: list[Step] = []
        self.depth = depth  # a move may run a search of its own, to prepare its proposal

    @property
    def graphs(self) -> Graphs:
        return self.state.graphs

    @property
    def score(self) -> Score:
        return self.state.score

    def offer(
        self, name: str, proposal: State, margin: float = 0.0, adds_a_term: bool = False
    ) -> bool:
        """One score judges both. What a proposal has learned comes only along with it."""
        judge = proposal.score if adds_a_term else self.score
        before, value = (
            each.value if each.score is judge else judge(each.graphs)
            for each in (self.state, proposal)
        )
        step = Step(name, before, value, value < before - margin)
        self.trace.append(step)
        _TRACE.debug("%s%s", "  " * self.depth, step)
        if step.accepted:
            self.state = proposal
            self.acyclic = self.acyclic if proposal.graphs.cyclic else proposal
        return step.accepted

    def run(self, move: Move) -> bool:
        """Repeat a move while it gains, and return whether it came to rest."""
        # In a large population somebody is always on the edge of a decision.
        least = TUNING.least_gain * self.graphs.orders.size
        for _ in range(move.rounds):
            if not move.applies(self):
                return True
            before, first = self.graphs, len(self.trace)
            self.graphs.study.runtime.stage(move.name)
            for proposal in move.propose(self):
                self.offer(move.name, proposal, move.margin, move.adds_a_term)
            gain = sum(step.before - step.proposed for step in self.trace[first:] if step.accepted)
            same_width = before.study.width == self.graphs.study.width
            if gain < least or (same_width and (before.edges == self.graphs.edges).all()):
                return True
        return False

    def branch(self, state: State) -> Search:
        """A search from another state, which leaves this one as it is."""
        return Search(state, self.depth + 1)


def always(search: Search) -> bool:
    return True
