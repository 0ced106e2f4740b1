import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL
from icsl_plugin.core.model.turning import turning_pairs
from icsl_plugin.datasets import make_population


def dose_study(seed, doses=None, count=6):
    rng, tables = np.random.default_rng(seed), []
    for _ in range(count):
        dose = rng.uniform(0, 6, 200) if doses is None else rng.choice(doses, 200)
        response = -0.5 * (dose - 3) ** 2 + rng.laplace(size=200)
        later = 0.7 * response + rng.laplace(size=200)
        tables.append(pd.DataFrame({"later": later, "response": response, "dose": dose}))
    return tables


def shapes_of(model):
    return {
        (edge.cause, edge.effect): edge.shape for edge in model.consensus().edges().itertuples()
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("doses", [np.arange(7.0), np.array([0.0, 2, 4, 6])])
def test_a_u_over_a_few_fixed_doses_is_found(doses, seed):
    found = shapes_of(ICSL().fit(dose_study(seed, doses)))
    assert found == {("dose", "response"): "curved", ("response", "later"): "linear"}


@pytest.mark.parametrize("seed", range(3))
def test_a_u_is_found_in_an_experiment(seed):
    found = shapes_of(ICSL().fit(dose_study(seed), interventions={}))
    assert found == {("dose", "response"): "curved", ("response", "later"): "linear"}


def test_floors_and_steps_make_no_turn():
    rng = np.random.default_rng(0)
    latent = rng.exponential(size=(20, 6, 500)).cumsum(axis=1)
    ratings = np.clip(np.round(latent), 2, 6)
    ratings = (ratings - ratings.mean(axis=2, keepdims=True)) / ratings.std(axis=2, keepdims=True)
    assert not turning_pairs(list(ratings), np.ones(20)).any()


def test_straight_edges_stay_straight():
    populations = [make_population(n_samples=100, random_state=seed) for seed in range(8)]
    shapes = pd.concat([ICSL().fit(each.data).edges()["shape"] for each in populations])
    assert len(shapes) > 500
    assert (shapes == "curved").mean() <= 0.02


def test_the_draws_of_a_straight_fit_are_straight():
    data = make_population(n_samples=30, random_state=1).data
    default, straight = (
        ICSL(curves=each).fit(data).bootstrap(n_sampling=3) for each in ("auto", False)
    )
    assert default.edges().equals(straight.edges())
