import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL
from icsl_plugin.datasets import fetch_fmri_rhyming, load_sachs, make_population


def diagnose(data=None, settings=None, **knobs):
    data = make_population(**{"n_variables": 6} | knobs).data if data is None else data
    return ICSL(**settings or {}).fit(data).diagnose()


def raised(diagnosis):
    return {finding.check for finding in diagnosis.findings if finding.raised}


def finding(diagnosis, check):
    return next(each for each in diagnosis.findings if each.check == check)


@pytest.mark.parametrize("rows", [150, 1000])
@pytest.mark.parametrize("seed", range(2))
def test_well_specified_data_raise_nothing(rows, seed):
    diagnosis = diagnose(n_samples=rows, random_state=seed)
    assert raised(diagnosis) == set()
    assert list(diagnosis.tables) == [each.check for each in diagnosis.findings]


def test_no_shared_environment():
    diagnosis = diagnose(aligned=False, n_samples=500, noise_std=(0.1, 0.5))
    assert raised(diagnosis) == {"shared_environment"}
    assert diagnosis.tables["shared_environment"]["strength"].abs().max() < 0.05


def test_variables_with_no_shared_part_are_named():
    population = make_population(6, 200, n_unshared=2)
    diagnosis = diagnose(population.data)
    weak = diagnosis.tables["shared_environment"]["weak"]
    np.testing.assert_array_equal(weak, ~population.environment.any(axis=0))
    assert f"x{weak.argmax()}" in finding(diagnosis, "shared_environment").message


def test_environment_strength_is_the_shared_part_of_the_variance():
    table = diagnose(n_samples=2000, noise_std=1.0).tables["shared_environment"]
    np.testing.assert_allclose(table["strength"], 0.5, atol=0.05)


def test_gaussian_environment_needs_noise_diversity():
    gaussian = {"environment": "gaussian", "n_samples": 300}
    assert raised(diagnose(**gaussian)) == {"gaussianity"}
    assert raised(diagnose(**gaussian, noise_std=0.6)) == {"gaussianity", "noise_diversity"}
    assert raised(diagnose(n_samples=300, noise_std=0.6)) == set()


def test_gaussian_rows_without_an_environment_point_to_undecided_edges():
    diagnosis = diagnose(environment="gaussian", aligned=False)
    assert "undecided" in finding(diagnosis, "gaussianity").advice


def test_autocorrelation_does_not_pass_for_non_gaussianity():
    assert "gaussianity" in raised(diagnose(environment="gaussian", autocorrelation=0.9))


def test_two_individuals_are_too_few():
    assert "population_size" in raised(diagnose(n_individuals=2))
    assert "population_size" not in raised(diagnose(n_individuals=3))


def test_autocorrelation_until_a_lag_explains_it():
    series = {"autocorrelation": 0.7, "n_samples": 200}
    assert "lags=1" in finding(diagnose(**series), "autocorrelation").advice
    assert "autocorrelation" not in raised(diagnose(settings={"lags": 1}, **series))


def test_a_hidden_common_cause_leaves_dependence(simulate):
    matrix = np.zeros((5, 5))
    matrix[[0, 1], 4] = 1.5
    data = simulate([matrix] * 6, rows=2000, noise_std=(0.1, 0.4))
    assert "residual_dependence" not in raised(diagnose(data))
    hidden = diagnose([table[:, :4] for table in data])
    assert "x0 & x1" in finding(hidden, "residual_dependence").message


def test_a_nonlinear_effect_leaves_dependence_only_without_curves(simulate):
    data = simulate([np.zeros((4, 4))] * 6)
    for table in data:
        table[:, 2] += np.abs(table[:, 1])
    worst = diagnose(data, {"curves": False}).tables["residual_dependence"].iloc[0]
    assert (worst["first"], worst["second"], worst["dependent"]) == ("x1", "x2", True)
    assert "residual_dependence" not in raised(diagnose(data))


def shift_rows(table):
    table[:] = np.roll(table, 7, axis=0)


def add_spike(table):
    table[50, 2] += 60


@pytest.mark.parametrize(
    ("spoil", "reason"), [(shift_rows, "shared environment"), (add_spike, "extreme values")]
)
def test_names_the_individual_who_does_not_fit(spoil, reason):
    data = dict(zip("abcdefghi", make_population(6).data, strict=True))
    spoil(data["d"])
    diagnosis = diagnose(data, {"artefacts": "keep"})
    assert diagnosis.tables["misfit"].query("misfit")["individual"].tolist() == ["d"]
    assert reason in finding(diagnosis, "misfit").message


@pytest.mark.parametrize("method", ["search", "j"])
def test_gaps_leave_no_nan(population, method):
    data = [table.copy() for table in population.data]
    data[1][[5, 40], 0] = data[2][5, 1] = np.nan
    diagnosis = diagnose(data, {"missing": "drop", "method": method})
    assert not any(table.isna().any(axis=None) for table in diagnosis.tables.values())
    assert raised(diagnosis) == set()


def test_report_gives_advice_and_keeps_names_as_text():
    names = ["<b>α & β</b>", "b", "c"]
    data = make_population(3, autocorrelation=0.8).data
    diagnosis = diagnose([pd.DataFrame(table, columns=names) for table in data])
    assert "What to do: Refit with lags=1" in repr(diagnosis)
    assert "&lt;b&gt;α &amp; β&lt;/b&gt;" in diagnosis._repr_html_()
    assert names[0] not in diagnosis._repr_html_()


def test_sachs_has_no_shared_environment():
    checks = raised(diagnose(load_sachs().data))
    assert "shared_environment" in checks
    assert "gaussianity" not in checks


def test_fmri_is_autocorrelated_and_needs_no_lag(real_data):
    real_data("fmri_rhyming")
    diagnosis = diagnose(fetch_fmri_rhyming().data)
    assert diagnosis.tables["autocorrelation"]["serial"].any()
    assert "autocorrelation" not in raised(diagnosis)


@pytest.mark.parametrize("seed", range(3))
def test_filtered_rows_are_not_taken_for_dependence_or_shape(seed):
    drawn = make_population(6, 300, environment="gaussian", aligned=False, random_state=seed)
    spectrum = np.fft.rfft(drawn.data, axis=1)
    spectrum[:, 30:] = 0
    assert raised(diagnose(np.fft.irfft(spectrum, axis=1))) == {"shared_environment", "gaussianity"}


def test_skipped_columns_and_runs_raise_nothing():
    population = make_population(6, 200)
    data = np.array(population.data)
    # Where it has two effects, a skipped column is a hidden cause, and that is worth raising.
    data[np.count_nonzero(population.adjacency_matrices[:, :, 2], axis=1) < 2, :, 2] = 3.0
    model = ICSL(constant="skip").fit([[table[:90], table[90:] + 5] for table in data])
    diagnosis = model.diagnose()
    assert raised(diagnosis) == set()
    assert not any(table.isna().any(axis=None) for table in diagnosis.tables.values())
    assert diagnosis.tables["shared_environment"]["strength"].min() > 0.5
