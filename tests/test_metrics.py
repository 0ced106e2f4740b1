import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL, metrics
from icsl_plugin.datasets import make_population
from icsl_plugin.errors import ICSLError

NAMES = list("abcd")


def graph(*edges):
    frame = pd.DataFrame(0.0, NAMES, NAMES)
    for cause, effect in edges:
        frame.loc[effect, cause] = 2.0
    return frame


TRUTH = graph("ab", "bc", "cd")
# One edge right, one reversed, one missing and two extra.
GUESS = graph("ab", "cb", "ac", "ad")


@pytest.mark.parametrize(
    ("score", "directed", "skeleton"),
    [
        (metrics.precision, 1 / 4, 2 / 4),
        (metrics.recall, 1 / 3, 2 / 3),
        (metrics.f1, 2 / 7, 4 / 7),
        (metrics.shd, 4, 3),
    ],
)
def test_worked_example(score, directed, skeleton):
    assert score(TRUTH, GUESS) == pytest.approx(directed)
    assert score(TRUTH.to_numpy(), GUESS.to_numpy() != 0, skeleton=True) == pytest.approx(skeleton)


def test_mse_is_over_all_entries():
    assert metrics.mse(TRUTH, GUESS) == 5 * 2.0**2 / 16


def test_an_undirected_edge_counts_in_both_directions():
    pair = graph("ab"), graph("ab", "ba")
    assert (metrics.precision(*pair), metrics.recall(*pair), metrics.shd(*pair)) == (0.5, 1, 1)


@pytest.mark.parametrize("score", [metrics.precision, metrics.recall, metrics.f1])
def test_empty_graphs(score):
    assert (score(graph(), graph()), score(TRUTH, graph()), score(graph(), TRUTH)) == (1, 0, 0)


def test_stacks_give_the_mean_and_one_graph_meets_all():
    expected = pytest.approx((1 + 2 / 7) / 2)
    assert metrics.f1(np.array([TRUTH, TRUTH]), np.array([TRUTH, GUESS])) == expected
    assert metrics.f1(TRUTH, [TRUTH, GUESS]) == expected


def test_labels_are_matched_on_both_axes():
    shuffled = TRUTH.loc[list("cadb"), list("bdca")]
    assert metrics.mse(TRUTH, shuffled) == metrics.mse(shuffled, [TRUTH, shuffled]) == 0
    assert metrics.mse(TRUTH, shuffled.to_numpy()) > 0
    assert metrics.mse(shuffled, TRUTH.reset_index(drop=True)) == 0


def test_models_graphs_and_simulations():
    population = make_population(4, 500, 4, 1)
    backwards = [pd.DataFrame(table, columns=NAMES).iloc[:, ::-1] for table in population.data]
    model = ICSL("j").fit(backwards)
    truths = [pd.DataFrame(matrix, NAMES, NAMES) for matrix in population.adjacency_matrices]
    by_hand = np.array(model.adjacency_matrices_)[:, ::-1, ::-1]
    assert metrics.f1(truths, model) == metrics.f1(population, by_hand) > 0.8
    assert metrics.mse(truths[1], model[1]) == metrics.mse(truths[1], by_hand[1])


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        (np.zeros((3, 3)), "4 variables and the estimate 3"),
        (np.zeros((3, 4, 4)), "2 graphs and the estimate 3"),
        (np.zeros((4, 3)), "square"),
        (np.full((4, 4), np.nan), "NaN"),
        (TRUTH.rename(index={"a": "z"}, columns={"a": "z"}), "'z'"),
        (TRUTH.rename(index={"a": "b"}, columns={"a": "b"}), "each once"),
        (ICSL(), "fitted model"),
        ([], "square"),
    ],
)
def test_mismatches_are_errors(estimate, message):
    with pytest.raises(ICSLError, match=message):
        metrics.f1([TRUTH, TRUTH], estimate)
