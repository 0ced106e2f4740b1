"""Filtered series have no full rank, and that is no fault. Copies and sums still are."""

import numpy as np
import pytest

from icsl_plugin import ICSL
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import ICSLWarning

pytestmark = pytest.mark.filterwarnings("error::icsl_plugin.errors.ICSLWarning")


@pytest.fixture
def scans():
    """Three individuals with 60 regions in linked pairs and 200 scans, filtered to rank 50."""
    drives = np.random.default_rng(0).normal(size=(3, 200, 60))
    drives[..., 1::2] += 1.5 * drives[..., ::2]
    spectra = np.fft.rfft(drives, axis=1)
    spectra[:, :2] = spectra[:, 27:] = 0
    return np.fft.irfft(spectra, axis=1)


@pytest.mark.parametrize("regions", [51, 60])
def test_nothing_is_refused_or_skipped(scans, regions):
    assert np.linalg.matrix_rank(scans[0, :, :regions]) == 50
    assert as_population(scans[..., :regions], constant="skip").skipped is None


def test_they_are_fitted_and_can_be_questioned(scans):
    model = ICSL().fit(scans)
    linked = model.adjacency_matrix_ != 0
    assert (linked | linked.T)[range(1, 60, 2), range(0, 60, 2)].all() and linked.sum() <= 33
    assert "60 variables" in model.summary() and model.diagnose().findings
    assert np.isfinite(model.score(scans)) and np.isfinite(model.strengths()).all(axis=None)
    assert model.bootstrap(n_sampling=2).n_failed == 0


def test_the_papers_methods_need_full_rank(scans, refusal):
    assert 'needs full rank. If the series were filtered, method="search"' in refusal(
        scans, method="j"
    )


@pytest.mark.parametrize("weights", [[-2], [1, 1], [1, -1], [0.5, 2, -1, 1, 3]])
def test_a_copy_or_a_sum_among_them_is_found(scans, weights, refusal):
    scans[1, :, 40] = scans[1, :, : len(weights)] @ weights
    names = ", ".join(f"'x{j}'" for j in [*range(len(weights)), 40])
    assert f"Columns {names} of individual 1 are collinear" in refusal(scans)
    assert np.argwhere(as_population(scans, constant="skip").skipped).tolist() == [[1, 40]]


def test_sums_that_share_columns_cost_one_column_each(scans):
    scans[0, :, 40] = scans[0, :, 0] + scans[0, :, 2]
    scans[0, :, 41] = scans[0, :, 40] + scans[0, :, 4]
    assert as_population(scans, constant="skip").skipped.sum(axis=1).tolist() == [2, 0, 0]


def test_a_total_of_many_items_is_found_among_independent_rows(refusal):
    items = np.random.default_rng(0).normal(size=(300, 30))
    assert "collinear" in refusal(np.column_stack([items, items.sum(axis=1)]))


@pytest.mark.parametrize("regions", [5, 60])
def test_a_near_copy_gets_a_warning_that_names_it(scans, regions):
    scans[2, :, 4] = -scans[2, :, 0] + 3e-4 * scans[0, :, 0]
    assert 1e-8 < 1 + np.corrcoef(scans[2, :, [0, 4]])[0, 1] < 1e-7
    with pytest.warns(ICSLWarning, match="'x0', 'x4' of individual 2 are nearly copies.*0.9999"):
        assert as_population(scans[..., :regions], constant="skip").skipped is None
