"""Other accounts of a linked pair: the reverse, a two-way link, or a hidden common cause.

All of them fit the pair's own covariance alike. They differ in which of the pair's other parents
each end needs, so each is costed by the parents that it cannot drop. That is a cheap stand-in for
the score, from one regression of both ends on all those parents.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.columns import SAME_ROW
from ..tuning import TUNING
from .claims import Claim
from .reversals import Reversals


class Account(NamedTuple):
    gain: float  # over the edge as it is
    slopes: np.ndarray  # (holders, 2) from the cause to the effect, and back
    parents: np.ndarray  # (holders, 2, width) the other parents that cause and effect need


class Rivals(NamedTuple):
    claim: Claim
    turned: Account
    two_way: Account
    hidden: Account


class _Correlations(NamedTuple):
    """Those of each variable's part of the environment, as each individual has them."""

    among: np.ndarray  # (m, p, p) with the other parts
    cross: np.ndarray  # (m, p, width + 1) with the candidates

    @classmethod
    def of(cls, reversals: Reversals) -> _Correlations:
        blocks = reversals.blocks()
        products = blocks.environment @ blocks.environment.swapaxes(1, 2)
        return cls(products / blocks.used[:, None, None], blocks.cross)


def rival_accounts(reversals: Reversals) -> list[Rivals]:
    """For each edge that gives some reason to look."""
    graphs, claims, study = reversals.graphs, reversals.claims, reversals.graphs.study
    chosen = study.allowed[claims.causes, claims.effects]
    chosen &= ~study.coarse[claims.causes] & ~study.coarse[claims.effects]
    if study.columns.groups:  # the accounts are of straight lines
        has_group = graphs.regressors[:, :, study.columns.plain : study.columns.observed].max(
            axis=2
        )
        who, effects, causes = claims.at
        chosen &= claims.mean(has_group[who, effects] | has_group[who, causes]) < 0.5
    shared = _Correlations.of(reversals) if graphs.environment else None
    if shared:
        chosen &= _leaves_a_trace(reversals, shared)
    found = []
    for k in np.flatnonzero(chosen):
        cause, effect, holders, _ = claim = claims[k]
        agreeing = 2 * abs(np.sign(graphs.gains[holders, effect, cause]).mean()) > 1
        sets = [holders] if agreeing else holders[:, None]
        by_set = [_Pair(reversals, claim, members, shared).accounts() for members in sets]
        turned, two_way, hidden = map(_joined, zip(*by_set, strict=True))
        # With no environment, only the residuals' shapes can tell it from paths that cancel.
        if not graphs.environment and hidden.gain > 0:
            evidence = reversals.losses(chosen)[claims.claim == k].sum()
            if evidence > TUNING.decisive + TUNING.clear * len(holders):
                hidden = hidden._replace(gain=-np.inf)
        if study.constraints.precedes[effect, cause]:
            turned, hidden = (each._replace(gain=-np.inf) for each in (turned, hidden))
        found.append(Rivals(claim, turned, two_way, hidden))
    return found


def _joined(accounts: tuple[Account, ...]) -> Account:
    gains, slopes, parents = zip(*accounts, strict=True)
    return Account(sum(gains), np.concatenate(slopes), np.concatenate(parents))


def _leaves_a_trace(reversals: Reversals, shared: _Correlations) -> np.ndarray:
    """(claims,) A wrong account shows in the environment, or needs a parent of both ends."""
    graphs, claims, study = reversals.graphs, reversals.claims, reversals.graphs.study
    size, (who, effects, causes) = study.variables, claims.at
    # (m, p, p) how much of each variable's residual another variable's environment explains.
    cross, among = shared.cross[:, :, :-1].swapaxes(1, 2), shared.among
    strays = cross[:, :size] - graphs.strengths @ cross
    strays -= np.einsum("ijj->ij", strays)[:, :, None] * among
    strays = study.rows[:, None, None] * strays**2 / graphs.unexplained[:, :, None]
    in_residuals = claims.mean(
        np.maximum(strays[who, causes, effects], strays[who, effects, causes])
    )
    in_environment = study.rows @ among[:, claims.causes, claims.effects] ** 2 / study.count
    shows = np.maximum(in_residuals, in_environment * claims.majorities) >= TUNING.clear**2

    next_to_cause = graphs.edges[who, causes]
    next_to_cause[:, :size] |= reversals.downstream[who, :, causes]
    shares_a_parent = claims.mean((next_to_cause & graphs.edges[who, effects]).any(axis=1)) > 0.5
    nearly_everyone = (
        4 * claims.holders > 3 * study.count
    )  # or the others' environment would show it
    return shows | (shares_a_parent & nearly_everyone)


class _Pair:
    """Both ends of an edge, regressed on all their other parents and their environments.

    It uses the mean correlations of members whose strengths agree.
    """

    def __init__(
        self, reversals: Reversals, claim: Claim, members: np.ndarray, shared: _Correlations | None
    ) -> None:
        graphs, study = reversals.graphs, reversals.graphs.study
        ends = [claim.cause, claim.effect]
        held = 2 * graphs.edges[members[:, None], ends].sum(axis=0) > len(members)
        held[:, ends] = False
        self.others = np.flatnonzero(held.any(axis=0))
        self.shape = len(members), 2, study.width
        columns = np.concatenate([ends, self.others])
        # To someone who lacks one of these columns, it is a hidden cause.
        complete = study.varying[members[:, None], columns].all(axis=1)
        members = members[complete] if complete.any() else members
        self.rows = study.rows[members].sum()

        whole = study.grams[members[:, None, None], columns[:, None], columns].mean(axis=0)
        if shared:
            # A common parent's environment would otherwise pass for a link between the ends'.
            parts = np.append(ends, np.flatnonzero(held.all(axis=0)[: study.variables]))
            lines = members[:, None, None], parts[:, None]
            cross = shared.cross[(*lines, columns)].mean(axis=0)
            parts_among = shared.among[(*lines, parts)].mean(axis=0)
            whole = np.vstack([np.hstack([whole, cross.T]), np.hstack([cross, parts_among])])
        inverse = np.linalg.inv(whole[2:, 2:] + 1e-6 * np.eye(len(whole) - 2))
        self.inflation = inverse.diagonal()
        self.reduced = inverse @ whole[2:, :2]  # (regressors, 2) each end's coefficients
        self.private = whole[:2, :2] - whole[:2, 2:] @ self.reduced  # the covariance that is left

        # What each end pays for needing each regressor; the same for both, so as to favour neither.
        count = len(self.others)
        self.price = float(reversals.score.prior.price(self.rows, SAME_ROW)) + len(members)
        self.prices = np.zeros((2, len(self.reduced)))
        self.prices[:, :count] = np.where(study.allowed[ends][:, self.others], self.price, np.inf)
        self.shared = np.zeros((2, 2))  # the covariance that the ends' environments explain
        own = slice(count, count + 2)
        if claim.majority:  # its environments come from its own residuals: only their span is sure
            self.shared = self.reduced[own].T @ np.linalg.solve(
                inverse[own, own], self.reduced[own]
            )
        elif graphs.environment:
            self.prices[:, own] = [[0, np.inf], [np.inf, 0]]

    def accounts(self) -> tuple[Account, Account, Account]:
        """The reverse, the best two-way link, and a hidden cause in place of the edge."""
        forward, back = self._slopes_with_independent_errors()
        none = np.zeros(len(forward))
        # Then each of those slopes alone, with correlated errors, as noisy measurements would give.
        slopes = np.hstack([[forward, back], [forward, none], [none, back]]).T
        costs, needed = self._costs(slopes)
        as_it_is, turned, no_slope = 0, 1, len(forward) + 1

        def account(k: int, gain: float) -> Account:
            parents = np.zeros(self.shape, dtype=bool)
            parents[:, :, self.others] = needed[k, :, : len(self.others)]
            return Account(gain, slopes[k][None].repeat(len(parents), axis=0), parents)

        two_way = np.where(np.abs(forward * back) < 1, costs[: len(forward)], np.inf)
        two_way[[as_it_is, turned]] = np.inf
        # A two-way link must also beat one edge with noise, which imitates it.
        to_beat = min(costs[as_it_is], costs[len(forward) :].min() + self.price)
        one_edge = min(costs[as_it_is], costs[turned])
        return (
            account(turned, costs[as_it_is] - costs[turned]),
            account(int(two_way.argmin()), to_beat - two_way.min() - self.price),
            # Paths that happen to cancel would give it a part of one parent's price.
            account(no_slope, one_edge - costs[no_slope] - self.price / 3),
        )

    def _slopes_with_independent_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """The edge as it is, its reverse, and each two-way link that frees one end of a parent."""
        (of_cause, between), (_, of_effect) = self.private
        on_cause, on_effect = self.reduced.T
        freeing_the_cause = on_cause / (on_effect + 1e-12)
        forward = np.concatenate(
            [
                [between / of_cause, 0.0],
                on_effect / (on_cause + 1e-12),
                (between - freeing_the_cause * of_effect)
                / (of_cause - freeing_the_cause * between),
            ]
        )
        return forward, (between - forward * of_cause) / (of_effect - forward * between + 1e-12)

    def _costs(self, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (k, 2) slopes: each account's cost, and the (k, 2, regressors) that it needs."""
        errors = np.ones((len(slopes), 2, 2))  # each end's error, as a sum of the two ends
        errors[:, 1, 0], errors[:, 0, 1] = -slopes.T
        variances = (errors @ self.private * errors).sum(axis=2)
        gains = (errors @ self.reduced.T) ** 2 / (self.inflation * variances[:, :, None] + 1e-12)
        evidence = self.rows * np.log1p(gains)
        costs = np.minimum(evidence, self.prices).sum(axis=(1, 2))
        # The two errors' shared parts must be independent too.
        shared = errors @ self.shared @ errors.swapaxes(1, 2)
        overlap = shared[:, 0, 1] ** 2 / (variances + shared.diagonal(0, 1, 2)).prod(axis=1)
        costs += np.minimum(self.rows * overlap, TUNING.clear * self.price)
        return costs, evidence > self.prices
