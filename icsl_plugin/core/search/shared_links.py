"""The links that show only in what the individuals share, which the environment would absorb.

Twelve stations measure one wind, each with its own error, and that wind drives the smog. No
station's error reaches its smog, so the score has no use for an edge. But the two components of the
environment then depend on each other, and that is a finding.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..curves import edge_shapes
from ..dags import causal_order, descendants, reachability
from ..evidence.hearing import Hearing, SharedLinks
from ..evidence.reversals import Reversals
from ..evidence.testimony import weaker
from ..model.columns import SAME_ROW
from ..model.graphs import Graphs
from ..score.price import Prior
from ..score.total import Score
from ..tuning import TUNING
from .gate import State
from .sweeps import refit, restate


class Link(NamedTuple):
    cause: int
    effect: int
    holders: np.ndarray


def keep_shared_links(graphs: Graphs, acyclic: State, errors: np.ndarray) -> SharedLinks | None:
    """Add the links, if there are any, to graphs whose strengths and `errors` are final."""
    links = [] if acyclic.score.conditions else list(_absorbed_links(graphs))
    if not links or (heard := _heard(links, acyclic)) is None:
        return None
    return SharedLinks(_with_strengths(graphs, heard[0], errors), heard[1])


def _heard(links: list[Link], acyclic: State) -> tuple[list[Link], Hearing] | None:
    """The links, each pointing as the witnesses lean, and their hearing."""
    graphs, score = acyclic.graphs, acyclic.score
    if (hearing := _hearing_on(graphs, score, links)) is None:
        return None
    claims, leaning = hearing.claims, np.zeros(graphs.same_row.shape[1:])
    np.add.at(leaning, (claims.effects, claims.causes), hearing.leaning())
    leaning = (leaning - leaning.T).round(4)
    links.sort(key=lambda link: -abs(leaning[link.effect, link.cause]))
    for k, (cause, effect, holders) in enumerate(links):
        if leaning[effect, cause] < 0:
            links[k] = Link(effect, cause, holders)
    return links, _hearing_on(graphs, score, links) or hearing


def _with_strengths(graphs: Graphs, links: list[Link], errors: np.ndarray) -> np.ndarray:
    """Add the links to the graphs, and return their (m, p, p) mask.

    A link's strength is the plain slope of what the effect's other parents leave. Its standard
    error is written to the (m, p, width) `errors`.
    """
    study, added = graphs.study, _add(graphs, links)
    residuals = graphs.residuals(np.s_[:])
    errors *= graphs.regressors
    for i, effect in np.argwhere(added.any(axis=2)):
        causes, left = np.flatnonzero(added[i, effect]), residuals[i, effect]
        inverse = np.linalg.pinv(study.grams[i][np.ix_(causes, causes)])
        covariances = study.paired_series[i, causes] @ left / study.used[i]
        slopes = graphs.coefficients[i, effect, causes] = inverse @ covariances
        variance = max(left @ left / study.used[i] - slopes @ covariances, 0.0)
        errors[i, effect, causes] = np.sqrt(variance * inverse.diagonal() / study.rows[i])
    restate(graphs)
    return added


def _absorbed_links(graphs: Graphs) -> Iterator[Link]:
    """The unlinked pairs that the typical individual's rows would show without an environment."""
    study, environment = graphs.study, graphs.environment
    if environment is None:
        return
    size, allowed, shapes = study.variables, study.constraints.allowed, edge_shapes(graphs)
    plain = ~study.common & ~np.isin(np.arange(size), list(study.contrasts))
    # (m, p) how much of each residual is shared, as a correlation.
    shares = environment.loadings / np.sqrt(environment.loadings**2 + environment.noise)
    noisy = Prior.guess(study)._replace(noisiness=2 * TUNING.noisiness)
    for stimulus, series in enumerate(environment.mean):
        members = np.flatnonzero(environment.stimulus == stimulus)
        rows, typical = study.rows[members].mean(), np.median(np.abs(shares[members]), axis=0)
        shown = _direct_correlations(series, rows) * typical * typical[:, None]
        # Noise in a mediator links the shared parts too, so the floor is at its highest.
        correlations = np.abs(study.grams[members, :size, :size]).mean(axis=0)
        price = noisy.price(rows, SAME_ROW, correlations, floor=TUNING.own_floor) + TUNING.clear
        evidence = -rows * np.log1p(-(shown**2)) * plain * plain[:, None] * (allowed | allowed.T)
        places = graphs.orders[members].argsort(axis=1).mean(axis=0)
        for pair in np.argwhere(np.triu(evidence > price, 1)):
            cause, effect = pair[places[pair].argsort(kind="stable")]
            # A much weaker edge is a mere remnant of the link.
            both_ways = members[:, None], pair, pair[::-1]
            is_firm = 2 * np.abs(graphs.strengths[both_ways]) > abs(shown[effect, cause])
            is_firm |= study.required[pair, pair[::-1]] | (shapes[both_ways] != 0)
            linked = (graphs.same_row[both_ways] & is_firm).any(axis=1)
            has_part = np.abs(shares[members][:, pair].prod(axis=1)) > typical[pair].prod() / 2
            if 2 * linked.sum() <= len(members):
                yield Link(cause, effect, members[has_part & ~linked])


def _direct_correlations(series: np.ndarray, rows: float) -> np.ndarray:
    """(p, p) between components, as far as they remain given all the others, and without them.

    So neither a factor behind all components nor an effect of two of them makes a link.
    """
    unit = series / np.sqrt((series**2).sum(axis=1, keepdims=True) + 1e-12)
    correlations = unit @ unit.T * ~np.eye(len(series), dtype=bool)
    precision = np.linalg.inv(correlations + (1 + 1e-6) * np.eye(len(series)))
    partial = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    spare = max(1 - len(series) / rows, 0.0)  # the share of the rows that the others leave
    return weaker(correlations, partial * np.sqrt(spare))


def _hearing_on(graphs: Graphs, score: Score, links: list[Link]) -> Hearing | None:
    linked = graphs.copy()
    added = _add(linked, links)
    refit(linked)
    return Hearing(Reversals(linked, score), absorbed=added) if added.any() else None


def _add(graphs: Graphs, links: list[Link]) -> np.ndarray:
    """Give the graphs these edges, reversed where they must be, and return their mask."""
    study, added = graphs.study, np.zeros(graphs.same_row.shape, dtype=bool)
    constraints = study.constraints
    for *ends, holders in links:
        for i in holders:
            edges = graphs.same_row[i]
            edges[ends, ends[::-1]], graphs.coefficients[i, ends, ends[::-1]] = False, 0.0
            for cause, effect in (ends, ends[::-1]):
                unlinked = not (edges[effect, cause] or edges[cause, effect])
                closes_a_loop = descendants(edges | constraints.precedes, effect)[cause]
                if unlinked and study.usable[i, effect, cause] and not closes_a_loop:
                    edges[effect, cause] = True
                    obeyed = not constraints.has_paths or constraints.paths_hold_in(edges)
                    edges[effect, cause] = added[i, effect, cause] = obeyed
    for i in np.flatnonzero(added.any(axis=(1, 2))):
        reach = reachability(graphs.same_row[i] | constraints.precedes)
        graphs.orders[i] = causal_order(reach & ~reach.T, np.argsort(graphs.orders[i]))
    if graphs.levels is not None:
        shared = graphs.levels.edges.copy()
        shared[:, :, : study.variables] |= 2 * added.sum(axis=0) > study.count
        graphs.levels = graphs.levels._replace(edges=shared)
    return added
