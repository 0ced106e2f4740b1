import pickle

import lingam
import numpy as np
import pytest
from lingam import utils
from sklearn.linear_model import LinearRegression

from icsl_plugin import ICSL
from icsl_plugin.errors import ICSLError


@pytest.mark.parametrize("estimator", [lingam.MultiGroupDirectLiNGAM, ICSL])
def test_one_script_runs_with_either_class(estimator, arrays, truth):
    prior = utils.make_prior_knowledge(5, exogenous_variables=[2, 3], sink_variables=[4])
    model = estimator(random_state=1, prior_knowledge=prior, apply_prior_knowledge_softly=False)
    assert model.fit(X_list=arrays) is model
    place = model.causal_order_.index
    assert place(3) < place(1) < place(0) < place(4)
    assert isinstance(model.adjacency_matrices_, list)
    np.testing.assert_allclose(model.adjacency_matrices_, [truth] * 4, atol=0.3)

    effects = model.estimate_total_effect(X_list=arrays, from_index=3, to_index=0)
    assert isinstance(effects, list)
    np.testing.assert_allclose(effects, [0.63] * 4, atol=0.2)
    np.testing.assert_allclose(model.estimate_total_effect2(3, 0), [0.63] * 4, atol=0.2)
    p_values = model.get_error_independence_p_values(X_list=[table[:60] for table in arrays])
    assert p_values.shape == (4, 5, 5)

    results = model.bootstrap(X_list=arrays, n_sampling=3)
    assert isinstance(results, list)
    counts = results[0].get_causal_direction_counts(n_directions=4, min_causal_effect=0.3)
    assert set(zip(counts["from"], counts["to"], strict=True)) == {(3, 1), (1, 0), (2, 0), (0, 4)}
    assert results[0].get_paths(3, 4)["path"][0] == [3, 1, 0, 4]
    totals = results[0].get_total_causal_effects(min_causal_effect=0.01)
    assert (3, 4) in zip(totals["from"], totals["to"], strict=True)


def test_independence_p_values_are_lingams(model, arrays):
    short = [table[:100] for table in arrays]
    expected = model[1].to_lingam().get_error_independence_p_values(short[1])
    np.testing.assert_allclose(model.get_error_independence_p_values(short)[1], expected)


def test_causal_effect_accepts_our_graph(model, arrays):
    table = arrays[0]
    predictor = LinearRegression().fit(table[:, :4], table[:, 4])
    converted = pickle.loads(pickle.dumps(model[0].to_lingam()))
    effects = lingam.CausalEffect(converted).estimate_effects_on_prediction(table, 4, predictor)
    assert effects[3, 0] == pytest.approx(0.9 * 0.7 * 0.6 * table[:, 3].std(), abs=0.12)


def test_converted_graph_refuses_a_refit(model, arrays):
    with pytest.raises(ICSLError, match="cannot be refitted"):
        model[0].to_lingam().fit(arrays[0])


def test_make_dot(model):
    dot = utils.make_dot(model.adjacency_matrices_[0], labels=list(model.feature_names_in_))
    assert "d -> b" in dot.source
    assert "b -> d" not in dot.source


def test_evaluate_model_fit_prefers_our_graph_to_its_transpose(model, arrays):
    matrix = model.adjacency_matrices_[0]
    ours, transposed = (utils.evaluate_model_fit(B, arrays[0]) for B in (matrix, matrix.T))
    assert ours["chi2 p-value"].item() > 0.05
    assert transposed["chi2 p-value"].item() < 0.001


def test_print_causal_directions_and_dags(model, capsys):
    result = model.bootstrap(n_sampling=4)[0]
    counts = result.get_causal_direction_counts(split_by_causal_effect_sign=True)
    utils.print_causal_directions(counts, 4, labels=list("abcde"))
    assert "a <--- c (b<0) (100.0%)" in capsys.readouterr().out
    utils.print_dagc(result.get_directed_acyclic_graph_counts(n_dags=1), 4)
    assert "x1 <--- x3" in capsys.readouterr().out
