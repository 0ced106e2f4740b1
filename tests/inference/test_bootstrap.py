import pickle
import sys
from dataclasses import replace
from functools import partial

import joblib
import lingam
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from tqdm import tqdm

from icsl_plugin import ICSL
from icsl_plugin.core.dags import reachability
from icsl_plugin.core.model.constraints import Constraints
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import DataError, ICSLError, ICSLWarning
from icsl_plugin.inference import bootstrap as bootstrap_module
from icsl_plugin.inference.directions import redirected


@pytest.fixture(scope="module")
def results(model):
    return model.bootstrap(n_sampling=40)


def draws(results):
    return np.array([result.adjacency_matrices_ for result in results])


def test_gives_one_real_lingam_result_per_individual(results, population):
    assert [type(result) for result in results] == [lingam.BootstrapResult] * 6
    for result, truth in zip(results, population.adjacency_matrices, strict=True):
        assert result.adjacency_matrices_.shape == (40, 5, 5)
        np.testing.assert_array_equal(result.get_probabilities() > 0.5, truth != 0)
    assert (results.n_failed, results.block_length) == (0, 1)


def test_total_effects_match_the_matrix_inverse(results):
    expected = np.linalg.inv(np.eye(5) - results[0].adjacency_matrices_) - np.eye(5)
    np.testing.assert_allclose(results[0].total_effects_, expected, atol=1e-12)


def test_table_summarises_the_draws(results):
    table = results.edges()
    assert len(table) == np.count_nonzero(draws(results).any(axis=1))
    assert table["probability"].between(0.01, 0.99).any()
    for edge in table.itertuples():
        cause, effect = int(edge.cause[1:]), int(edge.effect[1:])
        matrices = results[edge.individual].adjacency_matrices_
        forward, backward = matrices[:, effect, cause], matrices[:, cause, effect]
        assert edge.probability == np.mean(forward != 0)
        either = np.count_nonzero(forward) + np.count_nonzero(backward)
        assert edge.direction_probability == pytest.approx(np.count_nonzero(forward) / either)
        assert edge.strength == pytest.approx(np.median(forward[forward != 0]))
        assert forward.min() <= edge.low <= np.median(forward) <= edge.high <= forward.max()


def test_intervals_cover_the_truth_and_follow_the_confidence(results, population):
    truth = population.adjacency_matrices

    def coverage(confidence):
        table = results.edges(confidence=confidence).query("probability > 0.5")
        true = [truth[e.individual, int(e.effect[1]), int(e.cause[1])] for e in table.itertuples()]
        return (table["low"].le(true) & table["high"].ge(true)).mean()

    assert coverage(0.95) >= 0.8
    assert coverage(0.2) <= 0.5
    with pytest.raises(ICSLError, match="between 0 and 1"):
        results.edges(confidence=95)


@pytest.mark.parametrize("seed", [7, np.random.RandomState(7)])
def test_seed_decides_the_draws(population, seed):
    model = ICSL(random_state=seed).fit(population.data)
    first = draws(model.bootstrap(n_sampling=3))
    np.testing.assert_array_equal(first, draws(model.bootstrap(n_sampling=3)))
    other = model.set_params(random_state=8).bootstrap(n_sampling=3)
    assert not np.array_equal(first, draws(other))


def test_leaves_the_model_alone(population):
    model = ICSL().fit(population.data)
    before = model.edges()
    matrices = np.array(model.adjacency_matrices_)
    model.bootstrap([table[:80] for table in population.data[:3]], 2)
    pd.testing.assert_frame_equal(model.edges(), before)
    np.testing.assert_array_equal(model.adjacency_matrices_, matrices)


def test_runs_on_an_unfitted_model_given_data(model, population):
    unfitted = ICSL()
    results = unfitted.bootstrap(X_list=population.data, n_sampling=2)
    np.testing.assert_array_equal(draws(results), draws(model.bootstrap(n_sampling=2)))
    assert not hasattr(unfitted, "adjacency_matrices_")


def test_aligned_individuals_share_rows_and_others_do_not(results, population):
    rows = np.array([result.resampled_indices_ for result in results])
    assert (rows == rows[0]).all()
    assert not np.array_equal(rows[0, 0], rows[0, 1])
    tables = [table[: 150 - 10 * i] for i, table in enumerate(population.data)]
    apart = ICSL(aligned=False).bootstrap(tables, 2)
    assert [result.resampled_indices_.shape[1] for result in apart] == list(map(len, tables))


def test_autocorrelated_rows_are_resampled_in_blocks_unless_lags_explain_them():
    data = make_population(4, 300, 4, autocorrelation=0.8).data
    results = ICSL().bootstrap(data, 2)
    assert results.block_length >= 10
    assert np.mean(np.diff(results[0].resampled_indices_) == 1) > 0.85
    lagged = ICSL(lags=1).bootstrap(data, 5)
    assert lagged.block_length == 1
    own_past = lagged.edges().query("lag == 1 and cause == effect")
    assert len(own_past) == 16
    assert own_past["strength"].median() == pytest.approx(0.8, abs=0.1)


def test_gaps_are_never_drawn_for_unaligned_individuals(population):
    tables = [table.copy() for table in population.data]
    tables[0][20] = np.nan
    results = ICSL(aligned=False, missing="drop", lags=1).bootstrap(tables, 5)
    assert not np.isin(results[0].resampled_indices_, [0, 20, 21]).any()


@pytest.mark.parametrize("method", ["j", "ml", "shica"])
def test_works_with_the_papers_methods(population, method):
    results = ICSL(method).bootstrap(population.data, 5)
    found = draws(results) != 0
    assert found.mean(axis=1)[population.adjacency_matrices != 0].mean() > 0.8


def test_knowledge_holds_in_every_draw(population):
    effect, cause = np.argwhere(population.adjacency_matrices[0])[0]
    prior = np.full((5, 5), -1)
    prior[effect, cause] = 0
    untouched = prior.copy()
    results = ICSL(prior_knowledge=prior).bootstrap(population.data, 5)
    assert not any(reachability(B)[effect, cause] for B in np.concatenate(draws(results)))
    np.testing.assert_array_equal(prior, untouched)


def test_failed_draws_are_counted_and_left_out(population):
    tables = [table.copy() for table in population.data]
    tables[0][:, 0] = np.arange(150) == 3  # constant in each resample that misses row 3
    with pytest.warns(ICSLWarning, match="of 20 bootstrap draws failed"):
        results = ICSL().bootstrap(tables, 20)
    assert 0 < results.n_failed < 20
    assert draws(results).shape[1] == 20 - results.n_failed
    assert (results[0].resampled_indices_ == 3).any(axis=1).all()


def test_all_draws_failing_is_an_error(model, monkeypatch):
    def fail(*args, **kwargs):
        raise np.linalg.LinAlgError("singular")

    monkeypatch.setattr(bootstrap_module, "estimate_graphs", fail)
    with pytest.raises(DataError, match="3 of 3 .*singular"):
        model.bootstrap(n_sampling=3)


def test_reports_progress(population, capsys, monkeypatch):
    monkeypatch.setattr(bootstrap_module, "_SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(bootstrap_module, "tqdm", partial(tqdm, mininterval=0))
    model = ICSL().fit(population.data)
    model.bootstrap(n_sampling=3)
    assert "3/3" in capsys.readouterr().err
    calls = []
    rng = np.random.default_rng(0)
    bootstrap_module.bootstrap(model._fit, 3, rng, on_draw=lambda *call: calls.append(call))
    assert calls == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_sampling": 0}, "n_sampling"),
        ({"n_sampling": 2.5}, "n_sampling"),
        ({"X": 100}, r"bootstrap\(n_sampling=100\)"),
        ({"block_length": 0}, "block_length"),
        ({"block_length": 100}, "at most 75"),
    ],
)
def test_bad_arguments_are_named(model, arguments, message):
    with pytest.raises(ICSLError, match=message):
        model.bootstrap(**arguments)


def test_results_pickle_and_print(results):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(results)).edges(), results.edges())
    assert "40 draws, 0 failed" in repr(results)
    assert "<table" in results._repr_html_()


def test_worker_processes_give_the_serial_result(model, population):
    parallel = ICSL(n_jobs=2).bootstrap(population.data, 4)
    np.testing.assert_array_equal(draws(parallel), draws(model.bootstrap(n_sampling=4)))


def test_a_dask_cluster_takes_the_draws_and_gives_the_serial_result(model):
    from dask.distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        with joblib.parallel_config(backend="dask"):
            results = model.bootstrap(n_sampling=8)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) > 0
    np.testing.assert_array_equal(draws(results), draws(model.bootstrap(n_sampling=8)))


def test_the_multiprocessing_backend_gives_the_serial_result(model):
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        results = model.bootstrap(n_sampling=4)
    np.testing.assert_array_equal(draws(results), draws(model.bootstrap(n_sampling=4)))


def test_a_redirected_bar_is_not_redrawn_at_every_draw(model, capsys, monkeypatch):
    monkeypatch.setattr(bootstrap_module, "_SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(bootstrap_module, "tqdm", partial(tqdm, mininterval=0))
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    bootstrap_module.bootstrap(model._fitted, 6, np.random.default_rng(0), progress=True)
    assert capsys.readouterr().err.count("Bootstrap") == 2


def test_the_population_is_resampled_too(simulate):
    matrices = np.zeros((10, 3, 3))
    matrices[:, 1, 0], matrices[:6, 2, 1] = 0.8, 0.8
    table = ICSL("j").bootstrap(simulate(matrices), 60).population_edges()
    probability = table.set_index(["cause", "effect"])["probability"]
    assert probability["x0", "x1"] == 1
    assert probability["x1", "x2"] == pytest.approx(binom.sf(5, 10, 0.6), abs=0.17)


def test_an_undecided_direction_is_a_coin_toss_in_the_draws(simulate):
    data = simulate([np.array([[0, 0], [1.0, 0]])] * 4)
    fit = ICSL().fit(data)._fitted
    marks = {"undecided": fit.estimate.adjacency != 0, "doubts": None}
    fit = replace(fit, estimate=replace(fit.estimate, **marks))
    results = bootstrap_module.bootstrap(fit, 60, np.random.default_rng(0))
    for table in (results.edges(), results.population_edges()):
        assert table["probability"].between(0.3, 0.7).all() and table["undecided"].all()
        assert (table["pair_probability"] == 1).all()
    backwards = results.edges().query("individual == 0 and cause == 'x1'")["strength"].item()
    assert backwards == pytest.approx(np.polyfit(*data[0].T[::-1], 1)[0], abs=0.05)


def test_turning_undecided_edges_makes_no_cycle_and_keeps_the_knowledge():
    rng = np.random.default_rng(0)
    for _ in range(100):
        edges = np.tril(rng.random((6, 6)) < 0.5, -1)
        undecided = edges & (rng.random((6, 6)) < 0.6)
        forbidden = ~reachability(edges) & (rng.random((6, 6)) < 0.03)
        constraints = replace(Constraints.none(6), forbidden_paths=forbidden)
        turned = redirected(edges, undecided | undecided.T, rng.random(6), constraints)
        np.testing.assert_array_equal(turned | turned.T, edges | edges.T)
        assert turned[edges & ~undecided].all()
        assert not (reachability(turned) & (forbidden | np.eye(6, dtype=bool))).any()


def test_skipped_and_rarely_changing_columns_fail_no_draw(population):
    tables = [table.copy() for table in population.data]
    tables[0][:, 0], tables[1][:, 2] = 3, np.arange(150) == 3
    results = ICSL(constant="skip", artefacts="keep").bootstrap(tables, 8)
    assert results.n_failed == 0
    assert not draws(results)[0, :, 0].any() and not draws(results)[0, :, :, 0].any()


def test_artefacts_and_the_first_rows_of_runs_are_never_drawn(population):
    runs = [[table[:70].copy(), table[70:]] for table in population.data]
    runs[0][0][20] = 40 * runs[0][0].std(axis=0)
    results = ICSL(aligned=False, lags=1, artefacts="drop").bootstrap(runs, 6)
    assert not np.isin(results[0].resampled_indices_, [0, 20, 21, 70]).any()


def test_a_draw_may_lose_a_column_of_one_individual_alone():
    tables = np.random.default_rng(0).normal(size=(3, 30, 3))
    tables[0, 1:, 2] = 0.0
    model = ICSL(constant="skip", artefacts="keep").fit(tables)
    assert model.bootstrap(n_sampling=10).n_failed == 0
