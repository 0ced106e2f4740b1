import pytest
from lingam import DirectLiNGAM

from icsl_plugin import metrics, playground


@pytest.fixture
def small():
    return playground(n_variables=4, n_individuals=4, n_structures=2)


def test_scores_are_those_of_the_methods_named(small):
    separate = [DirectLiNGAM().fit(table) for table in small.population.data]
    f1 = small.scores["F1"]
    assert f1["DirectLiNGAM, separate"] == metrics.f1(small.population, separate)
    assert f1["ICSL"] == metrics.f1(small.population, small.model) > f1["DirectLiNGAM, pooled"]


def test_knobs_simulate_anew_and_the_rest_only_redraws(small):
    model = small.model
    small.controls.individual.value = 3
    small.controls.rival.value = "DirectLiNGAM, pooled"
    assert small.model is model and "DirectLiNGAM, pooled" in small._panels.value
    small.controls.n_individuals.value = 3
    assert len(small.population.data) == 3 and small.controls.individual.value == 2
    assert "image/png" in small._repr_mimebundle_()


def test_an_impossible_setting_is_explained_and_the_old_result_marked(small):
    small.controls.n_samples.min = 3
    small.controls.n_samples.value = 3
    assert "rows" in small.message and "icsl-stale" in small._dom_classes
    small.controls.n_samples.value = 60
    assert len(small.population.data[0]) == 60 and "icsl-stale" not in small._dom_classes
