"""The score's terms, each against a naive numpy version."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.signal import lfilter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from icsl_plugin.core.effective_rows import inflation, row_worth
from icsl_plugin.core.model.design import make_design
from icsl_plugin.core.model.graphs import Graphs
from icsl_plugin.core.model.hidden import infer_hidden, posterior, slack_of_the_bound, with_hidden
from icsl_plugin.core.score import shape
from icsl_plugin.core.score.skew import SkewContrast
from icsl_plugin.core.score.total import deviance
from icsl_plugin.core.search.sweeps import refit

EVEN = np.full(shape.DENSITIES, 1 / shape.DENSITIES)


def centred(series):
    return series - series.mean(axis=-1, keepdims=True)


def test_the_densities_are_standardised():
    grid = np.sinh(np.linspace(-7, 7, 40001))
    mass = np.exp(shape.log_densities(grid)) * np.gradient(grid)[:, None]
    np.testing.assert_allclose(mass.sum(axis=0), 1, atol=1e-3)
    np.testing.assert_allclose(grid @ mass, 0, atol=5e-3)
    near = np.abs(grid) < 40  # beyond lies mostly the allowance for strays
    np.testing.assert_allclose(grid[near] ** 2 @ mass[near], 1, atol=0.1)


def test_shapes_are_learned_only_from_non_gaussian_residuals():
    rng = np.random.default_rng(0)
    gaussian, skewed = (
        shape.shape_ratios(centred(draw(size=(5, 6, 300))), np.full(5, 300), np.ones(5))
        for draw in (rng.normal, rng.exponential)
    )
    assert shape.learn_shapes(gaussian) is None
    weights = shape.learn_shapes(skewed)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    grid = np.linspace(-6, 6, 601)
    assert grid**3 @ np.exp(shape.log_densities(grid)) @ weights[0] * 0.02 > 0.5
    expected = -2 * logsumexp(skewed, axis=2, b=weights[:, None]).sum()
    assert shape.shape_term(skewed, weights) == pytest.approx(expected)


@pytest.mark.parametrize("worth", [1.0, 0.3])
@pytest.mark.parametrize("weights", [np.empty(0), EVEN], ids=["Gaussian", "any shape"])
def test_scores_by_row(worth, weights):
    values = 3 * centred(np.random.default_rng(0).gamma(4, size=(2, 200)))
    gapped = np.insert(values, [0, 50, 50], 0.0, axis=1)
    given = np.array([200]), np.array([worth]), weights[None] if len(weights) else None
    (by_row,) = shape.scores_by_row(gapped[None], *given)
    assert not by_row[gapped == 0].any()
    for own, found in zip(values, by_row[gapped != 0].reshape(2, -1), strict=True):
        logs = worth * shape.log_densities(own / own.std())
        ratios, total, best = (logs - logs[:, :1]).sum(axis=0), worth * 200 * np.log(own.var()), 0
        if len(weights):
            total, best = total - 2 * logsumexp(ratios, b=weights), ratios.argmax()
        assert found.sum() == pytest.approx(total, abs=1.5 if len(weights) else 1e-6)
        np.testing.assert_allclose(centred(found), centred(-2 * logs[:, best]), atol=0.15)


@pytest.mark.parametrize(("first", "second"), [(0, 0), (0.8, 0), (0.8, 0.5), (0.8, 0.8)])
def test_the_inflation_is_bartletts(first, second):
    drives = np.random.default_rng(0).normal(size=(2, 1, 12, 2000))
    series = (
        centred(lfilter([1], [1, -a], d)) for a, d in zip((first, second), drives, strict=True)
    )
    expected = (1 + first * second) / (1 - first * second)
    assert inflation(*series, np.array([2000])) == pytest.approx(expected, rel=0.08)


def test_a_row_is_worth_what_the_scatter_of_chance_correlations_says(study_of):
    tables = lfilter(
        [1, 1, 1], [1, -0.5], np.random.default_rng(0).normal(size=(8, 500, 12)), axis=1
    )
    study = study_of(tables)
    chance = np.array([gram[np.triu_indices(12, 1)] for gram in study.grams])
    worth = row_worth([make_design(table, 0) for table in tables], study.common, study.runtime)
    assert 500 * worth.mean() == pytest.approx(1 / (chance**2).mean(), rel=0.15)


def test_correlated_white_rows_count_in_full(study_of, random_graph, simulate):
    study = study_of(tables := simulate([random_graph(0, edges=20)] * 5, 0, 300))
    assert (
        row_worth([make_design(table, 0) for table in tables], study.common, study.runtime).min()
        > 0.95
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pairs_contrast_follows_its_skew(study_of, graph, simulate, sign):
    tables = sign * simulate([graph(3, (2, 0))] * 8, 0, 300, False, "exponential")
    contrast = SkewContrast.of(study_of(tables), graph(3, (2, 0)) != 0)
    assert not contrast.prices.any()
    contrast = contrast.assuming(sign)
    assert np.argwhere(contrast.prices).tolist() == [[2, 0]]  # paid for 0 -> 2
    first, last, everyone = np.full(8, 2), np.full(8, 0), np.arange(8)
    along, against = (
        contrast.favouring(everyone, *ends) for ends in ((last, first), (first, last))
    )
    assert along.sum() == pytest.approx(contrast.prices[2, 0])
    np.testing.assert_allclose(against, -along)


def test_the_posterior_of_hidden_causes():
    rng = np.random.default_rng(0)
    series, loadings, noise = rng.normal(size=(5, 9)), rng.normal(size=(5, 2)), rng.random(5) + 0.1
    gain = loadings.T @ np.linalg.inv(loadings @ loadings.T + np.diag(noise))
    means, doubt = posterior(series, loadings, noise)
    np.testing.assert_allclose(means, gain @ series)
    np.testing.assert_allclose(doubt, np.eye(2) - gain @ loadings)


def test_the_hidden_causes_bound_falls_to_the_likelihood(study_of, graph, simulate):
    def with_signal(drives, rng):
        return drives + rng.normal(size=(*drives.shape[:2], 1))

    truth = graph(6, (0, 1), (2, 3))
    study = study_of(simulate([truth] * 2, 0, 300, False, alter=with_signal))
    guesses = [(series[4:5], np.ones((1, 1))) for series in study.paired_series]
    graphs = Graphs.empty(with_hidden(study, guesses))
    graphs.same_row[:], graphs.edges[:, :, 6] = truth != 0, True
    bounds, gaps = [], []
    for _ in range(40):
        refit(graphs)
        exact = -2 * 6 * 300 * (1 + np.log(2 * np.pi))
        for i, series in enumerate(study.paired_series):
            slopes, loadings = np.split(graphs.strengths[i], [6], axis=1)
            law = multivariate_normal(cov=loadings @ loadings.T + np.diag(graphs.unexplained[i]))
            exact -= 2 * law.logpdf(series.T @ (np.eye(6) - slopes).T).sum()
        bounds.append(deviance(graphs))
        gaps.append(bounds[-1] - exact)
        infer_hidden(graphs)
    assert np.diff(bounds).max() < 1e-6
    assert min(gaps) > -1e-4
    assert gaps[0] > 10 and gaps[-1] < 0.01


def test_hidden_causes_beside_an_environment_cost_their_likelihood(study_of, graph, simulate):
    def with_signal(drives, rng):
        return drives + rng.normal(size=(*drives.shape[:2], 1))

    truth = graph(6, (0, 1), (2, 3))
    study = study_of(simulate([truth] * 5, 0, 300, alter=with_signal), aligned=True)
    guesses = [(series[4:5], np.ones((1, 1))) for series in study.paired_series]
    graphs = Graphs.empty(with_hidden(study, guesses))
    graphs.same_row[:], graphs.edges[:, :, 6] = truth != 0, True
    refit(graphs, afresh=True)
    for _ in range(20):
        infer_hidden(graphs)
        refit(graphs)
    environment, (slopes, loadings) = graphs.environment, np.split(graphs.strengths, [6], axis=2)
    of_everyone = np.hstack(
        [np.vstack([*map(np.diag, environment.loadings)]), block_diag(*loadings)]
    )
    law = multivariate_normal(cov=of_everyone @ of_everyone.T + np.diag(environment.noise.ravel()))
    residuals = ((np.eye(6) - slopes) @ study.paired_series).reshape(30, 300)
    exact = -2 * law.logpdf(residuals.T).sum() - 30 * 300 * (1 + np.log(2 * np.pi))
    slack = slack_of_the_bound(graphs)
    assert slack > 200
    assert 0 < deviance(graphs) - exact < slack / 5
