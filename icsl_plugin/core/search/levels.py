"""From the individuals' graphs to those of the population and its subgroups."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..model.columns import KINDS
from ..model.graphs import Graphs, Levels
from ..score.price import Prior, edge_rates
from ..score.support import Support, Terms, worth_weighing
from ..score.total import Score
from ..tuning import TUNING
from .clusters import clusters, likeness

_PANEL = 512  # individuals who are clustered; the rest join the nearest, so time stays linear


class _Group(NamedTuple):
    members: np.ndarray
    terms: Terms
    charge: float  # for its being a group
    saving: float  # of the score, after that charge


def learn_levels(graphs: Graphs, score: Score) -> Levels:
    """Give each group the edges that its members share, where that lowers the score."""
    if score.conditions and graphs.levels:  # the conditions' shared graph is searched, not counted
        return graphs.levels
    study, prior = graphs.study, score.prior
    labels, prices = np.zeros(study.count, dtype=int), np.zeros(graphs.edges.shape)
    groups = []
    if study.options.share_structure and study.count > 1:
        ancestors = graphs.ancestors()
        effects, causes = np.nonzero(worth_weighing(graphs, ancestors))
        groups = _Grouping(graphs, prior, ancestors, effects, causes).best() if len(effects) else []
    edges, usual = np.zeros((2, max(len(groups), 1), *study.allowed.shape), dtype=bool)
    for label, (members, terms, _, _) in enumerate(groups):
        labels[members], prices[members[:, None], effects, causes] = label, terms.prices
        edges[label, effects, causes], usual[label, effects, causes] = terms.shared, terms.usual
    rates = edge_rates(study, graphs.edges & ~edges[labels], labels, len(edges))
    least = _least_rates(prior) if usual.any() else prior.rates
    charge = sum(group.terms.dues.sum() + group.charge for group in groups)
    return Levels(labels, edges, usual, prices, rates.clip(least, prior.rates), charge)


class _Grouping:
    """Chooses the groups, and their terms for the edges that several individuals hold."""

    def __init__(
        self,
        graphs: Graphs,
        prior: Prior,
        ancestors: np.ndarray,
        effects: np.ndarray,
        causes: np.ndarray,
    ) -> None:
        self.graphs, self.prior, self.edges = graphs, prior, np.s_[:, effects, causes]
        self.runtime = graphs.study.runtime
        of_most = 2 * graphs.edges.sum(axis=0) > graphs.study.usable.sum(axis=0)
        self.rates = self._rates(self._counts(graphs.edges & ~of_most), graphs.study.count)
        self.everyone = Support.of(graphs, prior, ancestors, effects, causes, self.rates)

    def best(self) -> list[_Group]:
        """The population, and then any subgroups."""
        whole = self._population()
        if not (subgroups := self._subgroups(whole.terms)):
            return [whole]
        # The edges of a minority may be those of a subgroup, so the two accounts compete.
        split = [self._the_rest(whole.terms, subgroups), *subgroups]
        return max([whole], split, key=lambda groups: sum(group.saving for group in groups))

    def _population(self) -> _Group:
        everyone, members = self.everyone, np.arange(self.graphs.study.count)
        offer = everyone.shared(
            self.prior, everyone.usual(), everyone.of_several(), TUNING.held_by_all, self.runtime
        )
        terms, saving = everyone.improved(everyone.apart(), offer)
        charge = self._price_of_the_rest(terms.shared.sum())
        if saving > charge:
            return _Group(members, terms, charge, saving - charge)
        return _Group(members, everyone.apart(), 0.0, 0.0)

    def _subgroups(self, population: Terms) -> list[_Group]:
        departures = self.graphs.edges.copy()
        departures[self.edges] ^= population.usual
        inherited = population.where(population.usual, self.everyone.apart())
        found = (
            self._subgroup(each, inherited.only(each)) for each in _departing_alike(departures)
        )
        return [group for group in found if group]

    def _subgroup(self, members: np.ndarray, inherited: Terms) -> _Group | None:
        """The population's terms with those changes that most members want, if they pay."""
        theirs, prior = self.everyone.only(members), self.prior
        usual = theirs.usual()
        if np.count_nonzero(usual != inherited.usual) < 2:  # one edge only has a prevalence
            return None
        offer = theirs.shared(prior, usual, False, TUNING.held_by_subgroup, self.runtime)
        # It takes as much to drop an edge of the population as to add one.
        offer.dues[:] += (inherited.usual & ~usual) * prior.sparsity * theirs.odds / len(members)
        terms, saving = theirs.improved(inherited, offer)
        changes = np.count_nonzero(terms.usual != inherited.usual)
        # Among many individuals, some are bound to share an accident.
        charge = 2 * _log_choices(self.graphs.study.count, len(members))
        charge += self._price_of_the_rest(changes)
        by_rates = self._saved_on_own_edges(members, terms)
        if changes < 2 or saving + by_rates <= charge:
            return None
        in_all = (theirs.gains(terms) - theirs.gains(theirs.apart())).sum()
        return _Group(members, terms, charge, in_all + by_rates - charge)

    def _the_rest(self, population: Terms, subgroups: list[_Group]) -> _Group:
        """They keep the population's usual edges, and a minority of them may share others."""
        grouped = np.concatenate([group.members for group in subgroups])
        members = np.delete(np.arange(self.graphs.study.count), grouped)
        theirs = self.everyone.only(members)
        rare = theirs.of_several() & ~population.usual
        offer = theirs.shared(
            self.prior, np.zeros_like(rare), rare, TUNING.held_by_all, self.runtime
        )
        terms = population.only(members).where(
            population.usual, theirs.improved(theirs.apart(), offer)[0]
        )
        charge = self._price_of_the_rest(terms.shared.sum())
        saving = (theirs.gains(terms) - theirs.gains(theirs.apart())).sum()
        return _Group(members, terms, charge, saving - charge)

    def _price_of_the_rest(self, edges: int) -> float:
        """What it takes to say that a group has so many edges and no others.

        Without it, any two graphs would gain by pooling the edges that they share by chance.
        """
        of_a_whole_graph = 2 * self.prior.rates @ self.graphs.study.possible_edges
        return min(TUNING.founding * edges, of_a_whole_graph)

    def _saved_on_own_edges(self, members: np.ndarray, terms: Terms) -> float:
        """A subgroup's members have fewer edges of their own, so lacking one costs them less."""
        own = self.graphs.edges[members]
        own[self.edges] &= ~terms.shared
        counts = self._counts(own)
        lacking = len(members) * self.graphs.study.possible_edges - counts
        before, after = self.rates, self._rates(counts, len(members))
        return 2 * (counts @ np.log(after / before) + lacking @ np.log((1 - after) / (1 - before)))

    def _counts(self, edges: np.ndarray) -> np.ndarray:
        """(KINDS,) of these (k, p, width) edges."""
        kinds = self.graphs.study.columns.kinds
        counts = np.bincount(kinds.ravel(), edges.sum(axis=0).ravel(), KINDS)
        return counts * (self.graphs.study.possible_edges > 0)

    def _rates(self, counts: np.ndarray, members: int) -> np.ndarray:
        possible = members * self.graphs.study.possible_edges
        rates = (counts + 1) / (possible + 1 / self.prior.rates)
        return np.minimum(np.maximum(rates, _least_rates(self.prior)), self.prior.rates)


def _least_rates(prior: Prior) -> np.ndarray:
    return prior.rates * np.exp(-TUNING.surcharge / 2)


def _log_choices(count: int, chosen: int) -> float:
    return float(gammaln(count + 1) - gammaln(count - chosen + 1) - gammaln(chosen + 1))


def _departing_alike(departures: np.ndarray) -> list[np.ndarray]:
    """Sets of two or more individuals whose (m, p, width) departures are alike."""
    count = len(departures)
    if count < 3 or not departures.any():
        return []
    panel = np.arange(0, count, -(-count // _PANEL))
    alike = likeness(departures, panel)
    labels = clusters(1 - alike[panel], limit=1 - TUNING.likeness)
    if len(panel) < count:
        near = alike.max(axis=1) > TUNING.likeness
        labels = np.where(near, labels[alike.argmax(axis=1)], len(panel) + np.arange(count))
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def rests_on_population(graphs: Graphs) -> bool:
    """Whether most edges are the population's, and too faint for one individual to find alone."""
    if graphs.levels is None:
        return False
    shared = graphs.edges & graphs.levels.usual[0]
    most = 3 * shared.sum() > 2 * graphs.edges.sum()
    return bool(most and graphs.typical_evidence(shared) < TUNING.faint)
