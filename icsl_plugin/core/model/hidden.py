"""Hidden causes within each individual, as further columns of the study.

A hidden cause is a Gaussian series of variance 1. Its column holds its posterior mean, and the
correlations count its posterior variance too, so that regressing on it is a step of EM.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .graphs import Graphs
from .study import Study

Posterior = tuple[np.ndarray, np.ndarray]  # one individual's (k, n) means and (k, k) covariance


def with_hidden(study: Study, posteriors: Iterable[Posterior]) -> Study:
    """Replace the hidden causes by these, one posterior for each individual."""
    posteriors = list(posteriors)
    columns = replace(study.columns, hidden=len(posteriors[0][1]))
    first, width = columns.observed, columns.width
    series, grams = np.empty((width, len(study.present))), np.empty((study.count, width, width))
    series[:first], grams[:, :first, :first] = study.series[:first], study.grams[:, :first, :first]
    for i, (means, covariance) in enumerate(posteriors):
        own, gram = series[:, study.block(i)], grams[i]
        # Rescaling to unit variance (parameter expansion) skips EM's slowest direction.
        scales = 1 / np.sqrt((means**2).sum(axis=1) / study.used[i] + covariance.diagonal())
        own[first:] = means * scales[:, None]
        gram[first:] = own[first:] @ own.T / study.used[i]
        gram[:, first:] = gram[first:].T
        gram[first:, first:] += covariance * scales * scales[:, None]
    return replace(study, series=series, grams=grams, columns=columns)


def posterior(series: np.ndarray, loadings: np.ndarray, noise: np.ndarray) -> Posterior:
    """Of the causes, if (p, n) series = (p, k) loadings × causes + noise of these variances."""
    weights = loadings.T / np.maximum(noise, 1e-3)
    covariance = np.linalg.inv(np.eye(len(weights)) + weights @ loadings)
    return covariance @ weights @ series, covariance


def slack_of_the_bound(graphs: Graphs) -> float:
    """By how much EM's bound overstates -2 log likelihood, if there is an environment too.

    The bound takes the errors of the two as independent. They are not, since a hidden cause that
    rises in everyone at once could as well be the environment.
    """
    study, environment, slack = graphs.study, graphs.environment, 0.0
    if environment is None:
        return slack
    loadings = graphs.strengths[:, :, study.columns.observed :]
    weights = loadings / environment.noise[:, :, None]
    # The three parts of the joint posterior's precision.
    of_causes = np.eye(study.columns.hidden) + weights.swapaxes(1, 2) @ loadings
    of_environment = environment.loadings**2 / environment.noise
    between = weights * environment.loadings[:, :, None]
    through_causes = between @ np.linalg.inv(of_causes)
    for stimulus in np.unique(environment.stimulus):
        members = environment.stimulus == stimulus
        lost = np.tensordot(through_causes[members], between[members], axes=([0, 2], [0, 2]))
        kept = np.eye(study.variables) - lost / (1 + of_environment[members].sum(axis=0))
        slack -= study.rows[members].mean() * np.linalg.slogdet(kept)[1]
    return slack


def infer_hidden(graphs: Graphs) -> None:
    """Take the E step. The graphs' strengths then need fitting again."""
    study, first, posteriors = graphs.study, graphs.study.columns.observed, []
    for batch in study.batches:
        for i, residuals in enumerate(graphs.private_residuals(batch), start=batch.start):
            loadings, causes = graphs.strengths[i, :, first:], study.series[first:, study.block(i)]
            series = residuals[:, : study.lengths[i]] + loadings @ causes
            posteriors.append(posterior(series, loadings, graphs.unexplained[i]))
    graphs.study = with_hidden(study, posteriors)
