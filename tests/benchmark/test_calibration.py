import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL
from icsl_plugin.benchmark import calibration
from icsl_plugin.datasets import make_population

COVERS = "95% interval covers a true edge"


def pooled(study, seeds):
    gathered = {}
    for seed in range(seeds):
        for setting, measure, values in study(seed):
            gathered.setdefault((setting, measure), []).extend(np.ravel(values))
    return {key: np.mean(values) for key, values in gathered.items() if values}


def test_intervals_cover_at_their_stated_level():
    # 120 intervals or more: a true 95% is measured to 0.02, and a true 50% to 0.05.
    population = make_population(6, 200, 16, random_state=0)
    draws = ICSL(progress=False).fit(population.data).bootstrap(n_sampling=calibration._DRAWS)
    wide, narrow = (
        calibration.judge_intervals(draws.edges(confidence=level), population.adjacency_matrices)
        for level in (0.95, 0.5)
    )
    assert len(wide[COVERS]) >= 120
    assert wide[COVERS].mean() >= 0.89
    assert 0.35 < narrow[COVERS].mean() < 0.65
    assert wide["true among probability 0.9 to 1"].mean() > 0.98


def test_a_missed_interval_a_reversed_edge_and_an_unseen_edge_all_count_against_coverage():
    strengths = np.zeros((1, 5, 5))
    strengths[0, 1:, 0] = 1
    edges = pd.DataFrame(
        [(0, "x0", "x1", 0.9, 1.1, 1), (0, "x0", "x2", 0.5, 0.9, 1), (0, "x3", "x0", 0, 2, 0.3)],
        columns=["individual", "cause", "effect", "low", "high", "probability"],
    )
    found = calibration.judge_intervals(edges, strengths)
    assert found[COVERS].tolist() == [True, False, False, False]
    assert found["true among probability 0.1 to 0.5"].tolist() == [False]


def test_marks_fall_on_the_reversed_edges():
    shares = pooled(calibration._undecided, seeds=5)
    assert shares["unaligned gaussian", "reversed among marked"] > 0.1
    assert shares["unaligned gaussian", "reversed among unmarked"] < 0.03
    assert shares["laplace", "edges marked"] < 0.05


def test_the_comparison_finds_real_differences_and_few_others():
    # At a true rate of 5%, four of ten studies would err once in a thousand times.
    shares = pooled(calibration._comparison, seeds=1)
    assert shares["groups alike", "any false positive"] <= 0.3
    assert shares["three edges differ", "any false positive"] <= 0.3
    assert shares["three edges differ", "power"] > 0.9


def test_firm_population_edges_are_true(monkeypatch):
    monkeypatch.setattr(calibration, "_DRAWS", 10)
    shares = pooled(calibration._population_edges, seeds=1)
    assert shares["samples-30, one structure", "true among probability 0.9 to 1"] > 0.9


def test_a_comparison_that_flags_a_false_edge_is_caught(monkeypatch):
    flagged = pd.DataFrame({"cause": ["x1"], "effect": ["x0"], "differs": [True]})
    monkeypatch.setattr(ICSL, "compare_groups", lambda *_, **__: flagged)
    monkeypatch.setattr(calibration, "_COMPARISONS_PER_SEED", 1)
    shares = pooled(calibration._comparison, seeds=1)
    assert shares["groups alike", "any false positive"] == 1
    assert shares["three edges differ", "power"] == 0


def test_a_run_pools_the_observations_of_all_seeds(monkeypatch):
    monkeypatch.setattr(calibration, "_BOOTSTRAPS", {"small": ({"n_variables": 4}, None)})
    monkeypatch.setattr(calibration, "_DRAWS", 3)
    for study in (
        "_population_edges",
        "_undecided",
        "_comparison",
        "_subgroups",
        "_diagnostics",
        "_speed",
    ):
        monkeypatch.setattr(
            calibration, study, lambda seed: [("a", "hit", [seed] * (1 + 2 * seed))]
        )
    monkeypatch.setattr(calibration.association, "studies", lambda seed: [])
    for study in ("prevalence", "unrelated_graphs", "population_effects", "shifts"):
        monkeypatch.setattr(calibration.differences, study, lambda seed: [])
    table = calibration.run(seeds=2).set_index(["study", "measure"])
    assert table.loc[("subgroups", "hit"), ["value", "count"]].tolist() == [0.75, 4]
    assert table.loc[("speed", "hit"), "count"] == 1
    assert table.loc[("bootstrap", COVERS), "count"] == sum(
        np.count_nonzero(make_population(4, random_state=k).adjacency_matrices) for k in range(2)
    )


def test_subgroups_are_recovered_and_clean_data_raise_no_alarm():
    shares = pooled(calibration._subgroups, seeds=1) | pooled(calibration._diagnostics, seeds=1)
    assert shares["laplace", "adjusted Rand index"] == pytest.approx(1)
    assert shares["one structure", "right number"] == 1
    assert shares["samples-1000", "any false alarm"] == 0


def test_an_edge_goes_to_its_holders_at_any_prevalence():
    shares = pooled(calibration.differences.prevalence, seeds=1)
    for holders in (8, 16, 32):
        assert shares[f"{holders} of 40", "holders linked"] >= 0.75
        assert shares[f"{holders} of 40", "others linked"] <= 0.15


def test_unrelated_graphs_share_next_to_nothing():
    shares = pooled(calibration.differences.unrelated_graphs, seeds=1)
    assert shares["AR(0.7)", "edges with a shared level"] <= 0.15
    assert shares["AR(0.7)", "any subgroup"] <= 0.2


def test_planted_effects_and_shifts_are_counted(monkeypatch):
    monkeypatch.setattr(calibration.differences, "_STUDIES_PER_SEED", 1)
    shares = pooled(calibration.differences.population_effects, seeds=1)
    assert shares["80 × 50", "power"] == 1
    assert shares["80 × 50", "95% interval covers a cross-lag"] >= 0.8
    shares = pooled(calibration.differences.shifts, seeds=1)
    assert shares["Laplace", "power"] == 1 and shares["Laplace", "any false positive"] == 0
