"""Edges of the population, of subgroups and of individuals."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from icsl_plugin import ICSL
from icsl_plugin.core.runtime import Runtime
from icsl_plugin.core.score import prevalence
from icsl_plugin.datasets import make_population

ALIGNED_OR_NOT = pytest.mark.parametrize("shared", [True, False], ids=["aligned", "unaligned"])
USUAL = (0, 1), (1, 2), (0, 3), (3, 4), (2, 4), (4, 5)


def test_weak_evidence_adds_up(graph, simulate, edges_of):
    # An individual's own t statistic is near 2, which no single graph would act on.
    for seed in range(3):
        tables = simulate([graph(4, (0, 1), strength=0.2)] * 30, seed, shared=False)
        found = edges_of(ICSL().fit(tables), level="population")
        linked = found[:, 1, 0] | found[:, 0, 1]
        assert linked.mean() >= 0.8
        assert found.sum() == linked.sum()


def test_an_accident_of_the_environment_is_no_edge_of_the_population(simulate, edges_of):
    # Everyone repeats the environment's chance correlations, which must count once.
    draws = (simulate(np.zeros((12, 8, 8)), seed, 50, noise=(0.5, 0.6)) for seed in range(6))
    assert sum(edges_of(ICSL().fit(each)).sum() for each in draws) / 72 <= 0.3


@ALIGNED_OR_NOT
def test_a_subgroup_has_its_own_edges(graph, simulate, edges_of, shared):
    usual, further = graph(6, *USUAL), graph(6, (1, 5), (0, 2))
    model = ICSL().fit(simulate([usual + further] * 5 + [usual] * 9, 0, 300, shared))
    assert (edges_of(model, level="population") == (usual != 0)).all()
    assert np.array_equal(edges_of(model, level="subgroup"), [further != 0] * 5 + [0 * usual] * 9)
    assert model.subgroups().labels.tolist() == [1] * 5 + [0] * 9


def test_edges_that_a_subgroup_lacks_are_not_the_populations(graph, simulate, edges_of):
    usual, further = graph(6, *USUAL), graph(6, (1, 5), (0, 2))
    model = ICSL().fit(simulate([usual + further] * 9 + [usual] * 5, 0, 300))
    assert model.subgroups().n_groups == 2
    assert np.array_equal(edges_of(model, level="subgroup"), [further != 0] * 9 + [0 * usual] * 5)


def test_one_edge_of_a_minority_has_a_prevalence_and_makes_no_subgroup(graph, simulate, edges_of):
    usual, further = graph(6, *USUAL), graph(6, (1, 5))
    model = ICSL().fit(simulate([usual + further] * 5 + [usual] * 9, 0, 300))
    assert model.subgroups().n_groups == 1
    assert np.array_equal(edges_of(model, level="individual"), [further != 0] * 5 + [0 * usual] * 9)
    (row,) = model.population_effects().query("cause == 'x1' and effect == 'x5'").itertuples()
    assert row.prevalence == pytest.approx(5 / 14, abs=0.05)


def test_a_common_edge_goes_to_nobody_with_the_wrong_sign_and_no_evidence(graph, simulate):
    truths = [graph(3, (0, 1), strength=0.45 * (i < 24)) for i in range(40)]
    for seed in range(3):
        edges = ICSL().fit(simulate(truths, seed, 60, shared=False)).edges()
        edges = edges.query("cause != 'x2' and effect != 'x2'")
        assert (edges.individual < 24).sum() >= 20 and (edges.strength > edges.std_error).all()


@pytest.mark.parametrize("members", [3, 2000])
def test_the_evidence_for_an_edge_is_that_of_its_grid(members):
    rng = np.random.default_rng(0)
    t = (4 * (np.arange(members) < 0.45 * members) + rng.normal(size=members))[:, None]
    found = prevalence.Prevalence.of(t, np.full(t.shape, 50.0), 1.0, 0.6, Runtime())

    grid = prevalence._SIZES, prevalence._VARIATIONS, prevalence._NEGATIVE, prevalence._SHARES
    size, variation, negative, share = (each.ravel() for each in np.meshgrid(*grid))
    centre = size * np.sqrt(50)
    up, down = (norm.pdf(t, sign * centre, np.hypot(1, variation * centre)) for sign in (1, -1))
    holding = 0.98 * (up + negative * (down - up)) + 0.02 * norm.pdf(
        t, 0, np.sqrt(1 + 50 * np.log(2))
    )
    prior = size * norm.pdf(size, 0, np.sqrt(np.log(2))) * np.where(share > 0.9, 0.6, 0.08)
    logs = np.log(1 - share + share * holding / norm.pdf(t)).sum(axis=0) + np.log(
        prior / prior.sum()
    )
    assert found.evidence[0] == pytest.approx(2 * logsumexp(logs))
    assert found.share[0] == pytest.approx(softmax(logs) @ share)


@ALIGNED_OR_NOT
def test_graphs_that_all_differ_share_nothing(random_graph, simulate, edges_of, tally, shared):
    truths = [random_graph(seed, size=10, edges=10) for seed in range(8)]
    model = ICSL().fit(simulate(truths, 0, 400, shared, noise=(0.3, 0.5)))
    assert not edges_of(model, level="population").any()
    # By chance, one of these graphs has five and six of its ten pairs in common with two others,
    # and the aligned fit finds a subgroup there. On 19 other draws the share is above 0.93.
    least = 0.8 if shared else 0.9
    assert edges_of(model, level="individual").sum() >= least * edges_of(model).sum()
    assert tally([(model, truths)]).f1 >= 0.95


@ALIGNED_OR_NOT
@pytest.mark.parametrize("change", ["added", "removed", "reversed"])
def test_an_individual_keeps_its_one_difference(graph, simulate, change, shared):
    usual = graph(6, *USUAL)
    odd = usual.copy()
    if change == "added":
        odd[5, 1] = 0.8
    else:
        odd[2, 1], odd[1, 2] = 0, 0.8 * (change == "reversed")
    kept = 0
    for seed in range(20):
        tables = simulate([odd] + [usual] * 11, seed, 100 if shared else 200, shared)
        found = ICSL().fit(tables).adjacency_matrices_[0] != 0
        kept += (found == (odd != 0))[odd != usual].all()
    assert kept >= (19 if shared else 18)


def test_groups_that_saw_different_stimuli_get_an_environment_each(random_graph, simulate, tally):
    trials = []
    for seed in range(3):
        truth = random_graph(seed)
        tables = [*simulate([truth] * 6, seed, 200), *simulate([truth] * 4, seed + 100, 200)]
        trials.append((model := ICSL().fit(tables), truth))
        assert list(model._fitted.estimate.stimulus_groups) == [0] * 6 + [1] * 4
        assert not ICSL().fit(tables[:6])._fitted.estimate.stimulus_groups.any()
    assert "stimulus_groups" in {each.check for each in model.diagnose().findings if each.raised}
    found = tally(trials)
    assert found.f1 >= 0.96
    assert found.wrong <= 0.04


def test_one_skipped_column_costs_the_others_nothing(edges_of):
    losses = []
    for seed in range(4):
        population = make_population(n_samples=12, n_individuals=24, random_state=seed)
        tables, truth = np.array(population.data), np.array(population.adjacency_matrices)[1:] != 0
        whole = edges_of(ICSL().fit(tables))[1:]
        tables[0, :, 0] = 1.0
        skipping = edges_of(ICSL(constant="skip").fit(tables))[1:]
        first, second = (
            2 * (each & truth).sum() / (each.sum() + truth.sum()) for each in (whole, skipping)
        )
        losses.append(first - second)
    assert np.mean(losses) < 0.03


@pytest.mark.filterwarnings("ignore:There are more variables")
@pytest.mark.parametrize("structures", [1, 2])
def test_more_variables_than_rows_are_enough_for_a_shared_graph(tally, structures):
    population = make_population(60, 45, 12, n_structures=structures)
    found = tally([(ICSL().fit(population.data), population.adjacency_matrices)])
    assert found.f1 >= 0.98
    assert found.wrong <= 0.02
