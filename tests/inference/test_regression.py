import numpy as np

from icsl_plugin import ICSL
from icsl_plugin.datasets import make_population
from icsl_plugin.inference.regression import unselected_strengths


def test_unaligned_strengths_are_least_squares_on_the_populations_edges():
    data = [table * [1, 10, 100] for table in make_population(3, autocorrelation=0.5).data]
    model = ICSL(aligned=False, lags=1).fit(data)
    strengths = np.hstack(unselected_strengths(model._fitted)[0])
    parents = np.hstack([model.adjacency_matrices_[0], model.lagged_matrices_[0, 0]]) != 0
    design = np.hstack([data[0][1:], data[0][:-1]])
    design -= design.mean(axis=0)
    for effect, given in enumerate(strengths != 0):
        slopes = np.linalg.lstsq(design[:, given], design[:, effect], rcond=None)[0]
        np.testing.assert_allclose(strengths[effect, given], slopes)
    assert strengths[parents].all()
    assert strengths[~parents].any()
    assert not strengths[:, :3][parents[:, :3].T].any()


def test_a_weak_edge_has_its_strength_also_where_it_was_missed(simulate):
    weak, strong = np.array([[0, 0], [0.1, 0]]), np.array([[0, 0], [1.0, 0]])
    model = ICSL(sparsity=5).fit(simulate([weak] * 20 + [strong] * 5))
    assert not np.any(model.adjacency_matrices_[:20])
    strengths = unselected_strengths(model._fitted)[:, 0, 1, 0]
    np.testing.assert_allclose([strengths[:20].mean(), strengths[20:].mean()], [0.1, 1], atol=0.05)
