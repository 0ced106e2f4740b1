"""Tables, and single confounds, as other libraries hold them."""

from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xarray as xr
from scipy import sparse

from icsl_plugin import ICSL, icsl, read_population
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"individual": "subject", "time": "t"}


@pytest.fixture
def cube(frames):
    coords = {"subject": list(frames), "time": range(20), "region": list(frames["Ann"])}
    return xr.DataArray(np.array(list(frames.values())), coords, name="bold")


@pytest.mark.parametrize("order", list(permutations(["subject", "time", "region"])))
def test_an_xarrays_dimensions_are_known_by_name(order, cube, frames, assert_intact):
    population = assert_intact(cube.transpose(*order))
    assert (population.individuals, population.variables) == (tuple(frames), tuple(frames["Bo"]))
    odd = cube.transpose(*order).rename(subject="who", time="when", region="what")
    assert assert_intact(odd, individual="who", time="when").individuals == tuple(frames)


def test_other_shapes_of_xarray(cube, assert_intact, refusal):
    for data in (
        xr.DataArray(cube.to_numpy()),
        cube.to_dataset(),
        cube.to_dataset("region"),
        [own.T for own in cube],
    ):
        assert_intact(data)
    assert "individual=" in refusal(cube.rename(subject="p", region="q").transpose("time", ...))
    assert "three" in refusal(cube.expand_dims(run=2))
    assert "'Bo' is entered twice" in refusal(cube.assign_coords(subject=["Ann", "Bo", "Bo"]))


def test_a_single_confound_in_every_form(frames, long, assert_intact):
    values = np.random.default_rng(1).integers(0, 4, (3, 20))
    each = dict(zip(frames, map(pd.Series, values), strict=True))
    beside = long[["subject", "t"]].assign(motion=values.ravel())
    for data, confounds, keys in (
        (frames, each, {}),
        (frames, list(values), {}),
        (frames, values.tolist(), {}),
        (frames, [pl.Series("motion", own) for own in values], {}),
        (frames, {name: pl.DataFrame({"motion": own}) for name, own in each.items()}, {}),
        (
            {k: [t[:8], t[8:]] for k, t in frames.items()},
            {k: [s[:8], s[8:]] for k, s in each.items()},
            {},
        ),
        (long, beside["motion"][::-1], KEYS),
        (long, values.ravel(), KEYS),
        (long, values.ravel().tolist(), KEYS),
        (pl.from_pandas(long), pl.from_pandas(beside[::-1]), KEYS),
        (pl.from_pandas(long), pl.from_pandas(beside[["motion"]]), KEYS),
        (pl.from_pandas(long), pl.Series(values.ravel()), KEYS),
    ):
        population = assert_intact(data, confounds=confounds, **keys)
        np.testing.assert_array_equal(population.confounds, values[:, :, None])
    alone = as_population(frames["Ann"], confounds=each["Ann"] / 2)
    np.testing.assert_array_equal(alone.confounds[0][:, 0], values[0] / 2)


def test_a_model_finds_its_columns_again_in_polars(long):
    table = long.assign(outlier0=long["t"] == 3)
    model = ICSL().fit(pl.from_pandas(table), confounds=["outlier*"], **KEYS)
    assert model.score(pl.from_pandas(table)) == model.score(table)


def test_polars_tables_may_be_stacked_as_for_cdnod(long):
    table = pl.from_pandas(long.drop(columns=["subject", "t"]))
    found = icsl(table.drop("steps"), long["subject"], confounds=table.select("steps")).model
    assert list(found.feature_names_in_) == ["heart rate", "mood"]
    np.testing.assert_array_equal(np.ravel(found._fitted.population.confounds), long["steps"])


def test_what_needs_a_call_is_told_which(frames, refusal):
    class Raw:  # as MNE's
        def __getitem__(self, item): ...
        def to_data_frame(self): ...

    for data in (Raw(), [Raw(), Raw()], {"Ann": [Raw(), Raw()]}):
        assert "Raw as it is. Pass its .to_data_frame()" in refusal(data)
    assert ".collect()" in refusal(pl.from_pandas(frames["Ann"]).lazy())
    assert ".toarray()" in refusal(sparse.csr_matrix(frames["Ann"]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_spss_and_stata_files(ending, long, tmp_path, assert_intact):
    table = long.rename(columns={"heart rate": "pulse"}).assign(subject=np.repeat([7.0, 8, 9], 20))
    write = getattr(pyreadstat, f"write_{ending}")
    write(table, str(path := tmp_path / f"all.{ending}"), variable_value_labels={"t": {0: "first"}})
    assert str(assert_intact(read_population(path, "subject", "t")).individuals) == "(7, 8, 9)"


def test_a_parquet_file_that_is_damaged_inside_is_named(long, tmp_path):
    long.to_parquet(path := tmp_path / "long.parquet", compression=None)
    sound = path.read_bytes()
    for old in (b"Ann", b"mood"):
        path.write_bytes(sound.replace(old, b"\xff" + old[1:]))
        with pytest.raises(DataError, match="'long.parquet' is not a sound"):
            read_population(path, "subject", "t")
