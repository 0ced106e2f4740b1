"""What summary() and diagnose() say of each thing that a fit can find."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from icsl_plugin import ICSL
from icsl_plugin.core.types import DOUBTS
from icsl_plugin.datasets import make_population
from icsl_plugin.inference.diagnostics import diagnose
from icsl_plugin.results.statements import DOUBT_REASONS
from icsl_plugin.results.summary import summarise


@pytest.fixture(scope="module")
def fit():
    data = make_population(6, 200, 6, 1).data
    tables = {
        name: pd.DataFrame(x, columns=list("abcdef"))
        for name, x in zip("uvwxyz", data, strict=True)
    }
    return ICSL().fit(tables)._fitted


def having(fit, **fields):
    return replace(fit, estimate=replace(fit.estimate, **fields))


def raised(fit):
    return {each.check: each for each in diagnose(fit).findings if each.raised}


def test_sound_data_get_no_caveat(fit):
    summary = summarise(fit)
    assert "Effective rows per individual: 200." in summary
    assert f"{np.count_nonzero(fit.estimate.adjacency)} population, 0 subgroup" in summary
    for word in ("Left out", "Detrended", "Coarse", "Hidden", "Shifts", "try", "converged"):
        assert word not in summary


def test_cleaning_is_reported():
    data = np.array(make_population(6, 200, 6).data) + np.linspace(-2, 2, 200)[:, None]
    data[:, :, 4] = np.round(data[:, :, 4])
    data[[0, 3], [10, 20], 1] += 30
    model = ICSL().fit(data)
    summary = model.summary()
    assert "Left out: 2 spikes, in 2 individuals." in summary
    assert "Detrended: 6 of 6 individuals, by a polynomial of degree 1." in summary
    assert "many ties: x4." in summary
    assert "x4" in raised(model._fitted)["coarse_scale"].message
    assert model.diagnose().tables["artefacts"]["row"].tolist() == [10, 20]


@pytest.mark.parametrize(
    ("doubt", "check"),
    [("loop", "loops"), ("hidden cause", "hidden_causes"), ("shared cause", "shared_causes")],
)
def test_doubts_are_counted_and_their_pairs_named(fit, doubt, check):
    effect, cause = np.argwhere(fit.estimate.adjacency.all(axis=0))[0]
    doubts = np.zeros_like(fit.doubts)
    doubts[:, effect, cause] = DOUBTS.index(doubt)
    doubted = having(fit, doubts=doubts, undecided=doubts > 0)
    assert f"for each, {DOUBT_REASONS[doubt]}." in summarise(doubted)
    assert f"direction undecided ({doubt})" in summarise(doubted)
    pair = " & ".join(sorted(fit.names[[effect, cause]]))
    assert f"{pair} (in 6)" in raised(doubted)[check].message

    doubts[2:] = 0
    rare = diagnose(having(fit, doubts=doubts, undecided=doubts > 0))
    assert f"{pair} (in 2)" in " ".join(repr(rare).split())
    assert not any(each.raised for each in rare.findings)


def test_broad_and_local_hidden_factors(fit):
    sizes = np.array([np.std(fit.residuals(i), axis=0) for i in range(6)]) / fit.spreads
    loadings = np.zeros((6, 6, 2))
    loadings[:4, :, 0], loadings[:3, [1, 4], 1] = 0.5, 0.4
    summary = summarise(having(fit, hidden_loadings=loadings * sizes[:, :, None]))
    assert "many variables: 1, in 4 of 6 individuals" in summary
    assert "explain 25% of the residual variance" in summary
    assert "a few variables: b & e (in 3)." in summary


def test_skew_groups_unconfirmed_shifts_and_convergence(fit):
    shifts = np.zeros((6, 6, 3), dtype=bool)
    shifts[[1, 2], 3, 1] = True
    groups = np.array([0, 0, 0, 0, 1, 1])
    found = having(fit, skew=-1, stimulus_groups=groups, shifts=shifts, converged=False)
    summary = summarise(found)
    assert "skewed to the left" in summary
    assert "2 groups that saw different stimuli: (u, v, w, x), (y, z)." in summary
    assert "Shifts: none" in summary
    assert "before it converged" in summary
    assert "(y, z)" in raised(found)["stimulus_groups"].message


def test_the_commonest_edges_come_first_and_of_those_the_strongest(fit):
    adjacency = np.zeros_like(fit.estimate.adjacency)
    adjacency[:, 1, 0], adjacency[:, 3, 2], adjacency[:5, 5, 4] = 0.1, -0.5, 0.9
    text = str(summarise(having(fit, adjacency=adjacency)))
    assert text.index("c -> d") < text.index("a -> b") < text.index("e -> f")
