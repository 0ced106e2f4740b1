"""What a group's members pay for an edge that they share, by how many hold it and how strongly.

A group that has an edge pays the odds once. Its members' t statistics then give a posterior over
the edge's prevalence, size and sign, and the group pays what that evidence leaves unexplained, so
weak evidence adds up. A member holds the edge if its own t passes a bar between zero and the
holders' typical t. The bar falls only as far as all members probably have the edge. The other sign
gets no help, and turning the edge round has a fixed price. A group also pays for the edges that it
lacks, and a subgroup for naming its members, or unrelated graphs would gain by pooling what they
share by chance.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.graphs import Graphs
from ..runtime import Runtime
from ..tuning import TUNING
from .prevalence import Prevalence
from .price import Prior, edge_price, odds
from .regression import fit_families

_LEAST_DESCRIPTION = 1.5  # of a member's strength, however well the others' foretell it


class Terms(NamedTuple):
    """On which the k members of a group may hold some edges."""

    shared: np.ndarray  # (edges,) bool: it is the group's
    usual: np.ndarray  # (edges,) bool: and most members hold it
    prices: np.ndarray  # (k, edges) of having it over lacking it
    dues: np.ndarray  # (k, edges) each one's part of what the group's edge costs beyond that

    def where(self, chosen: np.ndarray, otherwise: Terms) -> Terms:
        """These terms for the `chosen` edges."""
        return Terms(*(np.where(chosen, *both) for both in zip(self, otherwise, strict=True)))

    def only(self, members: np.ndarray) -> Terms:
        return Terms(self.shared, self.usual, self.prices[members], self.dues[members])


class Support(NamedTuple):
    """What k individuals' rows say of some edges."""

    odds: np.ndarray  # (edges,) against an edge of its kind
    slopes: np.ndarray  # (edges,) how many it brings
    forward: np.ndarray  # (edges,) bool: this direction of its pair wins a tie
    held: np.ndarray  # the rest are (k, edges)
    turned: np.ndarray  # the individual has the reverse, for which the next two then stand
    squares: np.ndarray  # by how much it lowers the cost
    t: np.ndarray
    rows: np.ndarray  # 0 where they cannot show it
    floors: np.ndarray
    alone: np.ndarray  # its price with no help from a group

    @classmethod
    def of(
        cls,
        graphs: Graphs,
        prior: Prior,
        ancestors: np.ndarray,
        effects: np.ndarray,
        causes: np.ndarray,
        rates: np.ndarray,
    ) -> Support:
        """Everyone's. `rates` say how common the edges of an individual's own are."""
        study, size = graphs.study, graphs.study.variables
        sources, kinds = study.columns.sources[causes], study.columns.kinds[effects, causes]
        held, usable = graphs.edges[:, effects, causes], study.usable[:, effects, causes]
        rows, correlations = study.rows[:, None], study.grams[:, effects, sources]
        lacks, reverse = ~held & usable & (sources < size), np.s_[:, sources % size, effects]
        turned = lacks & graphs.same_row[reverse] & (causes < size)
        # With a path back, the gain is that of another edge.
        fits_in = usable & ~(lacks & ancestors[reverse])
        gains = np.where(turned, graphs.gains[reverse], graphs.gains[:, effects, causes])
        squares = np.where(
            turned, rows * np.log1p(np.abs(gains)), _evidence(graphs, effects, causes) * fits_in
        )
        squares /= study.overstatement[:, effects, causes]
        # Chance gives each slope after the first a gain of 1.
        slopes = study.columns.numbers[effects, causes]
        t = np.sqrt(np.maximum(squares - (slopes - 1), 0))
        t = np.where(slopes > 1, t, np.copysign(t, gains))  # several slopes have no one sign
        floors = rows * prior.least_share(kinds, correlations)
        alone = prior.price(
            rows,
            kinds,
            correlations,
            strengths=slopes,
            edge_odds=odds(rates)[kinds],
            floor=TUNING.own_floor,
        )
        by_edge = odds(prior.rates)[kinds], slopes, effects > causes
        return cls(*by_edge, held, turned, squares, t, rows * usable, floors, alone)

    def only(self, members: np.ndarray) -> Support:
        return Support(*(each[members] if each.ndim == 2 else each for each in self))

    def usual(self) -> np.ndarray:
        """(edges,) those that most hold."""
        return 2 * self.held.sum(axis=0) > (self.rows > 0).sum(axis=0)

    def of_several(self) -> np.ndarray:
        """(edges,) the commoner direction of each pair that several hold, or at least hint at."""
        hints = self.squares > edge_price(TUNING.hint_of_edge, self.floors)
        enough = (self.held | self.turned | hints).sum(axis=0) >= fewest_holders(len(self.held))
        holders, others = self.held.sum(axis=0), self.turned.sum(axis=0)
        return enough & (2 * holders + (self.forward | (holders == 0)) > 2 * others)

    def apart(self) -> Terms:
        """With no group."""
        none = np.zeros(len(self.odds), dtype=bool)
        return Terms(none, none, self.alone, np.zeros(self.alone.shape))

    def gains(self, terms: Terms) -> np.ndarray:
        """(edges,) by how much each lowers the score, if those hold it for whom it pays."""
        prices = terms.prices + TUNING.reversal * (self.turned & terms.usual)
        surpluses = np.maximum(self.squares - np.minimum(prices, self.alone), 0)
        return (surpluses - terms.dues).sum(axis=0)

    def improved(self, terms: Terms, offer: Terms) -> tuple[Terms, float]:
        """The terms, with those of the offer where they gain more; and what that saves."""
        savings = self.gains(offer) - self.gains(terms)
        return offer.where(savings > 0, terms), savings @ (savings > 0)

    def shared(
        self,
        prior: Prior,
        usual: np.ndarray,
        rare: np.ndarray | bool,
        of_all: float,
        runtime: Runtime,
    ) -> Terms:
        """With the `usual` and the `rare` edges as this group's.

        `of_all` is the prior chance that all its members hold one.
        """
        shared, chosen = usual.copy(), np.flatnonzero(usual | rare)
        prices, dues = self.alone.copy(), np.zeros(self.alone.shape)
        if len(chosen):
            some, of_most = Support(*(each[..., chosen] for each in self)), usual[chosen]
            found = Prevalence.of(some.t, some.rows, prior.gain, of_all, runtime)
            # Noisy measurements leave a trace in all. It is no edge of those who show it most.
            offered = shared[chosen] = of_most | (found.of_all < 0.5)
            theirs, their_dues = some._prices_and_dues(prior, found, of_most)
            prices[:, chosen] = np.where(offered, theirs, some.alone)
            dues[:, chosen] = their_dues * offered
        return Terms(shared, usual, prices, dues)

    def _prices_and_dues(
        self, prior: Prior, found: Prevalence, usual: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The prices only decide who holds an edge. The dues make up what its evidence leaves."""
        prices = self._thresholds(found, usual)
        holds = (self.squares > prices) & (self.rows > 0)
        described = np.maximum(prices, _LEAST_DESCRIPTION)
        further = edge_price(described, self.floors) - described
        further += (TUNING.further_slope - 1) * (self.slopes - 1)
        unpaid = ((self.squares - prices + further) * holds).sum(axis=0) - found.evidence
        charges = prior.sparsity * (self.odds + np.maximum(unpaid, 0))
        # Each pays by what it takes to say whether it holds the edge, and how strongly.
        surprises = -2 * np.log(np.where(holds, found.share, 1 - found.share))
        parts = (surprises + holds * _LEAST_DESCRIPTION) * (self.rows > 0)
        prices = np.minimum(np.where(prices > 0, prior.sparsity * prices, prices), self.alone)
        return prices, charges * parts / parts.sum(axis=0)

    def _thresholds(self, found: Prevalence, usual: np.ndarray) -> np.ndarray:
        """(k, edges) the t² from which a member holds its group's edge."""
        typical = found.size * np.sqrt(np.maximum(self.rows, 1))
        # A minority's odds count half, or a fifth of its true holders would lose it.
        against = np.maximum(np.log(1 / found.share - 1), 0) / 2
        # If some may lack an edge, a majority is no reason to give it to one who does not show it.
        in_favour = TUNING.member_odds * found.of_all**2
        # A member's t is near 0 without the edge and near `typical` with it. The bar lies between,
        # moved by the odds; below 0, its own rows could not show that it lacks the edge.
        bar = np.maximum(typical / 2 + (against - in_favour) / typical, -1.0)
        # A strong edge may be weak in one member, which then needs no more than it would alone.
        alone = 1 + np.log1p(typical**2) + 2 * against
        thresholds = np.minimum(bar * np.abs(bar), alone)
        like_signed = np.where(self.t < 0, found.negative, 1 - found.negative)
        is_odd = (like_signed < TUNING.odd_sign) & (self.t != 0)
        thresholds = np.where(is_odd, alone - np.log(like_signed), thresholds)
        least_if_rare = np.maximum(TUNING.least_bar**2, TUNING.own_floor * self.floors)
        return np.where(usual, thresholds, np.maximum(thresholds, least_if_rare))


def fewest_holders(members: int) -> float:
    return max(TUNING.fewest_holders, TUNING.rarest * members)


def worth_weighing(graphs: Graphs, ancestors: np.ndarray) -> np.ndarray:
    """(p, width) the edges that two hold, and those that several individuals' rows hint at."""
    study = graphs.study
    hints = np.abs(graphs.gains[:, :, :-1]) > TUNING.hint_of_edge / study.rows[:, None, None]
    hints[:, :, : study.variables] &= ~ancestors.swapaxes(1, 2)
    hints[:, :, study.columns.plain :] = False
    shown = (hints & study.usable | graphs.edges).sum(axis=0)
    return (graphs.edges.sum(axis=0) > 1) | (shown >= fewest_holders(study.count))


def _evidence(graphs: Graphs, effects: np.ndarray, causes: np.ndarray) -> np.ndarray:
    """(m, k) by how much each candidate lowers the cost, with its companions and forms."""
    study, columns, members = graphs.study, graphs.study.columns, np.arange(graphs.study.count)
    squares = graphs.t_squared(members[:, None], effects, causes)
    if not columns.groups:
        return squares
    whole = (columns.numbers[effects, causes] > 1) | np.isin(
        causes, columns.sources[columns.plain : columns.observed]
    )
    if not whole.any():
        return squares
    effects, causes, lines = effects[whole], causes[whole], np.arange(whole.sum())
    having = graphs.parents[members[:, None], effects]
    having[:, lines, causes] = having[:, lines, columns.sources[causes]] = True
    lacking = having & (columns.sources != causes[:, None])
    lacking[:, lines, causes] = False
    fitted = fit_families(
        graphs.blocks(members)[0], members[:, None], effects, np.array([lacking, having])
    )
    without, with_it = np.log(fitted.unexplained) + fitted.further
    squares[:, whole] = np.maximum(study.rows[:, None] * (without - with_it), 0)
    return squares
