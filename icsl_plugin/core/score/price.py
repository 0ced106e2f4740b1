"""The price of an edge: for its being there, for its strength, and a floor on its size.

    price       = √(description² + floor²)
    description = 2 log((1 - π) / π) + k log(1 + g n / k)
    floor       = n (least_effect + κ r²)

Here n counts all the rows that hold the edge, and k the strengths that it brings. π is how common
edges of its kind are: within a row, from a variable's own past, or from another's. g is the mean
ratio of the variance that an edge explains to the variance that it leaves. r is the pair's
correlation, and κ the noisiness of the measurements. docs/method.md says why there is a floor.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..model.columns import FORM, HIDDEN, KINDS, OWN_PAST
from ..model.graphs import Graphs, Levels
from ..model.study import Members, Study
from ..tuning import TUNING

REQUIRED, FORBIDDEN = -np.inf, np.inf  # prices that leave the search no choice


def edge_price(description: Any, floor: Any) -> np.ndarray:
    """The one formula. It is about the larger of the two.

    `description` is what it takes to say that the edge is there, and how strong it is.
    """
    return np.sqrt(description**2 + floor**2)


def odds(rates: Any) -> np.ndarray:
    return 2 * np.log(1 / rates - 1)


class Prior(NamedTuple):
    """How common and how strong edges are in this population."""

    rates: np.ndarray  # (KINDS,) the probability of an edge
    gain: float  # the variance that a typical edge explains, over the variance that it leaves
    noisiness: float  # the share of a pair's squared correlation that noisy measurements imitate
    sparsity: float  # the user's factor on every price

    @classmethod
    def guess(cls, study: Study) -> Prior:
        rate = min(0.2, TUNING.edges_per_variable / study.variables)
        rates = np.where(np.arange(KINDS) == FORM, TUNING.form_rate, rate)
        return cls(rates, 1.0, TUNING.noisiness, study.options.sparsity)

    @classmethod
    def of(cls, graphs: Graphs) -> Prior:
        """Estimate it from the graphs so far, with the guess counting for one edge."""
        study = graphs.study
        typical = graphs.edges & (study.columns.kinds != OWN_PAST) & (study.columns.kinds != FORM)
        gains = np.minimum(np.abs(graphs.gains[:, :, :-1][typical]), TUNING.largest_gain)
        rates = edge_rates(study, graphs.edges, np.zeros(study.count, dtype=int), 1)[0]
        # Rows that barely show the edges cannot measure what noise adds to them.
        faint = graphs.typical_evidence(typical) < 2 * TUNING.faint
        noisiness = TUNING.noisiness if faint else _noisiness(graphs)
        return cls(rates, (gains.sum() + 1) / (len(gains) + 1), noisiness, study.options.sparsity)

    def price(
        self,
        rows: Any,
        kinds: Any,
        correlations: Any = 0.0,
        *,
        strengths: Any = 1,
        edge_odds: Any = None,
        floor: float = 1.0,
    ) -> np.ndarray:
        """Of an edge that holds in this many `rows`, with so many separate `strengths`.

        Its odds are those of its kind, unless given. `floor` multiplies its floor.
        """
        edge_odds = odds(self.rates)[kinds] if edge_odds is None else edge_odds
        description = edge_odds + strengths * self.strength(rows / strengths)
        floors = floor * rows * self.least_share(kinds, correlations)
        return self.sparsity * edge_price(description, floors)

    def strength(self, rows: Any) -> np.ndarray:
        """What it takes to describe one strength, as exactly as these rows measure it."""
        return np.log1p(rows * self.gain)

    def least_share(self, kinds: Any, correlations: Any) -> np.ndarray:
        """The share of variance that an edge must explain, however many rows there are."""
        noisiness = np.full(KINDS, self.noisiness)
        noisiness[OWN_PAST], noisiness[HIDDEN] = 0.0, self.noisiness * TUNING.loading_floor
        noisiness[FORM] = self.noisiness * TUNING.form_floor
        return TUNING.least_effect + noisiness[kinds] * correlations**2


def individual_prices(
    study: Study, members: Members, prior: Prior, levels: Levels | None, loops: bool = False
) -> np.ndarray:
    """(k, p, width + 1) what these individuals pay for having each candidate over lacking it."""
    rows, size, kinds = study.rows[members, None, None], study.variables, study.columns.kinds
    correlations, numbers = _correlations(study, members), _numbers(study)
    prices = np.zeros((len(rows), size, study.width + 1))
    edges = prices[:, :, :-1]
    if levels is None:
        edges[:] = prior.price(rows, kinds, correlations, strengths=numbers)
    else:
        groups = levels.groups[members]
        own_odds = odds(levels.rates)[groups].take(kinds, axis=1)
        edges[:] = prior.price(
            rows, kinds, correlations, strengths=numbers, edge_odds=own_odds, floor=TUNING.own_floor
        )
        who, effects, causes = np.nonzero(levels.edges[groups])
        as_member = levels.prices[members][who, effects, causes]
        if not loops:
            same_row = causes < size
            turned = who[same_row], causes[same_row], effects[same_row]
            as_turned = as_member[same_row] + prior.sparsity * TUNING.reversal
            edges[turned] = np.minimum(edges[turned], as_turned)
        edges[who, effects, causes] = as_member
        # If it were free, a variable with no environment of its own could borrow a child's.
        prices[:, :, -1] = np.log(rows[:, 0])
    if study.seen is not None:  # an edge's evidence counts only the rows that saw both its ends
        edges *= study.overstatement[members]
    edges[~study.usable[members]] = FORBIDDEN
    return prices


def group_prices(study: Study, members: Members, prior: Prior, strengths: int) -> np.ndarray:
    """(1, p, width + 1) what a group pays for each edge of one graph for all its members."""
    rows, size = study.rows[members], study.variables
    correlations = np.tensordot(rows / rows.sum(), _correlations(study, members), axes=1)
    prices = np.zeros((1, size, study.width + 1))
    own = prior.price(
        rows.sum(), study.columns.kinds, correlations, strengths=strengths * _numbers(study)
    )
    if study.seen is not None:
        own = own / np.tensordot(rows / rows.sum(), 1 / study.overstatement[members], axes=1)
    prices[0, :, :-1] = np.where(study.allowed, own, FORBIDDEN)
    return prices


def _correlations(study: Study, members: Members) -> np.ndarray:
    """(k, p, width) of each variable with the column that each candidate is made from."""
    correlations = study.grams[members, : study.variables]
    return correlations[:, :, study.columns.sources[:-1]] if study.columns.groups else correlations


def _numbers(study: Study) -> np.ndarray | int:
    return study.columns.numbers if study.columns.groups else 1


def edge_rates(study: Study, edges: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """(count, KINDS) the share of each group's candidates that these (m, p, width) edges are."""
    who, effects, causes = np.nonzero(edges)
    cells = KINDS * groups[who] + study.columns.kinds[effects, causes]
    found = np.bincount(cells, minlength=KINDS * count).reshape(count, KINDS)
    possible = np.bincount(groups, minlength=count)[:, None] * study.possible_edges
    found[:, FORM] = 0  # so that their rate stays as guessed
    return np.minimum((found + 1) / (possible + 1 / Prior.guess(study).rates), 0.5)


def _noisiness(graphs: Graphs) -> float:
    """A multiple of what unlinked pairs keep of their squared correlation, given the parents.

    Exact measurements leave none. Noise in a mediator or a common cause leaves some in every such
    pair, and the most in those that would pass for edges.
    """
    study, size = graphs.study, graphs.study.variables
    kept = whole = 0.0
    for batch in study.batches:
        places = graphs.orders[batch].argsort(axis=1)
        unlinked = (places[:, None] < places[:, :, None]) & ~graphs.same_row[batch]
        squares = study.grams[batch, :size, :size] ** 2 * (unlinked & study.usable[batch, :, :size])
        rows = study.rows[batch, None, None]
        evidence = rows * np.log1p(np.abs(graphs.gains[batch, :, :size]))
        # Capped, so that an edge which is still missing counts for little.
        evidence = np.minimum(evidence, TUNING.clear**2 + 2 * TUNING.noisiness * rows * squares)
        by_chance = rows / np.maximum(rows - 3 - graphs.parents[batch].sum(axis=2)[:, :, None], 1)
        kept += np.vdot(evidence - by_chance, squares)
        whole += np.vdot(rows * squares, squares)
    # A few pairs say little, however many rows show them: the rest may all have become edges.
    weight = TUNING.noisiness_pairs * study.rows.sum()
    learned = (TUNING.noisiness_margin * kept + weight * TUNING.noisiness) / (whole + weight)
    return float(min(max(learned, 0), 2 * TUNING.noisiness))
