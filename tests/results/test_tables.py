"""Levels and doubts in the tables of edges; the tables of artefacts and shifts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import ICSLWarning
from icsl_plugin.results.summary import summarise


def test_edges_end_with_level_doubt_shape_and_witnesses(fit_with):
    levels, doubts = np.zeros((2, 2, 3, 3), np.int8), np.zeros((2, 3, 3), np.int8)
    levels[0, :, 1, 0], doubts[0, 1, 0] = [2, 1], 4
    fit = fit_with({(0, 1): 1}, {}, lagged=[{(0, 1): 2}, {}], levels=levels, doubts=doubts)
    expected = [
        [True, "population", "coarse scale", "linear", ""],
        [False, "subgroup", "", "linear", ""],
    ]
    assert fit.edges().iloc[:, -5:].to_numpy().tolist() == expected
    assert fit.graph(0).edges().iloc[:, -5:].to_numpy().tolist() == expected[:1]


def test_a_method_without_levels_has_individual_edges_and_doubts_the_direction(fit_with):
    undecided = np.zeros((1, 3, 3), bool)
    undecided[0, 2, 1] = True
    edges = fit_with({(0, 1): 1, (1, 2): 1}, undecided=undecided).edges()
    assert edges.level.tolist() == ["individual"] * 2
    assert edges.doubt.tolist() == ["", "direction"]


def test_artefacts_are_listed_with_their_labels(fit_with):
    days = pd.date_range("2024-01-01", periods=30)
    found = {"artefacts": np.array([[1, 4, 2, 0], [0, 9, 1, 1]]), "artefact_sizes": np.r_[8.0, -6]}
    table = fit_with({}, {}, population={"times": days}, **found).artefacts()
    assert table.to_numpy().tolist() == [
        [0, 9, days[9], "x1", -6, "artefact row"],
        [1, 4, days[4], "x2", 8, "spike"],
    ]
    assert fit_with({}, {}, **found).artefacts().time.isna().all()
    none = fit_with({}, {}).artefacts()
    assert none.empty
    assert list(none) == list(table) == ["individual", "row", "time", "variable", "size", "reason"]


def test_an_artefact_has_its_individuals_own_time(fit_with):
    fit = fit_with({}, {}, artefacts=np.array([[1, 4, 2, 0]]))
    days = [pd.date_range(start, periods=30) for start in ("2024-01-01", "2025-06-01")]
    frames = list(map(pd.DataFrame, fit.population.tables, days))
    assert replace(fit, population=as_population(frames)).artefacts().time[0] == days[1][4]


def test_shifts_are_measured_in_the_datas_units(fit_with):
    rng = np.random.default_rng(0)
    slopes, intercepts, noises = [2, 2, 0.5, 2, 2], [1, 1, 1, 6, 1], [1, 1, 1, 1, 3]
    tables = rng.normal(size=(5, 20000, 3)) + 4
    for table, slope, intercept, noise in zip(tables, slopes, intercepts, noises, strict=True):
        table[:, 1] = slope * table[:, 0] + intercept + noise * rng.normal(size=len(table))
    shifts, targets = np.zeros((5, 3, 3), bool), np.zeros((5, 3), bool)
    shifts[[2, 3, 4], 1, [0, 1, 2]] = targets[3, 1] = True
    graphs = [{(0, 1): slope} for slope in slopes]
    table = fit_with(
        *graphs, tables=tables, shifts=shifts, population={"targets": targets}
    ).shifts()
    assert table.iloc[:, :5].to_numpy().tolist() == [
        [3, "x1", "intercept", True, ""],
        [4, "x1", "variance", False, ""],
        [2, "x1", "slopes", False, "x0"],
    ]
    expected = np.array([[1, 6, 5, 5], [1, 9, 8, 2], [2, 0.5, -1.5, -1.5]])
    numbers = table[["usual", "value", "size", "standardised"]].to_numpy()
    assert numbers == pytest.approx(expected, rel=0.03)

    with pytest.warns(ICSLWarning, match="interventions="):
        unshared = fit_with({}, {}).shifts()
    assert unshared.empty
    assert list(unshared) == list(table)


@pytest.mark.parametrize("lag", [0, 1])
def test_the_consensus_marks_mixed_signs(fit_with, lag):
    graphs = [{(0, 1): 0.4 if i < 5 else -0.4, (1, 2): 0.5 if i else -0.1} for i in range(12)]
    graph = fit_with(*graphs, lagged=graphs).consensus(lag=lag)
    assert graph.edges().opposite_sign.tolist() == [5 / 12, 1 / 12]
    assert graph.edges().mixed_signs.tolist() == [True, False]
    assert repr(graph).count("mixed signs") == 1


def test_the_summary_says_how_many_have_the_other_sign(fit_with):
    fit = fit_with(*({(0, 1): 0.4 if i < 5 else -0.4} for i in range(12)))
    assert "-0.4 100% mixed signs (42% positive)" in summarise(fit)
