"""First graphs. Each start escapes traps that hold the others, and the best one goes on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..dags import causal_order
from ..model.environment import Environment
from ..model.graphs import Graphs
from ..model.study import Study
from ..paper import j_orders
from ..score.total import Score
from ..tuning import TUNING
from .clusters import agreement
from .gate import Search, State
from .levels import learn_levels, rests_on_population
from .population import are_alike, population_graph
from .strengths import solve_strengths
from .sweeps import refit, sweep


def started(study: Study, depth: int = 0, remembering: bool = False) -> Search:
    """A search that stands at the best start."""
    score, starts = replace(Score.first(study), remembering=remembering), []
    if study.skew or are_alike(study):
        study.runtime.stage("the population's graph")
        shared, skew = population_graph(study, score)
        score = replace(score, skew=skew)
        if study.options.share_structure and shared.parents.any():
            starts.append(from_population(study, shared, score))
    if not (starts and (study.is_wide or rests_on_population(starts[0]))):
        study.runtime.stage("separate graphs")
        starts += _separately(study, score, alike=bool(starts))
    return _from_the_best(starts, score, depth)


def _from_the_best(starts: list[Graphs], score: Score, depth: int) -> Search:
    """Each individual may then take what suits it from the other starts."""
    last = starts[-1]
    score = score.with_prior_of(last).with_shapes_of(last)
    for graphs in starts:
        graphs.levels = learn_levels(graphs, score)
    if len(starts) == 1:
        return Search(State(last, score), depth)
    # An environment hides how far a start is from rest, since it follows the residuals.
    for graphs in starts:
        solve_strengths(graphs)
    best, *others = sorted(starts, key=score)
    if best is not last:
        score = score.with_prior_of(best).with_shapes_of(best)
    search, merged = Search(State(best, score), depth), best.copy()
    sweep(merged, score, rivals=others)
    search.offer("merging the starts", State(merged, score))
    return search


def from_population(study: Study, shared: Graphs, score: Score) -> Graphs:
    """Everyone starts with the population's graph, and departs from it."""
    graphs = Graphs.empty(study)
    graphs.orders[:], graphs.edges[:] = shared.orders, shared.edges & study.usable
    refit(graphs, afresh=True)
    graphs.levels = learn_levels(graphs, score)
    sweep(graphs, score.with_prior_of(graphs))
    return graphs


def _separately(study: Study, score: Score, alike: bool) -> list[Graphs]:
    """Graphs that the individuals find with no help from a group.

    Unless they are `alike`, no start from the population's graph stands behind these.
    """
    score = score if alike else score.assuming_no_noise()
    if not study.aligned:
        return [_from_unaligned(study, score)]
    found = []
    if alike or study.count <= TUNING.few:
        found.append(_loosened(_from_no_environment(study, score), score))
    if graphs := _from_unmixing(study, score):
        unmixed = graphs.edges.copy()
        found.append(_loosened(graphs, score))
        # Where the unmixing has worked, the search changes little.
        if agreement(unmixed, graphs.edges) >= TUNING.agreement:
            return found
    return [*found, _loosened(_from_no_edges(study, score), score)]


def _from_no_environment(study: Study, score: Score) -> Graphs:
    """Ignore the environment at first: it would absorb an edge that everybody has."""
    graphs = Graphs.empty(study)
    sweep(graphs, score, passes=1)
    graphs.attach_environment()
    sweep(graphs, score, passes=1)
    return graphs


def _loosened(graphs: Graphs, score: Score) -> Graphs:
    """Let in parents that only pay off together, which loosens the order; then prune again."""
    score = score.with_prior_of(graphs)
    solve_strengths(graphs)  # until then, the environment has taken up errors that many share
    if graphs.study.has_rows_to_spare:
        sweep(graphs, score, passes=1, discount=TUNING.lenient)
    sweep(graphs, score)
    return graphs


def _from_unaligned(study: Study, score: Score) -> Graphs:
    graphs = Graphs.empty(study)
    sweep(graphs, score, discount=TUNING.lenient if study.has_rows_to_spare else 1.0)
    return _loosened(graphs, score.with_shapes_of(graphs))


def _from_no_edges(study: Study, score: Score) -> Graphs:
    """Take the data themselves as residuals. This needs the fewest rows."""
    graphs = Graphs.empty(study)
    graphs.attach_environment()
    sweep(graphs, score, passes=1)
    return graphs


def _from_unmixing(study: Study, score: Score) -> Graphs | None:
    """Take ICSL-J's orders and residuals. Best at low noise."""
    enough = study.rows.min() > TUNING.unmixing_rows * study.variables
    if not enough or (found := shared_unmixing(study)) is None:
        return None
    graphs, (places, unmixing) = Graphs.empty(study), found
    graphs.orders[:] = [causal_order(study.constraints.precedes, place) for place in places]
    residuals = unmixing @ study.paired_series[:, : study.variables]
    unseen, stimulus = np.zeros(places.shape), np.zeros(study.count, int)
    graphs.environment = Environment.of(
        residuals, unseen, study.paired_present, stimulus, ~study.common
    )
    sweep(graphs, score, passes=0)
    return graphs


def shared_unmixing(study: Study) -> tuple[np.ndarray, np.ndarray] | None:
    """ICSL-J's (m, p) places in the order and (m, p, p) unmixing, where there are rows enough.

    It needs every column, so those who lack one start from the data as they are.
    """
    varying = study.varying[:, : study.variables]
    private = np.flatnonzero(~study.common & varying.any(axis=0))
    complete = np.flatnonzero(varying[:, private].all(axis=1))[:, None]
    if min(len(private), len(complete)) < 2 or study.rows.min() <= len(private):
        return None
    try:
        orders, found = j_orders(study.paired_series[complete, private].swapaxes(1, 2))
    except np.linalg.LinAlgError:
        return None
    places = np.full((study.count, study.variables), -1.0)
    places[:, private] = np.argsort(orders, axis=1).mean(axis=0)
    places[complete, private] = np.argsort(orders, axis=1)
    unmixing = np.tile(np.eye(study.variables), (study.count, 1, 1))
    unmixing[complete[:, :, None], private[:, None], private] = found
    return places, unmixing
