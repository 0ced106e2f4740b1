"""The family cost and the order search, each against a naive numpy version."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import logsumexp

from icsl_plugin.core.model.columns import CURVED, LEVELS, Group
from icsl_plugin.core.model.groups import orthonormal, widened, with_groups
from icsl_plugin.core.score import shape
from icsl_plugin.core.score.cost import Cost, crowding
from icsl_plugin.core.score.price import FORBIDDEN, REQUIRED
from icsl_plugin.core.score.regression import fit_families
from icsl_plugin.core.score.total import Score
from icsl_plugin.core.search import appraisals
from icsl_plugin.core.search.best_graphs import best_graphs

EVEN = np.full((4, shape.DENSITIES), 1 / shape.DENSITIES)


class Task:
    """One graph for some of the four individuals of `graphs`."""

    def __init__(self, graphs, members=(1,), shapes=None):
        self.study, self.members, self.shapes = graphs.study, list(members), shapes
        self.blocks = graphs.blocks(np.s_[:])[0]
        (self.prices,) = Score.first(self.study).prices(graphs, np.array(members[:1]))

    def search(self, order, parents, passes=0, sliding=True):
        cost = Cost.of(self.study, self.blocks, self.shapes, together=len(self.members))
        starts = [(np.array([order]), parents[None])]
        members, prices = np.array([self.members]), self.prices[None]
        found = best_graphs(self.study, cost, members, prices, starts, passes, sliding)
        (order,), (parents,), (score,), _ = found
        place = np.argsort(order)
        assert sorted(order) == list(range(len(order)))
        assert not (parents[:, : len(order)] & (place[:, None] <= place)).any()
        return order, parents, score

    def columns(self, i, effect):
        series = np.vstack([self.study.paired_series[i], self.blocks.environment[i, effect]])
        return series[:, self.study.paired_present[i] > 0]

    def fit(self, i, effect, mask, response=None):
        columns, response = self.columns(i, effect), effect if response is None else response
        coefficients = np.zeros(len(mask))
        coefficients[mask] = np.linalg.lstsq(columns[mask].T, columns[response], rcond=None)[0]
        return coefficients, columns[response] - coefficients @ columns

    def score(self, effect, parents):
        study, heads = self.study, self.study.columns.heads
        total = self.prices[effect, parents & (self.prices[effect] != REQUIRED)].sum()
        for i in self.members:
            rows, mask = study.rows[i], parents[heads]
            residuals = [
                self.fit(i, effect, mask, each)[1] for each in np.flatnonzero(heads == effect)
            ]
            total += rows * np.linalg.slogdet(np.atleast_2d(np.cov(residuals, bias=True)))[1]
            total += crowding(rows, np.arange(1, mask.sum() + 1)).sum()
            if self.shapes is not None and not study.coarse[effect]:
                residual = self.fit(i, effect, mask & ~study.coarse_candidates)[1]
                logs = shape.log_densities(residual / residual.std()).mean(axis=0) * rows
                total -= 2 * logsumexp(logs - logs[0], b=self.shapes[i])
        return total

    def total(self, parents):
        return sum(self.score(*family) for family in enumerate(parents))


def with_powers(graphs):
    """Variable 0 may bend, and variable 1 has two further contrasts, as a category does."""
    study, series = graphs.study, graphs.study.series
    bend = orthonormal(study, np.array([series[0], series[0] ** 2, series[0] ** 3]))[0][1:]
    levels = orthonormal(study, np.array([series[1], np.sign(series[2]), np.abs(series[3])]))[0][1:]
    return widened(
        graphs, with_groups(study, {Group(0, 2, CURVED): bend, Group(1, 2, LEVELS): levels})
    )


@pytest.mark.parametrize(("shapes", "tolerance"), [(None, 1e-4), (EVEN, 0.6)])
@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize("members", [[1], [0, 2]])
def test_family_costs(swept, awkward, shapes, tolerance, members):
    graphs = swept(gaps=awkward, lags=1, worth=0.6 if awkward else 1.0)
    graphs.study.coarse[1] = awkward
    task, rng = Task(with_powers(graphs), members, shapes), np.random.default_rng(0)
    allowed = np.isfinite(task.prices)
    for _ in range(6):
        order = rng.permutation(5)
        masks, place = (rng.random(allowed.shape) < 0.4) & allowed, np.argsort(order)
        masks[:, :5] &= place[:, None] > place
        masks &= masks[:, task.study.columns.sources]
        task.prices = np.where(masks, REQUIRED, FORBIDDEN)  # so that exactly these are costed
        _, parents, score = task.search(order, masks)
        assert np.array_equal(parents, masks)
        assert score == pytest.approx(
            task.total(masks), abs=5 * tolerance * len(members)
        )  # 5 families


def test_coefficients_and_gains(swept):
    graphs = swept(gaps=True)
    task, parents, residuals = Task(graphs), graphs.parents[1], np.zeros((5, 80))
    fit = fit_families(task.blocks, 1, np.arange(5), parents, residuals, private=True)
    assert parents[:, :5].sum() > 3
    for effect, mask in enumerate(parents):
        expected, residual = task.fit(1, effect, mask)
        np.testing.assert_allclose(fit.coefficients[effect], expected, atol=1e-6)
        present = graphs.study.paired_present[1] > 0
        np.testing.assert_allclose(residuals[effect, present], residual, atol=1e-6)
        assert fit.unexplained[effect] == pytest.approx(residual.var())
        for candidate in set(range(6)) - {effect}:
            slopes, other = task.fit(1, effect, mask ^ (np.arange(6) == candidate))
            small, large = sorted([residual.var(), other.var()])
            gain = np.sign((expected + slopes)[candidate]) * (large / small - 1)
            assert fit.gains[effect, candidate] == pytest.approx(gain, rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("members", [[0], [0, 1, 2]])
@pytest.mark.parametrize("groups", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_no_single_change_improves_the_chosen_parents(swept, seed, groups, members):
    graphs, rng = swept(seed, variables=7), np.random.default_rng(seed)
    task = Task(with_powers(graphs) if groups else graphs, members)
    order, parents, score = task.search(rng.permutation(7), rng.random(task.prices.shape) < 0.5)
    assert score == pytest.approx(task.total(parents), abs=1e-4)
    sources = task.study.columns.sources
    assert not (parents & ~parents[:, sources]).any()
    for at, effect in enumerate(order):
        is_open = np.isfinite(task.prices[effect]) & ~np.isin(sources, order[at:])
        for candidate in np.flatnonzero(is_open):
            changed = parents[effect].copy()
            if changed[candidate]:
                changed[candidate] = changed[sources == candidate] = False
            else:
                changed[[candidate, sources[candidate]]] = True
            assert task.score(effect, changed) > task.score(effect, parents[effect]) - 1e-5
    assert parents[:, :7].any()


def best_family(task, effect, earlier):
    width = task.prices.shape[1]
    usable = [*earlier, width - 1]
    subsets = (s for size in range(len(usable) + 1) for s in combinations(usable, size))
    return min(task.score(effect, np.isin(range(width), each)) for each in subsets)


def test_the_order_search_matches_brute_force(swept):
    hits = 0
    for seed in range(10):
        task = Task(swept(seed, variables=4))
        score = task.search(range(4), np.zeros((4, 5), bool), passes=10)[2]
        best = min(
            sum(best_family(task, j, order[:at]) for at, j in enumerate(order))
            for order in permutations(range(4))
        )
        assert score > best - 1e-4
        hits += score < best + 1e-4
    assert hits >= 9  # the search is a heuristic


@pytest.mark.parametrize("sliding", [True, False], ids=["insertions", "tucks"])
def test_each_pass_lowers_the_true_score_and_keeps_fixed_pairs(swept, sliding):
    moves, empty = 0, np.zeros((7, 8), bool)
    for seed in range(4):
        task, scores = Task(swept(seed, variables=7)), []
        task.study.constraints.precedes[:] = np.eye(7, k=-4) > 0
        for passes in range(4):
            order, parents, score = task.search(range(7), empty, passes, sliding)
            assert score == pytest.approx(task.total(parents), abs=1e-4)
            assert (np.argsort(order)[:3] < np.argsort(order)[4:]).all()
            scores.append(score)
        assert np.diff(scores).max() < 1e-6
        moves += (np.diff(scores) < -1e-5).sum()
    assert moves >= 4


def test_forgetting_the_appraisals_changes_no_graph(swept, monkeypatch):
    task, start = Task(swept(variables=12), [0, 1]), (np.arange(12), np.zeros((12, 13), bool))
    remembering = task.search(*start, passes=10)
    monkeypatch.setattr(appraisals, "SLOTS_PER_CANDIDATE", 1)
    for found, expected in zip(task.search(*start, passes=10), remembering, strict=True):
        np.testing.assert_array_equal(found, expected)
    assert remembering[1][:, :12].sum() > 12
