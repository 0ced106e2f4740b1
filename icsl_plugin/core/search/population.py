"""One graph for everyone, from their rows stacked into one block."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..dags import causal_order
from ..model.graphs import Graphs
from ..model.study import Study
from ..score.skew import SkewContrast
from ..score.total import Score
from ..tuning import TUNING
from .best_graphs import UNTIL_SETTLED, Start, best_graphs
from .sweeps import refit

_ALL = np.s_[:]
_ONE_BLOCK = np.zeros((1, 1), dtype=np.int64)


def are_alike(study: Study) -> bool:
    """Whether two individuals have half of the population's strongest correlations in common.

    Otherwise one graph for everyone would only average unlike ones.
    """
    size, count = study.variables, study.count
    if count == 1:
        return True
    correlations = study.grams[:, :size][:, study.allowed]
    sums = correlations.sum(axis=0) ** 2
    strongest = sums.argsort()[-2 * size :]
    squares = (correlations[:, strongest] ** 2).sum()
    between = (sums[strongest].sum() - squares) / (count - 1)
    return bool(2 * between >= squares - len(strongest) * (1 / study.rows).sum())


def population_graph(
    study: Study, score: Score, noise_is_known: bool = False
) -> tuple[Graphs, SkewContrast]:
    """The graph, as that of one individual, and its pairs' contrasts under the skew."""
    repeats = _repeats(study)
    # Each member will fit a strength of its own, which chance alone improves by 1.
    stack = _Stack(study.count / repeats, score)
    graph, _ = stack.search(Graphs.empty(_stacked(study, repeats)), loosen=True)
    # With clear rows, the individuals' sweeps will measure the noise.
    share = study.rows.mean() / graph.study.rows[0]
    clear = graph.parents.any() and share * graph.typical_evidence(graph.edges) > 2 * TUNING.faint
    if clear and not noise_is_known:
        stack.score = score.assuming_no_noise()
        graph, _ = stack.search(graph, loosen=True)
    skew = SkewContrast.of(study, graph.same_row[0])
    if study.skew:
        skew = skew.assuming(study.skew, trusted=True)
    elif skew.clear:
        skew = _with_likelier_sign(study, stack, skew, graph)
    if graph.parents.any() and not skew.sign:
        stack.score = stack.score.with_shapes_of(graph)
    graph, value = stack.search(graph, skew)
    other, others_value = stack.search(_back_to_front(graph), skew, loosen=True)
    return other if others_value < value - TUNING.decisive else graph, skew


def _back_to_front(graph: Graphs) -> Graphs:
    """No edges, and the opposite order. Single moves do not undo a chain that all points wrong."""
    start = Graphs.empty(graph.study)
    start.orders[:] = causal_order(graph.study.constraints.precedes, -np.argsort(graph.orders[0]))
    return start


class _Stack:
    """Searches the stacked rows."""

    def __init__(self, surcharge: float, score: Score) -> None:
        self.surcharge, self.score = surcharge, score

    def search(
        self, start: Graphs, skew: SkewContrast | None = None, loosen: bool = False
    ) -> tuple[Graphs, float]:
        """The best graph from this start, and its score. `loosen` first lets in surplus parents."""
        graph, study = start.copy(), start.study
        cost = self.score.cost(study, _ALL, graph.blocks(_ALL)[0])
        prices = self.score.prices(graph, _ALL)
        prices[:, :, :-1] += self.surcharge * study.columns.numbers
        starts = [(graph.orders, graph.parents)]
        if loosen and study.has_rows_to_spare:
            found = best_graphs(study, cost, _ONE_BLOCK, TUNING.lenient * prices, starts, passes=1)
            starts = [(found.orders, found.parents)]
        if skew and skew.sign:
            prices[:, :, : study.variables] += skew.prices
            starts.append(_along_the_skew(graph, skew))
        found = best_graphs(study, cost, _ONE_BLOCK, prices, starts, UNTIL_SETTLED)
        graph.orders, graph.parents = found.orders, found.parents
        refit(graph)
        return graph, float(found.scores[0])


def _stacked(study: Study, repeats: float) -> Study:
    rows = study.rows.sum()
    return replace(
        study,
        borders=study.borders[[0, -1]],
        grams=np.einsum("i,ijk->jk", study.rows / rows, study.grams)[None],
        worth=np.array([rows / study.used.sum() / repeats]),
        aligned=False,
    )


def _repeats(study: Study) -> float:
    """How many times over the stacked rows count one accident of a shared environment."""
    if not study.aligned or study.common.all():
        return 1.0
    summed, count = study.summed_series[~study.common], study.count
    between = np.maximum((summed**2).sum(axis=1) - count, 0) / (count * (count - 1))
    return float(1 + (count - 1) * between.mean() ** 2)


def _with_likelier_sign(
    study: Study, stack: _Stack, skew: SkewContrast, neutral: Graphs
) -> SkewContrast:
    """Either sign gives a graph. The true one fits better, and its roots have that skew."""
    values = study.series[: study.variables]
    # One individual's skew is seen to repeat over stretches of its rows instead.
    borders = study.borders if study.count > 1 else np.linspace(0, len(study.present), 5, dtype=int)
    used = np.maximum(np.add.reduceat(study.present, borders[:-1], dtype=float), 1)
    cubes = np.add.reduceat(values * values * values, borders[:-1], axis=1) / used
    fits, of_roots = [], np.zeros(len(used))
    for sign in (1, -1):
        graph, fit = stack.search(neutral, skew.assuming(sign))
        edges = graph.same_row[0]
        roots = edges.any(axis=0) & ~edges.any(axis=1) & ~study.coarse
        of_roots += cubes[roots].sum(axis=0) / max(roots.sum(), 1)
        fits.append(fit)
    t = of_roots.mean() / (of_roots.std(ddof=1) + 1e-12) * np.sqrt(len(of_roots))
    # An inexact model may give either graph one edge more.
    doubtful = stack.surcharge + TUNING.least_effect * study.rows.sum() + 2 * TUNING.decisive
    by_fit = np.sign(fits[1] - fits[0]) * max(abs(fits[1] - fits[0]) - doubtful, 0)
    evidence = t * abs(t) + by_fit
    # In doubt the marks ignore it, and it only breaks ties; most drives are bounded below.
    sign = -1 if evidence < -TUNING.decisive else 1
    return skew.assuming(sign, trusted=abs(evidence) > TUNING.decisive)


def _along_the_skew(graph: Graphs, skew: SkewContrast) -> Start:
    """An order that follows the clearest contrasts. Single moves do not turn a long chain round."""
    constraints, size = graph.study.constraints, graph.study.variables
    wanted = constraints.enforce(skew.prices.T > 0, skew.prices.T) | constraints.precedes
    parents = graph.parents.copy()
    parents[0, :, :size] |= graph.same_row[0].T
    return causal_order(wanted, np.argsort(graph.orders[0]))[None], parents
