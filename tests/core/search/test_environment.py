"""The shared environment's kernels, each against a naive numpy version."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from icsl_plugin.core.model.environment import Environment, em_steps
from icsl_plugin.core.search.strengths import _solve_together


def naive_posterior(shared, skip=None):
    others = np.arange(len(shared.loadings)) != skip
    weights = (shared.loadings / shared.noise)[others]
    precision = 1 + (weights * shared.loadings[others]).T @ shared.present[others]
    return np.einsum("ij,ijt->jt", weights, shared.residuals[others]) / precision, 1 / precision


def test_an_em_step(swept):
    shared = swept(gaps=True).environment
    mean, variance = naive_posterior(shared)
    second, rows = mean**2 + variance, shared.present.sum(axis=1, keepdims=True)
    overlap = np.einsum("ijt,jt->ij", shared.residuals, mean)
    loadings = overlap / (shared.present @ second.T)
    noise = ((shared.residuals**2).sum(axis=2) - loadings * overlap) / rows
    before = shared.deviances()
    em_steps(shared, 1, 0.0)
    np.testing.assert_allclose(shared.noise, noise)
    np.testing.assert_allclose(shared.loadings, loadings * np.sqrt(second.mean(axis=1)))
    np.testing.assert_allclose(shared.mean[0], naive_posterior(shared)[0])
    assert (shared.deviances() < before).all()


def covariance(shared, j):
    return np.outer(shared.loadings[:, j], shared.loadings[:, j]) + np.diag(shared.noise[:, j])


def test_the_deviance_is_the_gaussian_likelihood(swept):
    shared = swept().environment
    for j, deviance in enumerate(shared.deviances()):
        logs = multivariate_normal(cov=covariance(shared, j)).logpdf(shared.residuals[:, j].T)
        assert deviance == pytest.approx(-2 * logs.sum() - 4 * 80 * (1 + np.log(2 * np.pi)))


def test_a_covariate_leaves_the_individual_out(swept):
    graphs = swept(gaps=True)
    study, present = graphs.study, graphs.study.paired_present[2] > 0
    (values,), (cross,), _, (uncertainty,) = graphs.blocks(np.array([2]))[1]
    mean, variance = (each[:, present] for each in naive_posterior(graphs.environment, 2))
    expected = (mean - mean.mean(axis=1, keepdims=True)) / mean.std(axis=1, keepdims=True)
    np.testing.assert_allclose(values[:, present], expected, atol=1e-9)
    assert not values[:, ~present].any()
    np.testing.assert_allclose(uncertainty, variance.mean(axis=1))
    np.testing.assert_allclose(cross[:, :-1], values @ study.paired_series[2].T / present.sum())


def test_a_sweep_renews_the_residuals_and_their_sums(swept):
    graphs = swept(gaps=True)
    assert graphs.coefficients.any()
    residuals = graphs.study.paired_series[:, :5] - graphs.strengths @ graphs.study.paired_series
    np.testing.assert_allclose(graphs.environment.residuals, residuals, atol=1e-12)
    np.testing.assert_allclose(graphs.environment.mean[0], naive_posterior(graphs.environment)[0])


@pytest.mark.parametrize("lags", [0, 4])  # with 4, parents outnumber rows: the other branch
def test_joint_strengths_are_generalised_least_squares(swept, lags):
    graphs = swept(lags=lags)
    series, used = graphs.study.paired_series, graphs.study.paired_present[0] > 0
    graphs.parents[:, 0, 1:] |= bool(lags)
    graphs.parents[:2, 0, 1] = True
    masks = graphs.edges[:, 0]
    blocks = [
        np.kron(np.eye(4)[:, [i]], own[mask][:, used].T)
        for i, (own, mask) in enumerate(zip(series, masks, strict=True))
    ]
    regressors = np.hstack(blocks)
    targets = series[:, 0, used].ravel()
    weight = np.kron(np.linalg.inv(covariance(graphs.environment, 0)), np.eye(used.sum()))
    spread = np.linalg.inv(regressors.T @ weight @ regressors)
    # Beside an effect with fewer parents, so that the padding counts.
    no_loops = np.zeros((4, 5), dtype=bool)
    coefficients, variances = _solve_together(graphs, np.arange(4), no_loops, True, np.arange(3))[
        :, 0
    ]
    assert (masks.sum() > 80) == bool(lags)
    np.testing.assert_allclose(
        coefficients[masks], spread @ regressors.T @ weight @ targets, atol=1e-6
    )
    np.testing.assert_allclose(variances[masks], spread.diagonal(), rtol=1e-5)


def test_two_stimuli_are_two_separate_models(swept):
    shared = swept(gaps=True).environment
    given, everywhere = (shared.residuals, shared.unseen, shared.present), np.ones(5, dtype=bool)
    stimulus = np.array([0, 1, 1, 0])
    both = Environment.of(*given, stimulus, everywhere)
    apart = [
        Environment.of(*(each[stimulus == g] for each in given), np.zeros(2, int), everywhere)
        for g in range(2)
    ]
    np.testing.assert_allclose(both.mean, [each.mean[0] for each in apart])
    np.testing.assert_allclose(both.deviances(), sum(each.deviances() for each in apart))
