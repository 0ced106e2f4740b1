"""The consensus: a vote on each pair of variables first, and on its direction second."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.dags import reachability
from ..core.model.constraints import ANY_LAG, Constraints
from ..core.types import DOUBTS, LEVELS, Options
from ..data.names import listing

DIRECTION = DOUBTS.index("direction")
MIXED_SIGNS = 0.2  # of an edge's holders; fewer have the other sign by chance where it is weak
_NAMED = 10  # edges that a warning can name and still be read


@dataclass(frozen=True, eq=False)
class Ballots:
    """What v voters say about the edges at one lag."""

    strengths: np.ndarray  # (v, p, p)
    spreads: np.ndarray  # (v, p); zero for a column that is skipped or clamped
    targets: np.ndarray  # (v, p) bool
    doubts: np.ndarray  # (v, p, p) DOUBTS

    @cached_property
    def held(self) -> np.ndarray:
        return self.strengths != 0

    @cached_property
    def frequency(self) -> np.ndarray:
        """(p, p) the share that has each edge, among those who have a vote on it."""
        return self.share(self.held)

    def share(self, in_favour: np.ndarray) -> np.ndarray:
        """Nobody votes against an edge that they could not have shown."""
        varies = self.spreads > 0
        could_show = (varies & ~self.targets)[:, :, None] & varies[:, None, :]
        return in_favour.sum(axis=0) / np.maximum((in_favour | could_show).sum(axis=0), 1)

    def standardised(self, effects: np.ndarray, causes: np.ndarray) -> np.ndarray:
        """(v, edges) strengths free of units."""
        units = ratio(self.spreads[:, causes], self.spreads[:, effects])
        return self.strengths[:, effects, causes] * units


@dataclass(frozen=True, eq=False)
class Outcome:
    """(p, p) matrices that describe the elected graph."""

    strengths: np.ndarray
    standardised: np.ndarray
    frequency: np.ndarray
    pair_frequency: np.ndarray  # the share with the edge in either direction
    opposite_sign: np.ndarray  # the share of its holders whose strength has the other sign
    doubts: np.ndarray
    overruled: np.ndarray  # edges that won a clear vote on direction, and stand the other way
    dropped: np.ndarray  # edges that won, and that the knowledge allows in neither direction

    def caveat(self, names: np.ndarray) -> str:
        """Where the graph goes against the vote, in words; empty if nowhere."""
        actions = {
            "turns round, and marks as undecided,": self.overruled,
            "leaves out": self.dropped,
        }
        done = []
        for action, edges in actions.items():
            if arrows := [f"{names[c]} → {names[e]}" for e, c in np.argwhere(edges)]:
                done.append(f"{action} {listing(arrows, _NAMED, str)}")
        if not done:
            return ""
        return (
            "The vote formed a cycle or a forbidden path. At its least supported edge, the "
            f"consensus {', and '.join(done)}. The individuals' graphs are unchanged."
        )


def vote_at_lag(
    ballots_at: Callable[[int], Ballots], lag: int, threshold: float, options: Options
) -> Outcome:
    """Elect the edges at one lag.

    Voters may have an edge that is required at any lag at different lags, so that it wins at none.
    It is then elected at its commonest.
    """
    constraints, wanted = options.constraints, options.constraints.required_at(ANY_LAG)
    lags = range(options.lags + 1)
    imposed = np.zeros((len(lags), *wanted.shape), dtype=bool)

    def count(lag: int) -> Outcome:
        if lag:
            return _vote_on_lagged_edges(ballots_at(lag), threshold, imposed[lag])
        return vote(ballots_at(0), threshold, constraints, options.feedback)

    # One edge a round, since a same-row edge that enters can turn another round.
    for _ in range(wanted.sum()):
        outcomes = list(map(count, lags))
        shares = np.array([outcome.frequency for outcome in outcomes])
        shares[0] *= constraints.allowed_in_loops if options.feedback else constraints.allowed
        shares *= wanted & ~np.any([outcome.strengths for outcome in outcomes], axis=0)
        if not shares.any():
            return outcomes[lag]
        imposed.flat[shares.argmax()] = True
        constraints = replace(constraints, required_edges=constraints.required_edges | imposed[0])
    return count(lag)


def _vote_on_lagged_edges(ballots: Ballots, threshold: float, imposed: np.ndarray) -> Outcome:
    """Time directs these, so a → b and b → a are separate questions, and so is a → a."""
    elected = _passes(ballots.frequency, threshold) | imposed
    effects, causes = np.nonzero(elected)
    return Outcome(
        strengths=_spread_over(elected, _median_of_holders(ballots.strengths[:, elected])),
        standardised=_spread_over(
            elected, _median_of_holders(ballots.standardised(effects, causes))
        ),
        frequency=ballots.frequency,
        pair_frequency=ballots.frequency,
        opposite_sign=_spread_over(elected, _against_the_median(ballots.strengths[:, elected])),
        doubts=np.zeros(elected.shape, np.int8),
        overruled=np.zeros_like(elected),
        dropped=np.zeros_like(elected),
    )


def vote(ballots: Ballots, threshold: float, constraints: Constraints, feedback: bool) -> Outcome:
    """Elect the same-row edges."""
    pair_frequency = ballots.share(ballots.held | ballots.held.swapaxes(1, 2))
    effects, causes = _winners(ballots, _passes(pair_frequency, threshold))
    kept = _admit(effects, causes, constraints, feedback)
    won = np.zeros_like(kept)
    won[effects, causes] = True
    turned = kept & ~won & won.T
    doubts = _doubts(ballots, kept)
    overruled = _doubts(ballots, won) == 0
    doubts[turned & (doubts == 0)] = DIRECTION

    effects, causes = np.nonzero(kept)
    strengths = _strengths(ballots, effects, causes)
    units = ratio(ballots.spreads[:, causes], ballots.spreads[:, effects])
    typical = _spread_over(kept, _median_of_holders(strengths))
    return Outcome(
        strengths=typical,
        standardised=_spread_over(kept, _median_of_holders(strengths * units)),
        frequency=ballots.frequency,
        pair_frequency=pair_frequency,
        opposite_sign=_spread_over(kept, _against_the_median(strengths)),
        doubts=doubts * (typical != 0),
        overruled=turned.T & overruled,
        dropped=won & ~kept & ~kept.T,
    )


def commonest_levels(levels: np.ndarray, strengths: np.ndarray, lag: int) -> np.ndarray:
    """(p, p) among the voters who hold each edge or, within a row, its reverse."""
    held = strengths != 0
    if lag:
        return _commonest(levels, held, len(LEVELS))
    levels, held = (np.concatenate([each, each.swapaxes(1, 2)]) for each in (levels, held))
    return _commonest(levels, held, len(LEVELS))


def stands_as_cast(ballots: Ballots, threshold: float, constraints: Constraints) -> bool:
    """A quick proof that `vote` will have no caveat. False says only that it might."""
    counts = ballots.held.sum(axis=0)
    pairs = _passes(ballots.share(ballots.held | ballots.held.swapaxes(1, 2)), threshold)
    may_win = pairs & (counts >= counts.T)
    reach = reachability(may_win | constraints.reach)
    return not (
        reach.diagonal().any()
        or constraints.required_at(ANY_LAG).any()
        or (reach & constraints.forbidden_paths).any()
        or (may_win & constraints.forbidden_edges).any()
    )


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero where `below` is: a column without spread has no edges to scale."""
    return above / np.where(below > 0, below, np.inf)


def _passes(share: np.ndarray, threshold: float) -> np.ndarray:
    return (share > threshold) | (share == 1)


def _both_ways(effects: np.ndarray, causes: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(effects, causes), (causes, effects)]


def _winners(ballots: Ballots, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's winning direction, the best supported first; both, if that is the commonest."""
    effects, causes = np.nonzero(pairs)
    ours, theirs = (ballots.held[:, a, b] for a, b in _both_ways(effects, causes))
    sure, sure_of_reverse = (
        (ballots.held[:, a, b] & (ballots.doubts[:, a, b] == 0)).sum(axis=0)
        for a, b in _both_ways(effects, causes)
    )
    size, size_of_reverse = (
        np.abs(ballots.standardised(a, b)).mean(axis=0) for a, b in _both_ways(effects, causes)
    )
    only_ours, only_theirs = (ours & ~theirs).sum(axis=0), (theirs & ~ours).sum(axis=0)
    two_way = (ours & theirs).sum(axis=0) > np.maximum(only_ours, only_theirs)
    # Votes decide. A tie goes to the voters who are sure, then to the stronger edge.
    margins = [only_ours - only_theirs, sure - sure_of_reverse, size - size_of_reverse]
    lead = np.select([margin != 0 for margin in margins], margins, effects - causes)
    votes = np.where(two_way, ours.sum(axis=0), margins[0])
    ranked = np.lexsort((-size, -margins[1], -votes))
    ranked = ranked[((lead > 0) | two_way)[ranked]]
    return effects[ranked], causes[ranked]


def _admit(
    effects: np.ndarray, causes: np.ndarray, constraints: Constraints, feedback: bool
) -> np.ndarray:
    """Add the edges in turn. Those that close a cycle or a forbidden path then enter reversed."""
    kept = constraints.required_edges.copy()
    reach = constraints.reach | np.eye(len(kept), dtype=bool)
    allowed = constraints.allowed_in_loops if feedback else constraints.allowed

    def enters(effect: int, cause: int) -> bool:
        if not allowed[effect, cause] or (reach[cause, effect] and not feedback):
            return bool(kept[effect, cause])
        if not reach[effect, cause]:
            downstream = np.flatnonzero(reach[:, effect])
            if (constraints.forbidden_paths[downstream] & reach[cause]).any():
                return False
            reach[downstream] |= reach[cause]
        kept[effect, cause] = True
        return True

    for effect, cause in [edge for edge in zip(effects, causes, strict=True) if not enters(*edge)]:
        enters(cause, effect)
    return constraints.with_required_paths(kept, reach)


def _doubts(ballots: Ballots, edges: np.ndarray) -> np.ndarray:
    """A direction is open if most of its holders doubt it, or if many others have the reverse."""
    effects, causes = np.nonzero(edges)
    ours, theirs = (ballots.held[:, a, b] for a, b in _both_ways(effects, causes))
    reasons = ballots.doubts[:, effects, causes] * ours
    holders = ours.sum(axis=0)
    split = (2 * (theirs & ~ours).sum(axis=0) > holders) & ~edges[causes, effects]
    doubted = 2 * (reasons != 0).sum(axis=0) > holders
    commonest = _commonest(reasons, reasons != 0, len(DOUBTS))
    return _spread_over(edges, np.where(doubted, commonest, split * DIRECTION).astype(np.int8))


def _strengths(ballots: Ballots, effects: np.ndarray, causes: np.ndarray) -> np.ndarray:
    """(v, edges) each voter's strength, with stand-ins for the edges that nobody holds."""
    values = ballots.strengths[:, effects, causes]
    # An edge that was turned round keeps its standardised strength.
    units = ratio(ballots.spreads[:, effects], ballots.spreads[:, causes])
    values = np.where(values.any(axis=0), values, ballots.standardised(causes, effects) * units)
    if (unheld := ~values.any(axis=0)).any():
        # Such an edge only closes a required path, so it carries that path's total effect.
        totals = np.linalg.inv(np.eye(ballots.spreads.shape[1]) - ballots.strengths)
        values[:, unheld] = totals[:, effects[unheld], causes[unheld]]
    return values


def _median_of_holders(values: np.ndarray) -> np.ndarray:
    counts, each = np.count_nonzero(values, axis=0), np.arange(values.shape[1])
    ranked = np.sort(np.where(values == 0, np.nan, values), axis=0)
    lower, upper = ranked[(counts - 1) // 2, each], ranked[counts // 2, each]
    # Opposite strengths can have a median of zero, which would erase the edge.
    return np.nan_to_num(np.where(lower == -upper, upper, (lower + upper) / 2))


def _against_the_median(values: np.ndarray) -> np.ndarray:
    opposed = np.sign(values) * np.sign(_median_of_holders(values)) < 0
    return ratio(opposed.sum(axis=0), np.count_nonzero(values, axis=0))


def _commonest(codes: np.ndarray, counted: np.ndarray, kinds: int) -> np.ndarray:
    counts = [((codes == code) & counted).sum(axis=0) for code in range(kinds)]
    return np.argmax(counts, axis=0).astype(np.int8)


def _spread_over(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    matrix = np.zeros(edges.shape, values.dtype)
    matrix[edges] = values
    return matrix
