"""From the individuals' graphs to those of the population and its subgroups."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..model.graphs import Graphs, Levels
from ..score.price import Prior, edge_price, edge_rates, odds
from ..score.regression import fit_families
from ..score.total import Score
from ..tuning import TUNING
from .clusters import clusters, likeness

_PANEL = 512  # individuals who are clustered; the rest join the nearest, so time stays linear


class _Group(NamedTuple):
    """One group's part of `Levels`."""

    edges: np.ndarray
    having: np.ndarray
    lacking: np.ndarray
    charge: float  # for where it departs from the group above
    saving: float  # what that gains, after the charge


def learn_levels(graphs: Graphs, score: Score) -> Levels:
    """Give each group the edges that most of its members have, if that lowers the score."""
    if score.conditions and graphs.levels:  # the conditions' shared graph is searched, not counted
        return graphs.levels
    study, prior, shape = graphs.study, score.prior, graphs.study.allowed.shape
    labels = np.zeros(study.count, dtype=int)
    groups = [_Group(np.zeros(shape, dtype=bool), np.zeros(shape), np.zeros(shape), 0.0, 0.0)]
    if study.options.share_structure and study.count > 1:
        places = graphs.orders.argsort(axis=1)
        population = groups[0] = _group_of(graphs, places, prior, np.arange(study.count), groups[0])
        for members in _departing_alike(graphs.edges ^ population.edges):
            subgroup = _group_of(graphs, places, prior, members, population)
            # Among many individuals, some are bound to share an accident.
            naming = 2 * _log_choices(study.count, len(members))
            if subgroup.saving > naming:
                labels[members] = len(groups)
                groups.append(subgroup._replace(charge=subgroup.charge + naming))
    edges, having, lacking, charges, _ = map(np.array, zip(*groups, strict=True))
    rates = edge_rates(study, graphs.edges & ~edges[labels], labels, len(groups))
    least = prior.rates * np.exp(-TUNING.surcharge / 2) if edges.any() else prior.rates
    rates = np.minimum(np.maximum(rates, least), prior.rates)
    return Levels(labels, edges, having, lacking, rates, charges.sum())


def _group_of(
    graphs: Graphs, places: np.ndarray, prior: Prior, members: np.ndarray, above: _Group
) -> _Group:
    """The graph of the group `above`, with those changes that most members want and that pay."""
    study, size = graphs.study, graphs.study.variables
    majority = 2 * graphs.edges[members].sum(axis=0) - study.usable[members].sum(axis=0)
    wanted = effects, causes = np.nonzero(np.where(above.edges, majority < 0, majority > 0))
    if not len(effects):
        return above._replace(charge=0.0, saving=0.0)
    sources, numbers = study.columns.sources[causes], study.columns.numbers[wanted]
    dropped, kinds = above.edges[wanted], study.columns.kinds[wanted]

    # These tables have a line for each member, and a column for each change.
    who, rows = members[:, None], study.rows[members, None]
    usable, correlations = study.usable[who, effects, causes], study.grams[who, effects, sources]
    # For someone with the reverse, or with a path back, the gain is that of another edge.
    in_order = (sources >= size) | (places[who, sources % size] < places[who, effects])
    counted = usable & (graphs.edges[who, effects, causes] | in_order)
    squares = _evidence(graphs, members, effects, causes) * counted
    squares /= study.overstatement[who, effects, causes]
    # Chance gives each slope after the first a gain of 1.
    t = np.copysign(
        np.sqrt(np.maximum(squares - (numbers - 1), 0)), graphs.gains[who, effects, causes]
    )
    floors = (rows * prior.least_share(kinds, correlations)).mean(axis=0)
    having, lacking = _members_prices(t, counted.sum(axis=0), floors, prior.sparsity)
    having = np.where(dropped, above.having[wanted], having + TUNING.further_slope * (numbers - 1))
    lacking = np.where(dropped, above.lacking[wanted], lacking)

    edge_odds = odds(prior.rates)[kinds]
    alone = prior.price(
        rows,
        kinds,
        correlations,
        strengths=numbers,
        edge_odds=edge_odds + TUNING.surcharge,
        floor=TUNING.own_floor,
    )
    gain_as_member = np.maximum(squares - having, -lacking)
    gained = ((gain_as_member - np.maximum(squares - alone, 0)) * usable).sum(axis=0)
    charges = prior.sparsity * (edge_odds + np.log(len(members)))
    savings = np.where(dropped, -gained, gained) - charges

    pays = savings > 0
    changed, group = (effects[pays], causes[pays]), [each.copy() for each in above[:3]]
    for table, values in zip(group, (True, having, lacking), strict=True):
        table[changed] = (values * ~dropped)[pays]
    return _Group(group[0], group[1], group[2], charges @ pays, savings @ pays)


def _evidence(
    graphs: Graphs, members: np.ndarray, effects: np.ndarray, causes: np.ndarray
) -> np.ndarray:
    """(members, k) by how much each candidate lowers the cost, with its companions and forms."""
    study, columns = graphs.study, graphs.study.columns
    squares = graphs.t_squared(members[:, None], effects, causes)
    whole = (columns.numbers[effects, causes] > 1) | np.isin(
        causes, columns.sources[columns.plain : columns.observed]
    )
    if not columns.groups or not whole.any():
        return squares
    effects, causes, lines = effects[whole], causes[whole], np.arange(whole.sum())
    having = graphs.parents[members[:, None], effects]
    having[:, lines, causes] = having[:, lines, columns.sources[causes]] = True
    lacking = having & (columns.sources != causes[:, None])
    lacking[:, lines, causes] = False
    blocks, own = graphs.blocks(members)[0], np.arange(len(members))[:, None]
    fitted = fit_families(blocks, own, effects, np.array([lacking, having]))
    without, with_it = np.log(fitted.unexplained) + fitted.further
    squares[:, whole] = np.maximum(study.rows[members, None] * (without - with_it), 0)
    return squares


def _members_prices(
    t: np.ndarray, counts: np.ndarray, floors: np.ndarray, sparsity: float
) -> tuple[np.ndarray, np.ndarray]:
    """`having` and `lacking`, from (members, edges) t statistics, `counts` of them known."""
    counts, total, squares = np.maximum(counts, 1), t.sum(axis=0), (t**2).sum(axis=0)
    variance = (squares - total**2 / counts) / np.maximum(counts - 1, 1)
    # A member's t is near 0 without the edge and near `typical` with it. The bar lies between,
    # moved by the odds; below 0, its own rows could not show that it lacks the edge.
    typical = np.sqrt(np.maximum(squares / counts - 1, 1e-3))
    bar = np.maximum(typical / 2 - TUNING.member_odds / typical, -1.0)
    threshold = np.minimum(bar * np.abs(bar), 1 + np.log1p(typical**2))
    # A strength costs the less, the better the other members' strengths foretell it.
    strength = 1 + np.log(np.maximum(variance, 1))
    having = sparsity * edge_price(np.maximum(strength, threshold), floors)
    return having, having - np.maximum(threshold, 0) * sparsity - np.minimum(threshold, 0)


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
    shared = graphs.edges & graphs.levels.edges[0]
    most = 3 * shared.sum() > 2 * graphs.edges.sum()
    return bool(most and graphs.typical_evidence(shared) < TUNING.faint)


def edge_levels(graphs: Graphs) -> np.ndarray:
    """(m, p, width) each edge's position in `LEVELS`."""
    assert graphs.levels is not None
    shared = graphs.levels.edges
    by_group = np.where(shared[0], 2, shared).astype(np.int8)
    return graphs.edges * by_group[graphs.levels.groups]
