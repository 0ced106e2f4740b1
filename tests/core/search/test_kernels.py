"""Each compiled kernel against a naive numpy version."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from icsl_plugin.core.search import environment, orders, parents, shape
from icsl_plugin.core.search.problem import Families, Regression
from icsl_plugin.core.search.strengths import joint_strengths

EVEN = np.full((4, shape.DENSITIES), 1 / shape.DENSITIES)


def naive_fit(problem, effect, mask):
    candidates = np.vstack([problem.columns, problem.environment[effect]])
    coefficients = np.zeros(len(mask))
    coefficients[mask] = np.linalg.lstsq(candidates[mask].T, candidates[effect], rcond=None)[0]
    residual = candidates[effect] - coefficients @ candidates
    return coefficients, residual[problem.columns.any(axis=0)]


def naive_ratios(residual):
    logs = shape.log_densities(residual / residual.std()).sum(axis=0)
    return logs - logs[0]


def naive_score(problem, effect, mask):
    residual = naive_fit(problem, effect, mask)[1]
    factors = problem.cost[effect, mask].prod() * problem.size_cost[: mask.sum()].prod()
    score = len(residual) * np.log(residual.var() * factors)
    if len(problem.shapes):
        score -= 2 * logsumexp(naive_ratios(residual), b=problem.shapes)
    return score


def best_family(problem, effect, earlier):
    width = len(problem.gram)
    candidates = [*earlier, width - 1]
    subsets = (s for size in range(len(candidates) + 1) for s in combinations(candidates, size))
    return min(naive_score(problem, effect, np.isin(range(width), subset)) for subset in subsets)


def problem_of(state, costs, shapes=None, i=1):
    problem = state.problem(i, state.view(i), costs[i], shapes)
    return problem, Regression.of(problem)


@pytest.mark.parametrize(("shapes", "tolerance"), [(None, 1e-5), (EVEN, 0.6)])
@pytest.mark.parametrize("gaps", [False, True])
def test_family_scores(swept, gaps, shapes, tolerance):
    problem, scratch = problem_of(*swept(gaps=gaps, lags=1), shapes)
    rng = np.random.default_rng(0)
    for effect in rng.integers(5, size=30):
        mask = rng.random(len(problem.gram)) < 0.4
        mask[effect] = False
        fast = parents.score_family(problem, scratch, effect, mask)
        assert fast == pytest.approx(naive_score(problem, effect, mask), abs=tolerance)


def test_coefficients_and_gains(swept):
    state, costs = swept(gaps=True)
    problem, scratch = problem_of(state, costs)
    graph = state.parents[1]
    coefficients, gains, unexplained = np.empty(graph.shape), np.empty(graph.shape), np.empty(5)
    parents.fit_graph(problem, scratch, graph, coefficients, gains, unexplained)
    assert graph[:, :5].sum() > 3
    for effect, mask in enumerate(graph):
        expected, residual = naive_fit(problem, effect, mask)
        np.testing.assert_allclose(coefficients[effect], expected, atol=1e-6)
        assert unexplained[effect] == pytest.approx(residual.var())
        for candidate in set(range(6)) - {effect}:
            other = naive_fit(problem, effect, mask ^ (np.arange(6) == candidate))[1]
            small, large = sorted([residual.var(), other.var()])
            assert gains[effect, candidate] == pytest.approx(large / small - 1, rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_no_single_change_improves_the_chosen_parents(swept, seed):
    state, costs = swept(seed, variables=7)
    problem, scratch = problem_of(state, costs)
    rng = np.random.default_rng(seed)
    families, place = Families.of(rng.random((7, 8)) < 0.5), rng.permutation(7).astype(float)
    for effect in range(7):
        parents.choose_parents(problem, scratch, families, effect, place)
        mask = families.parents[effect]
        assert not mask[:7][place >= place[effect]].any()
        assert families.score[effect] == pytest.approx(naive_score(problem, effect, mask), abs=1e-5)
        for candidate in [*np.flatnonzero(place < place[effect]), 7]:
            changed = mask ^ (np.arange(8) == candidate)
            assert naive_score(problem, effect, changed) > families.score[effect] - 1e-5
    assert families.parents[:, :7].any()


def searched(problem, scratch, passes):
    size = len(problem.precedes)
    families, trial = (Families.of(np.zeros((size, size + 1), bool)) for _ in range(2))
    order, place = np.arange(size), np.empty(size)
    score = orders.search_order(problem, scratch, families, trial, order, place, passes)
    return score, families, order, place


def test_the_order_search_matches_brute_force(swept):
    hits = 0
    for seed in range(10):
        problem, scratch = problem_of(*swept(seed, variables=4))
        score, families, order, _ = searched(problem, scratch, passes=10)
        place = np.argsort(order)
        assert not (families.parents[:, :4] & (place[:, None] <= place)).any()
        own = sum(naive_score(problem, j, mask) for j, mask in enumerate(families.parents))
        assert score == pytest.approx(own, abs=1e-4)
        best = min(
            sum(best_family(problem, j, order[:at]) for at, j in enumerate(order))
            for order in permutations(range(4))
        )
        assert score > best - 1e-4
        hits += score < best + 1e-4
    assert hits >= 9  # the search is a heuristic


def test_a_tuck_reverses_the_pair_and_reports_the_true_change(swept):
    problem, scratch = problem_of(*swept(variables=7))
    before, families, order, place = searched(problem, scratch, passes=0)
    edges = np.argwhere(families.parents[:, :7])
    assert len(edges) > 5
    for effect, cause in edges:
        trial, moved = Families(*(array.copy() for array in families)), place.copy()
        change = orders.tuck(problem, scratch, families, trial, order, moved, cause, effect)
        assert moved[effect] < moved[cause]
        assert not (trial.parents[:, :7] & (moved[:, None] <= moved)).any()
        after = sum(naive_score(problem, j, mask) for j, mask in enumerate(trial.parents))
        assert change == pytest.approx(after - before, abs=1e-4)


def test_the_densities_are_standardised():
    grid = np.sinh(np.linspace(-7, 7, 40001))
    mass = np.exp(shape.log_densities(grid)) * np.gradient(grid)[:, None]
    np.testing.assert_allclose(mass.sum(axis=0), 1, atol=1e-3)
    np.testing.assert_allclose(grid @ mass, 0, atol=5e-3)
    near = np.abs(grid) < 40  # beyond lies mostly the allowance for strays
    np.testing.assert_allclose(grid[near] ** 2 @ mass[near], 1, atol=0.1)


def test_shapes_are_learned_only_from_non_gaussian_residuals():
    rng, rows = np.random.default_rng(0), np.full(5, 300.0)
    gaussian, skewed = rng.normal(size=(5, 6, 300)), rng.exponential(size=(5, 6, 300))
    centred = [list(each - each.mean(axis=2, keepdims=True)) for each in (gaussian, skewed)]
    assert shape.learn_shapes(centred[0], rows) is None
    weights = shape.learn_shapes(centred[1], rows)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    grid = np.linspace(-6, 6, 601)
    assert grid**3 @ np.exp(shape.log_densities(grid)) @ weights[0] * 0.02 > 0.5


def naive_posterior(shared, skip=None):
    others = np.arange(len(shared.loadings)) != skip
    weights = (shared.loadings / shared.noise)[others]
    precision = 1 + (weights * shared.loadings[others]).T @ shared.present[others]
    return np.einsum("ij,ijt->jt", weights, shared.residuals[others]) / precision, 1 / precision


def test_an_em_step(swept):
    shared = swept(gaps=True)[0].environment
    mean, variance = naive_posterior(shared)
    second, rows = mean**2 + variance, shared.present.sum(axis=1, keepdims=True)
    overlap = np.einsum("ijt,jt->ij", shared.residuals, mean)
    loadings = overlap / (shared.present @ second.T)
    noise = ((shared.residuals**2).sum(axis=2) - loadings * overlap) / rows
    before = shared.deviances()
    environment.refresh(shared, 1, 0.0)
    np.testing.assert_allclose(shared.noise, noise)
    np.testing.assert_allclose(shared.loadings, loadings * np.sqrt(second.mean(axis=1)))
    np.testing.assert_allclose(shared.mean, naive_posterior(shared)[0])
    assert (shared.deviances() < before).all()


def covariance(shared, j):
    return np.outer(shared.loadings[:, j], shared.loadings[:, j]) + np.diag(shared.noise[:, j])


def test_the_deviance_is_the_gaussian_likelihood(swept):
    shared = swept()[0].environment
    for j, deviance in enumerate(shared.deviances()):
        logs = multivariate_normal(cov=covariance(shared, j)).logpdf(shared.residuals[:, j].T)
        assert deviance == pytest.approx(-2 * logs.sum() - 4 * 80 * np.log(2 * np.pi))


def test_a_view_leaves_the_individual_out(swept):
    state = swept(gaps=True)[0]
    view, design = state.view(2), state.task.designs[2]
    mean, variance = (each[:, design.present] for each in naive_posterior(state.environment, 2))
    expected = (mean - mean.mean(axis=1, keepdims=True)) / mean.std(axis=1, keepdims=True)
    np.testing.assert_allclose(view.values[:, design.present], expected, atol=1e-9)
    assert not view.values[:, ~design.present].any()
    np.testing.assert_allclose(view.doubt, variance.mean(axis=1))
    np.testing.assert_allclose(view.cross[:, :-1], view.values @ design.columns.T / design.rows)


def test_exchanges_keep_the_running_sums(swept):
    state = swept(gaps=True)[0]
    assert state.coefficients.any()
    residuals = [state.residuals(i) for i in range(4)]
    np.testing.assert_allclose(state.environment.residuals, residuals, atol=1e-12)
    np.testing.assert_allclose(state.environment.mean, naive_posterior(state.environment)[0])


@pytest.mark.parametrize("lags", [0, 4])  # with 4, parents outnumber rows: the other branch
def test_joint_strengths_are_generalised_least_squares(swept, lags):
    state = swept(lags=lags)[0]
    designs, used = state.task.designs, state.task.designs[0].present
    state.parents[:, 0, 1:] |= bool(lags)
    state.parents[:2, 0, 1] = True
    masks = state.edges[:, 0]
    blocks = [
        np.kron(np.eye(4)[:, [i]], design.columns[mask][:, used].T)
        for i, (design, mask) in enumerate(zip(designs, masks, strict=True))
    ]
    regressors = np.hstack(blocks)
    targets = np.concatenate([design.columns[0, used] for design in designs])
    weight = np.kron(np.linalg.inv(covariance(state.environment, 0)), np.eye(used.sum()))
    spread = np.linalg.inv(regressors.T @ weight @ regressors)
    coefficients, variances = joint_strengths(designs, state.parents, state.environment, 0)
    assert (masks.sum() > 80) == bool(lags)
    np.testing.assert_allclose(
        coefficients[masks], spread @ regressors.T @ weight @ targets, atol=1e-6
    )
    np.testing.assert_allclose(variances[masks], spread.diagonal(), rtol=1e-5)
