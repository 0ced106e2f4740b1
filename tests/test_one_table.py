"""One table is one individual: what makes sense for one works, and the rest says why not."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import cross_val_score

from icsl_plugin import ICSL, explore, icsl, load, metrics
from icsl_plugin.cli import main
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import DataError, ICSLError, ICSLWarning

pytestmark = pytest.mark.filterwarnings("error::icsl_plugin.errors.ICSLWarning")
OF_POPULATIONS = re.compile(r"\d individuals|consensus|vote|environment|everyone|level", re.I)


@pytest.fixture(scope="module")
def truth():
    return make_population(5, 800, 1, noise_std=(0.1, 0.4))


@pytest.fixture(scope="module")
def table(truth):
    return pd.DataFrame(truth.data[0], columns=list("abcde"))


@pytest.fixture(scope="module")
def model(table):
    return ICSL().fit(table)


def text_of(html):
    return re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S)


def test_every_form_gives_the_true_graph(truth, table, model):
    assert metrics.f1(truth, model) == 1 and model.individuals_ == [0]
    np.testing.assert_array_equal(model.adjacency_matrix_, model[0].adjacency_matrix_)
    others = [ICSL().fit(X) for X in (table.to_numpy(), [table], {"Ann": table})]
    others += [ICSL().fit(table.assign(id=7), individual="id"), icsl(table).model]
    for other in others:
        np.testing.assert_allclose(other.adjacency_matrix_, model.adjacency_matrix_)
        assert other.score(table) == pytest.approx(model.score(table))


def test_a_direct_lingam_script_runs(table, model):
    effect, cause = np.argwhere(model.adjacency_matrix_)[0]
    assert model.causal_order_.index(cause) < model.causal_order_.index(effect)
    assert model.estimate_total_effect(table, cause, effect)[0] != 0
    result = model.bootstrap(table, n_sampling=5)
    assert len(result) == 1 and result.get_probabilities()[effect, cause] > 0.5
    assert "individual" not in repr(result)


def test_several_bootstrap_results_do_not_pass_for_one(table):
    results = ICSL().bootstrap([table[:100], table[100:250]], n_sampling=1)
    with pytest.raises(AttributeError, match=r"\[0\].get_probabilities"):
        results.get_probabilities()


def test_further_rows_newcomers_and_files(table, model, tmp_path):
    assert cross_val_score(ICSL(), table, cv=3).mean() == pytest.approx(model.score(table), abs=0.1)
    assert list(model.graphs_for(table[:300])) == ["the table"]
    assert model.strengths().shape == (1, len(model.edges()))
    model.save(tmp_path / "one.icsl")
    assert repr(load(tmp_path / "one.icsl").summary()) == repr(model.summary())


def test_the_reports_speak_of_no_population(table, model):
    troubled = table.add(np.linspace(0, 6, len(table)), axis=0)
    troubled.iloc[5, 0], troubled.iloc[9, 1] = 500, np.nan
    for each in (model, ICSL(lags=1, missing="drop").fit(troubled)):
        for text in (repr(each.summary()), repr(each.diagnose()), text_of(each._repr_html_())):
            assert not OF_POPULATIONS.search(text)
    assert not any(finding.raised for finding in model.diagnose().findings)


def test_pictures(model):
    cause, effect = model.edges().loc[0, ["cause", "effect"]]
    assert model.plot(Figure().subplots()).get_title() == "the table"
    for plot in (model.plot_edge, model.plot_residuals):
        assert plot(cause, effect, Figure().subplots()).has_data()


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("subgroups", []),
        ("associate", [[1]]),
        ("compare_groups", [[1]]),
        ("plot_population", []),
        ("plot_environment", []),
    ],
)
def test_comparisons_say_why_not(model, call, arguments):
    with pytest.raises(ICSLError, match=rf"{call}\(\) compares individuals"):
        getattr(model, call)(*arguments)


def test_nothing_can_shift(table, model):
    with pytest.warns(ICSLWarning, match="only one table"):
        assert model.shifts().empty
    with pytest.raises(DataError, match="at least 2 conditions"):
        ICSL().fit(table, interventions={})


@pytest.mark.parametrize(
    "settings", [{"aligned": True}, *({"method": m} for m in ("j", "ml", "shica"))]
)
def test_settings_for_several_say_why_not(table, settings):
    with pytest.raises(DataError, match="at least 2 individuals"):
        ICSL(**settings).fit(table)


def test_the_explorer_offers_what_applies(truth, model):
    explorer = explore(model, truth=truth.adjacency_matrices, clickable=False)
    controls = explorer.controls
    assert [view for _, view in controls.view.options] == ["graph", "diagnostics"]
    assert controls.threshold.layout.display == controls.individual.layout.display == "none"
    controls.compare.value = "truth"
    assert explorer.comparison.f1 == 1
    cause, effect = model.edges().loc[0, ["cause", "effect"]]
    explorer.select(cause, effect)
    assert not OF_POPULATIONS.search(text_of(explorer._details.value + explorer._heading.value))
    controls.forbid.click()
    assert not explorer.model[0].to_networkx().has_edge(cause, effect)
    with pytest.raises(ICSLError, match="compares individuals"):
        explore(model, scores=[1])


def test_the_command_fits_one_file(table, model, tmp_path, capsys):
    table.to_csv(tmp_path / "one.csv", index=False)
    assert main(["fit", str(tmp_path / "one.csv"), "--out", str(tmp_path), "--bootstrap", "2"]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "edges.csv").strength, model.edges().strength)
    assert not OF_POPULATIONS.search(text_of((tmp_path / "report.html").read_text()))
    assert not capsys.readouterr().err
