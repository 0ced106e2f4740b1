"""missing="use", from the input to every result."""

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, icsl, load
from icsl_plugin.datasets import make_population
from icsl_plugin.drawing.strengths import Strengths
from icsl_plugin.errors import DataError, ICSLError, ICSLWarning
from icsl_plugin.inference.strengths import common_strengths

CHAIN = np.diag([0.8, -0.7, 0.6], -1)  # x0 -> x1 -> x2 -> x3
IN_ORDER = {"prior_knowledge": np.where(np.tri(4, k=-1), -1, 0)}


def chains(seed, people=8, rows=150, draw="laplace"):
    noise = getattr(np.random.default_rng(seed), draw)(size=(people, rows, 4))
    return noise @ np.linalg.inv(np.eye(4) - CHAIN).T


def holed(data, share=0.2, seed=0):
    data = np.array(data)
    return list(np.where(np.random.default_rng([seed, 1]).random(data.shape) < share, np.nan, data))


def fit(data, **settings):
    return ICSL(missing="use", **settings).fit(data)


def f1(model, truth):
    found, truth = np.array(model.adjacency_matrices_) != 0, truth != 0
    return 2 * (found & truth).sum() / (found.astype(int) + truth).sum()


@pytest.fixture(scope="module")
def model():
    return fit(holed(chains(0)))


def test_complete_data_give_exactly_the_usual_result():
    data = list(chains(1))
    pd.testing.assert_frame_equal(
        fit(data, lags=1).edges(), ICSL(lags=1).fit(data).edges(), check_exact=True
    )


def test_it_finds_what_dropping_rows_loses():
    population = make_population(10, 60, 8, 2, random_state=0)
    data, truth = holed(population.data, 0.15), population.adjacency_matrices
    used = fit(data)
    assert used.aligned_
    assert f1(used, truth) > 0.9
    assert f1(ICSL(missing="drop", constant="skip").fit(data), truth) < 0.6


def test_effective_rows_count_only_what_was_seen(model):
    assert model._fitted.estimate.effective_rows.mean() == pytest.approx(150 * 0.8**2, rel=0.1)
    assert "missing at random" in model.summary()


def test_intervals_cover_when_holes_depend_on_another_column():
    of_edges, of_strengths, slopes, dropped = [], [], [], []
    for seed in range(4):
        data = chains(seed, people=10)
        hidden = (data[..., 1] > 0) & (
            np.random.default_rng([seed, 1]).random(data.shape[:2]) < 0.8
        )
        data[..., 0][hidden] = np.nan
        model = fit(list(data), **IN_ORDER)
        edges = model.edges().query("cause == 'x0' and effect == 'x1'")
        of_edges += list(abs(edges.strength - 0.8) < 1.96 * edges.std_error)
        found = common_strengths(model._fitted, 0.5, False)
        at = found.edges.get_loc(("x0", "x1", 0))
        of_strengths += list(abs(found.values[:, at] - 0.8) < 1.96 * found.errors[:, at])
        slopes += list(edges.strength)
        dropped += [
            np.polyfit(*own[~gone, :2].T, 1)[0] for own, gone in zip(data, hidden, strict=True)
        ]
    assert len(of_edges) == 40
    assert np.mean(of_edges) >= 0.9
    assert np.mean(of_strengths) >= 0.9
    assert abs(np.mean(slopes) - 0.8) < abs(np.mean(dropped) - 0.8)


def test_the_bootstrap_counts_the_holes():
    data = chains(2, people=4)
    whole, used = fit(list(data), **IN_ORDER), fit(holed(data, 0.3), **IN_ORDER)
    widths = []
    for each in (whole, used):
        edges = each.bootstrap(n_sampling=20).edges().query("probability > 0.8")
        widths.append((edges.high - edges.low).median())
    assert 1.2 < widths[1] / widths[0] < 2.2


def test_filled_values_decide_no_direction():
    """With Gaussian noise a chain's directions cannot be known, however the holes fall."""
    decided = []
    for seed in range(3):
        data = chains(seed, rows=400, draw="normal")
        data[..., 0][data[..., 1] > 0] = np.nan
        data[..., 3][np.random.default_rng([seed, 1]).random(data.shape[:2]) < 0.6] = np.nan
        decided += list(~fit(list(data)).edges().undecided)
    assert len(decided) > 60
    assert np.mean(decided) < 0.05


def test_a_cause_that_is_mostly_filled_in_is_not_called_an_effect():
    for seed in range(3):
        data = chains(seed, rows=400)
        data[..., 0][np.random.default_rng([seed, 1]).random(data.shape[:2]) < 0.8] = np.nan
        edges = fit(list(data)).edges().query("cause == 'x0' or effect == 'x0'")
        assert len(edges) >= 8
        assert edges.query("effect == 'x0'").undecided.all()


def test_a_pair_needs_rows_that_saw_it():
    data = chains(3)
    data[:, ::2, 0] = data[:, 1::2, 1] = np.nan
    matrices = np.array(fit(list(data)).adjacency_matrices_)
    assert not matrices[:, :2, :2].any()
    assert (matrices[:, 2, 3] + matrices[:, 3, 2]).all()


def test_a_scarce_column_gains_no_edges():
    rng = np.random.default_rng(4)
    data = np.dstack([chains(4, people=12), rng.normal(size=(12, 150, 2))])
    data[..., 4:][rng.random((12, 150, 2)) < 0.85] = np.nan
    assert len(fit(list(data)).edges().query("cause > 'x3' or effect > 'x3'")) <= 1


def test_lags_reach_across_holes_and_blank_rows():
    data = chains(5, rows=200)
    for row in range(1, 200):
        data[:, row, 3] += 0.5 * data[:, row - 1, 3]
    data = np.array(holed(data, 0.15))
    data[:, 4::5] = np.nan
    model = fit(list(data), lags=1)
    own_past = model.edges().query("lag == 1 and cause == 'x3' and effect == 'x3'")
    assert len(own_past) == 8
    assert own_past.strength.mean() == pytest.approx(0.5, abs=0.06)
    assert (abs(model._fitted.estimate.rows_used - 159) <= 2).all()


def test_confounds_are_fitted_on_the_values_that_were_seen():
    confounds = np.random.default_rng(6).normal(size=(8, 150, 1))
    data = holed(chains(6) + 4 * confounds)
    model = ICSL(missing="use").fit(data, confounds=list(confounds))
    assert f1(model, np.array([CHAIN] * 8)) > 0.95


def test_a_stimulus_with_holes_is_still_common():
    data = chains(7)
    data += (data[0, :, :1] - data[..., :1]) * np.linalg.inv(np.eye(4) - CHAIN)[:, 0]
    data[..., 0] = data[0, :, 0]
    assert fit(holed(data))._fitted.estimate.common_columns.tolist() == [True] + [False] * 3


def test_order_and_units_do_not_matter(model):
    data = [table[:, ::-1] * 1000 + 5 for table in holed(chains(0))[::-1]]
    turned = np.array(fit(data).adjacency_matrices_)[::-1, ::-1, ::-1]
    np.testing.assert_allclose(turned, model.adjacency_matrices_, atol=1e-6)


def test_pictures_show_only_measured_values(model):
    table = holed(chains(0))[0]
    strengths = Strengths(model._fitted)
    assert (np.isnan(strengths.cause_values(0, 0)) == np.isnan(table[:, 0])).all()
    assert (np.isnan(strengths.private_residuals(1, 0)) == np.isnan(table[:, :2]).any(axis=1)).all()


def test_a_saved_model_keeps_its_holes(model, tmp_path):
    model.save(tmp_path / "model.icsl")
    loaded = load(tmp_path / "model.icsl")
    np.testing.assert_array_equal(loaded._fitted.population.tables, holed(chains(0)))
    pd.testing.assert_frame_equal(loaded.strengths(), model.strengths())


def test_score_is_the_density_of_what_was_seen(model):
    data = chains(8)
    data[..., 1:] = np.nan
    fitted = np.array(model._fitted.tables)[..., 0]
    mean, variance = np.nanmean(fitted, axis=1)[:, None], np.nanvar(fitted, axis=1)[:, None]
    by_hand = -(np.log(2 * np.pi * variance) + (data[..., 0] - mean) ** 2 / variance) / 2
    data[:, 0] = chains(8)[:, 0]  # or the other columns would be skipped
    assert model.score(list(data)) == pytest.approx(by_hand.mean(), abs=0.06)


def test_newcomers_may_have_holes(model):
    (graph,) = model.graphs_for({"new": holed(chains(9))[0]}).values()
    np.testing.assert_array_equal(graph.adjacency_matrix_ != 0, CHAIN != 0)


def test_every_reading_of_a_fit_works(model):
    assert "missing=" not in repr(model.diagnose())
    assert np.isfinite(model.get_error_independence_p_values()).all()
    assert np.isfinite(model[0].simulate(5)).all(axis=None)


def test_a_copy_is_found_among_holes():
    data = chains(10)
    data[..., 3] = data[..., 0] + data[..., 1]
    with pytest.raises(DataError, match="x3"):
        fit(holed(data, 0.1))


def test_a_column_with_few_values_names_the_fix():
    data = chains(11)
    data[2, 3:, 1] = np.nan
    with pytest.raises(
        DataError, match=r"'x1' of individual 2 has fewer than 6.*constant=\"skip\""
    ):
        fit(list(data))
    assert not fit(list(data), constant="skip").adjacency_matrices_[2][1].any()


def test_losing_many_rows_recommends_it():
    data = holed(chains(0))
    with pytest.raises(DataError, match='missing="drop".*missing="use"'):
        ICSL().fit(data)
    assert 'Consider missing="use"' in ICSL(missing="drop").fit(data).summary()
    assert "Consider" not in ICSL(missing="drop").fit(holed(chains(0), 0.005)).summary()


def test_the_papers_methods_refuse_it():
    with pytest.raises(ICSLError, match="needs complete rows"):
        fit(holed(chains(0)), method="j")


def test_icsl_takes_it(model):
    data, context = np.vstack(holed(chains(0))), np.repeat(np.arange(8), 150)[:, None]
    found = icsl(data, context, mvcdnod=True, missing="use").model
    np.testing.assert_array_equal(found.adjacency_matrices_, model.adjacency_matrices_)


def test_tables_may_have_different_columns():
    tables = [pd.DataFrame(own, columns=list("abcd")) for own in chains(12)]
    tables[0], tables[1] = tables[0].drop(columns="d"), tables[1].drop(columns="a")
    with pytest.raises(DataError, match='constant="skip"'):
        ICSL().fit(tables)
    edges = ICSL(constant="skip").fit(tables).edges().groupby("individual")
    assert set(edges.get_group(0).effect) == {"b", "c"}
    assert set(edges.get_group(1).effect) == {"c", "d"}


def test_a_code_is_named_with_its_fix():
    rng = np.random.default_rng(0)
    tables = {who: pd.DataFrame(rng.integers(1, 8, (60, 3)), columns=list("abc")) for who in "PQ"}
    tables["Q"].loc[[3, 9, 20], "b"] = -99
    expected = r"-99 stands 3 times in column 'b' of individual 'Q'.*na_values=\[-99\]"
    with pytest.warns(ICSLWarning, match=expected):
        ICSL().fit(tables)
