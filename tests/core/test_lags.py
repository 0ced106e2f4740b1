"""lags="auto", and the check for delays that the lags cannot reach."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from icsl_plugin import ICSL, Knowledge, explore, load
from icsl_plugin.cli import main
from icsl_plugin.errors import ICSLError
from icsl_plugin.widgets.recipe import Origin, Recipe


def delayed(delay, seed=0, people=4, rows=200, memory=0.0):
    """x0 acts on x1 after so many rows, and x1 on x2 at once."""
    X = lfilter([1], [1, -memory], np.random.default_rng(seed).laplace(size=(people, rows, 4)), 1)
    X[:, delay:, 1] += 0.7 * X[:, : rows - delay, 0]
    X[:, :, 2] += 0.7 * X[:, :, 1]
    return X


def delay_finding(model):
    return next(each for each in model.diagnose().findings if each.check == "delay")


@pytest.mark.parametrize("people", [1, 4])
@pytest.mark.parametrize("delay", [0, 1, 3, 7])
def test_the_lags_reach_the_delay_and_no_further(delay, people):
    model = ICSL(lags="auto").fit(list(delayed(delay, people=people)))
    assert model.lags_ == delay and model.lags == "auto"
    found = model.edges().query("cause == 'x0' and effect == 'x1'")
    assert found.lag.tolist() == [delay] * people
    assert not delay_finding(model).raised


@pytest.mark.parametrize("seed", range(4))
def test_a_shared_environment_repeats_chance_and_is_no_delay(seed):
    rng = np.random.default_rng(seed)
    X = rng.laplace(size=(200, 8)) + 0.8 * rng.laplace(size=(10, 200, 8))
    model = ICSL(lags="auto").fit(X)
    assert model.lags_ == 0 and not delay_finding(model).raised


def test_a_chain_of_short_delays_is_no_long_one():
    X = delayed(2)
    X[:, 2:, 3] += 0.9 * X[:, :-2, 1]
    assert ICSL(lags="auto").fit(X).lags_ == 2


def test_memory_needs_one_lag_even_across_gaps():
    X = lfilter([1], [1, -0.8], np.random.default_rng(0).laplace(size=(6, 300, 3)), axis=1)
    X[np.random.default_rng(1).random((6, 300)) < 0.1] = np.nan
    assert ICSL(lags="auto", missing="drop").fit(X).lags_ == 1


def test_incomplete_rows_show_the_delay():
    X = delayed(3, memory=0.6)
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    assert ICSL(lags="auto", missing="use").fit(X).lags_ in (3, 4)
    assert "x0 -> x1 after 3 rows" in delay_finding(ICSL(missing="use").fit(X)).message


def test_blurred_series_get_no_lags():
    blurred = lfilter(np.hanning(9), [1], delayed(0, rows=400), axis=1)
    blurred += 0.5 * np.random.default_rng(1).normal(size=blurred.shape)
    model = ICSL(lags="auto").fit(blurred)
    assert model.lags_ == 0 and not delay_finding(model).raised


def test_lags_that_would_cost_most_rows_are_named_but_not_taken():
    diary = pd.DataFrame(delayed(4, people=1, rows=1400)[0], columns=list("abcd"))
    diary["day"], diary["beep"] = np.divmod(diary.index, 7)
    model = ICSL(lags="auto").fit(diary, time=["day", "beep"])
    assert model.lags_ == 0
    assert "costs most of the rows" in delay_finding(model).advice


def test_the_offsets_of_short_runs_are_no_delay():
    model = ICSL(lags="auto").fit([list(own.reshape(-1, 5, 4)) for own in delayed(0, rows=400)])
    assert model.lags_ == 0 and not delay_finding(model).raised


def test_a_short_table_is_not_refused_for_the_others_lags():
    tables = list(delayed(3))
    assert ICSL(lags="auto").fit([*tables[:3], tables[3][:7]]).lags_ <= 1


def test_knowledge_sets_the_fewest_lags_and_rules_out_a_delay():
    required = Knowledge(required=[("x3", "x2", 2)])
    model = ICSL(lags="auto", prior_knowledge=required).fit(delayed(0))
    assert model.lags_ == 2 and model.lagged_matrices_[:, 1, 2, 3].all()
    exogenous = Knowledge(exogenous=["x1", "x2"])
    assert ICSL(lags="auto", prior_knowledge=exogenous).fit(delayed(3)).lags_ == 0


@pytest.mark.parametrize(("lags", "delay", "memory"), [(0, 3, 0), (1, 4, 0.7), ("auto", 12, 0)])
def test_diagnose_names_the_pair_and_the_delay(lags, delay, memory):
    finding = delay_finding(ICSL(lags=lags).fit(delayed(delay, memory=memory)))
    assert finding.raised and f"x0 -> x1 after {delay} rows" in finding.message
    assert finding.advice == f"Refit with lags={delay}."


def test_events_whose_effects_come_late_are_no_spikes():
    rng = np.random.default_rng(0)
    X, events = rng.normal(size=(6, 300, 4)), rng.random((6, 300)) < 0.02
    X[:, :, 0] = 0.05 * X[:, :, 0] + events * rng.uniform(6, 10, events.shape)
    X[:, 3:, 1] += 0.8 * X[:, :-3, 0]
    model = ICSL(lags="auto").fit(X)
    assert len(model.artefacts()) < events.sum() / 4
    assert model.lagged_matrices_[:, 2, 1, 0].all()


def test_the_choice_reaches_the_file_the_bootstrap_and_the_code(tmp_path):
    ICSL(lags="auto").fit(delayed(3)).save(tmp_path / "model.icsl")
    model = load(tmp_path / "model.icsl")
    assert (model.lags, model.lags_) == ("auto", 3)
    assert "chosen from the data: 3" in model.summary()
    assert model.bootstrap(n_sampling=2).edges().lag.max() == 3
    recipe = Recipe.of(model)
    assert "lags='auto'" in recipe.code(Origin())
    assert recipe.refitted(lags=1).refitted(lags="auto").fit.options.lags == 3


def test_the_command_chooses_lags(tmp_path):
    pd.DataFrame(delayed(2)[0], columns=list("abcd")).to_csv(tmp_path / "one.csv", index=False)
    out = tmp_path / "out"
    assert main(["fit", str(tmp_path / "one.csv"), "--lags", "auto", "--out", str(out)]) == 0
    assert pd.read_csv(out / "consensus_lagged.csv").lag.tolist() == [2]


def test_another_word_is_refused():
    with pytest.raises(ICSLError, match="or 'auto'"):
        ICSL(lags="best").fit(delayed(0))


def test_the_explorer_takes_any_number_of_lags():
    explorer = explore(ICSL().fit(np.random.default_rng(0).laplace(size=(2, 300, 2))))
    explorer.controls.lags.value = 24
    explorer.controls.refit.click()
    assert explorer.model.lags_ == 24
