"""From the individuals' graphs to those of the population and its subgroups."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.special import gammaln

from ..model.graphs import Graphs, Levels
from ..score.penalties import edge_rates, odds
from ..score.total import Score
from ..tuning import TUNING

_PANEL = 512  # individuals who are clustered; the rest join the nearest, so time stays linear


class _Changes(NamedTuple):
    """Edges that groups gain or lose, each with its line of `Levels` and what it saves."""

    at: tuple[np.ndarray, ...]  # group, effect, cause
    having: np.ndarray  # these two are 0 for an edge that is lost
    lacking: np.ndarray
    charges: np.ndarray
    savings: np.ndarray


def learn_levels(graphs: Graphs, score: Score) -> Levels:
    """Give each group the edges that most of its members have, if that lowers the score."""
    study, rates, shape = graphs.study, score.prior.rates, (1, *graphs.study.allowed.shape)
    groups, empty = np.zeros(study.count, dtype=int), np.zeros(shape, dtype=bool)
    levels = Levels(groups, empty, np.zeros(shape), np.zeros(shape), rates[None], 0.0)
    if study.options.share_structure and study.count > 1:
        levels = _changed(levels, 1, _departing(graphs, score, groups, levels))
        kin = _kin(graphs.edges ^ levels.edges[0])
        if (kin >= 0).any():
            levels = _with_subgroups(levels, kin, _departing(graphs, score, kin, levels))
    own = graphs.edges & ~levels.edges[levels.groups]
    departures = edge_rates(study, own, levels.groups, len(levels.edges))
    least = rates * np.exp(-TUNING.surcharge / 2) if levels.edges.any() else rates
    return levels._replace(rates=np.minimum(np.maximum(departures, least), rates))


def _changed(above: Levels, count: int, changes: _Changes) -> Levels:
    """`count` copies of the population's graph, with the changes made."""
    edges, having, lacking = (each[:1].repeat(count, axis=0) for each in above[1:4])
    edges[changes.at] ^= True
    having[changes.at], lacking[changes.at] = changes.having, changes.lacking
    charge = above.charge + changes.charges.sum()
    return Levels(above.groups, edges, having, lacking, above.rates, charge)


def _with_subgroups(population: Levels, kin: np.ndarray, changes: _Changes) -> Levels:
    """Make a subgroup of each set of kin whose changes save more than naming its members costs."""
    count, sizes = len(kin), np.bincount(kin[kin >= 0])
    # Among many individuals, some are bound to share an accident.
    naming = 2 * (gammaln(count + 1) - gammaln(count - sizes + 1) - gammaln(sizes + 1))
    founded = np.bincount(changes.at[0], changes.savings, len(sizes)) > naming
    numbers, made = founded.cumsum() * founded, founded[changes.at[0]]
    at = numbers[changes.at[0][made]], changes.at[1][made], changes.at[2][made]
    changes = _Changes(at, *(each[made] for each in changes[1:]))
    levels = _changed(population, founded.sum() + 1, changes)
    return levels._replace(
        groups=numbers[kin] * (kin >= 0), charge=levels.charge + naming @ founded
    )


def _departing(graphs: Graphs, score: Score, labels: np.ndarray, above: Levels) -> _Changes:
    """The changes to the population's graph that pay, for each set with one label from 0."""
    study, size, sparsity = graphs.study, graphs.study.variables, graphs.study.options.sparsity
    sizes = np.bincount(labels[labels >= 0])
    members, firsts = labels.argsort(kind="stable")[-sizes.sum() :], sizes.cumsum() - sizes
    votes = 2 * graphs.edges[members].astype(np.int8) - study.usable[members]
    votes = np.add.reduceat(votes, firsts, dtype=np.int32)
    changes = sets, effects, causes = np.nonzero(np.where(above.edges[0], votes < 0, votes > 0))
    dropped, kinds, counts = above.edges[0, effects, causes], study.kinds[changes[1:]], sizes[sets]
    # From here on, there is an entry for each change and each member that it concerns.
    change = np.arange(len(sets)).repeat(counts)
    who = members[np.arange(len(change)) + (firsts[sets] - counts.cumsum() + counts)[change]]
    at = _, effects, causes = who, effects[change], causes[change]

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(change, values, len(sets))

    rows, usable, gains = study.rows[who], study.usable[at], graphs.gains[at]
    # For someone with the reverse, or with a path back, the gain is that of another edge.
    places = graphs.orders.argsort(axis=1)
    in_order = (causes >= size) | (places[who, causes % size] < places[who, effects])
    counted = usable & (graphs.edges[at] | in_order)
    squares = rows * np.log1p(np.abs(gains)) * counted
    floors = rows * score.prior.floors(study.grams[at], kinds[change])
    moments = summed(counted), summed(np.sign(gains) * np.sqrt(squares)), summed(squares)
    having, lacking = _members_costs(*moments, summed(floors) / counts)
    having = np.where(dropped, above.having[0][changes[1:]], having)
    lacking = np.where(dropped, above.lacking[0][changes[1:]], lacking)

    edge_odds = odds(score.prior.rates)[kinds]
    alone = score.prior.price(rows) + edge_odds[change] + TUNING.surcharge
    alone = np.hypot(alone, TUNING.alone * floors)
    as_member = np.maximum(squares - sparsity * having[change], -lacking[change])
    gained = summed((as_member - np.maximum(squares - sparsity * alone, 0)) * usable)
    charges = sparsity * (edge_odds + np.log(counts))
    savings = np.where(dropped, -gained, gained) - charges
    made, found = savings > 0, (having * ~dropped, lacking * ~dropped, charges, savings)
    return _Changes(tuple(each[made] for each in changes), *(each[made] for each in found))


def _members_costs(
    number: np.ndarray, total: np.ndarray, squares: np.ndarray, floors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`having` and `lacking`, from the number, sum and sum of squares of members' t statistics."""
    number = np.maximum(number, 1)
    power = squares / number
    variance = (squares - total**2 / number) / np.maximum(number - 1, 1)
    # A member's t is near 0 without the edge and near `typical` with it. The bar lies between,
    # moved by the odds; below 0, its own rows could not show that it lacks the edge.
    typical = np.sqrt(np.maximum(power - 1, 1e-3))
    bar = np.maximum(typical / 2 - TUNING.member_odds / typical, -1.0)
    threshold = np.minimum(bar * np.abs(bar), 1 + np.log1p(typical**2))
    # A strength costs the less, the better the other members' strengths foretell it.
    having = np.hypot(np.maximum(1 + np.log(np.maximum(variance, 1)), threshold), floors)
    return having, having - threshold


def likeness(edges: np.ndarray, panel: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The F1 between each of the (k, p, width) graphs and each on the panel."""
    # Half of it is the skeleton's, so that a few flipped edges do not part a group.
    either, size, used = edges.copy(), edges.shape[1], edges.any(axis=0)
    either[:, :, :size] |= edges[:, :, :size].swapaxes(1, 2)
    directed, either = (each[:, used].astype(np.float32) for each in (edges, either))
    sizes = directed.sum(axis=1, dtype=float)
    return directed @ (directed + either)[panel].T / (sizes[:, None] + sizes[panel] + 1)


def rests_on_population(graphs: Graphs) -> bool:
    """Whether most edges are the population's, and too faint for one individual to find alone."""
    if graphs.levels is None:
        return False
    shared = graphs.edges & graphs.levels.edges[0]
    most = 3 * shared.sum() > 2 * graphs.edges.sum()
    return bool(most and graphs.typical_evidence(shared) < TUNING.faint)


def _kin(departures: np.ndarray) -> np.ndarray:
    """(m,) numbers for sets of two or more who depart from the population alike; otherwise -1."""
    count = len(departures)
    if count < 3 or not departures.any():
        return np.full(count, -1)
    panel = np.arange(0, count, -(-count // _PANEL))
    alike = likeness(departures, panel)
    labels = clusters(1 - alike[panel], 1 - TUNING.kin_likeness)
    if len(panel) < count:
        near = alike.max(axis=1) > TUNING.kin_likeness
        labels = np.where(near, labels[alike.argmax(axis=1)], len(panel) + np.arange(count))
    several = np.bincount(labels) > 1
    return np.where(several, several.cumsum() - 1, -1)[labels]


def clusters(distances: np.ndarray, limit: float) -> np.ndarray:
    """Label each by the first member of its cluster, when average linkage stops at `limit`."""
    count = len(distances)
    upper = np.arange(count)[:, None] < np.arange(count)
    sets = [[k] for k in range(count)]
    labels = np.arange(count)
    # `fcluster` would spend ten times as long on checking the tree.
    for first, second, height, _ in linkage(np.maximum(distances[upper], 0), "average").tolist():
        if height > limit:
            break
        sets.append(sets[int(first)] + sets[int(second)])
        labels[sets[-1]] = min(sets[-1])
    return labels


def edge_levels(graphs: Graphs) -> np.ndarray:
    """(m, p, width) each edge's position in `LEVELS`."""
    assert graphs.levels is not None
    shared = graphs.levels.edges
    return (graphs.edges * np.where(shared[0], 2, shared)[graphs.levels.groups]).astype(np.int8)
