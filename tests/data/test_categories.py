"""Categories, from the input to every result."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from icsl_plugin import ICSL, Knowledge, explore, icsl, load, read_population
from icsl_plugin.cli import main
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import DataError, ICSLError, ICSLWarning
from icsl_plugin.widgets.report import render_report

STRESS = {"home": 0.0, "work": 2.0, "<b>$out$": -1.0}
ACTIVITIES = np.array(["read", "walk", "_tv"])
KNOWN = Knowledge(exogenous=["place", "sun"])
NAMED = {"categorical": ["place", "activity"]}
KINDS = {"place": "category", "activity": "category"}


def chances(sun):
    return softmax(np.outer(sun, [0, 1.5, -1.5]), axis=1)


def diary(seed=0, individuals=6, rows=200):
    """The first person never goes out."""
    rng = np.random.default_rng(seed)
    tables = {}
    for i in range(individuals):
        place, sun = rng.choice(list(STRESS)[: 3 if i else 2], rows), rng.laplace(size=rows)
        activity = (rng.random((rows, 1)) > chances(sun).cumsum(axis=1)).sum(axis=1)
        stress = pd.Series(place).map(STRESS) + 0.7 * rng.laplace(size=rows)
        columns = {"place": place, "stress": stress, "sun": sun, "activity": ACTIVITIES[activity]}
        tables[f"p{i}"] = pd.DataFrame(columns)
    return tables


def typed(tables):
    return {name: table.astype(KINDS) for name, table in tables.items()}


def long(tables, name="person"):
    return pd.concat(tables, names=[name]).reset_index(level=0).reset_index(drop=True)


def fit(data, settings=None, **description):
    return ICSL(prior_knowledge=KNOWN, **settings or {}).fit(data, **description)


@pytest.fixture(scope="module")
def model():
    return fit(diary(), **NAMED)


def test_a_category_is_a_cause_and_an_effect(model):
    edges = model.edges()
    found = set(zip(edges.cause, edges.effect, edges["shape"], strict=True))
    assert found == {("place", "stress", "levels"), ("sun", "activity", "levels")}
    assert "Categories: place (<b>$out$, home, work)" in model.summary()
    assert "Coarse" not in model.summary()
    assert np.nanstd(model._fitted.residuals(1)[:, 1]) == pytest.approx(1, abs=0.15)


def test_every_way_to_say_so_gives_one_result(model):
    same = [
        fit(typed(diary())),
        fit(long(diary()).astype(KINDS), individual="person"),
        explore(diary(), prior_knowledge=KNOWN, clickable=False, **NAMED).model,
        icsl(diary(), background_knowledge=KNOWN, **NAMED).model,
    ]
    for other in same:
        pd.testing.assert_frame_equal(other.edges(), model.edges())


def test_the_columns_of_arrays_are_named_by_position():
    arrays = [table.to_numpy() for table in diary().values()]
    assert list(as_population(arrays, categorical=[0, "x3"]).level_counts) == [3, 0, 0, 3]
    assert "X1 (<b>$out$, home, work)" in icsl(arrays, categorical=["X1", "X4"]).model.summary()


def test_each_level_has_its_effect(model):
    for graph, count in ((model["p0"], 2), (model["p1"], 3), (model.consensus(), 3)):
        curve = graph.curve("place", "stress")
        assert len(curve) == count
        assert np.allclose(curve.effect, [STRESS[level] for level in curve.cause], atol=0.3)


def test_each_level_has_its_chance(model):
    curve = model.consensus().curve("sun", "activity")
    for code, level in enumerate(ACTIVITIES):
        own = curve[curve.level == level]
        assert np.allclose(own.effect, chances(own.cause)[:, code], atol=0.08)
    assert ((curve.low >= 0) & (curve.low < curve.high) & (curve.high <= 1)).all()


def test_simulations_and_predictions_speak_in_labels(model):
    graph = model.consensus()
    for level, stress in long(diary()).groupby("place").stress.mean().items():
        rows = graph.simulate(3000, do={"place": level, "sun": 0.5})
        assert set(rows.place) == {level}
        assert rows.stress.mean() == pytest.approx(stress, abs=0.1)
    shares = rows.activity.value_counts(normalize=True)[ACTIVITIES]
    assert np.allclose(shares, chances([0.5])[0], atol=0.06)
    predicted = graph.predict(pd.DataFrame({"place": ["work", None], "sun": [2, -2]}))
    assert list(predicted.activity) == ["walk", "_tv"]
    assert np.allclose(predicted.stress, [2, np.nan], atol=0.2, equal_nan=True)


def test_unknown_levels_are_named(model):
    with pytest.raises(DataError, match=r"'place' has no level 'gym'.*'home', 'work'"):
        model.consensus().simulate(5, do={"place": "gym"})
    with pytest.raises(ICSLError, match=r"never '<b>\$out\$' in the data of 'p0'"):
        model["p0"].simulate(5, do={"place": "<b>$out$"})


def test_the_score_counts_the_chance_of_each_level(model):
    further = diary(1)
    sun = long(further).sun
    numbers = -0.5 * np.log(2 * np.pi * np.e * np.array([0.98, 2])).sum()
    levels = (chances(sun) * np.log(chances(sun))).sum(axis=1).mean() - np.log([2] + [3] * 5).mean()
    assert model.score(further) == pytest.approx(numbers + levels, abs=0.1)


def test_further_data_need_not_have_the_same_levels(model):
    further = diary(1)["p1"].query("place != '<b>$out$'")
    reordered = further.astype({"place": pd.CategoricalDtype(["work", "home", "gym"])})
    assert model.score({"p1": further}) == model.score({"p1": reordered[reordered.columns[::-1]]})
    newcomer = {"new": diary(2)["p1"].replace({"home": "gym"})}
    curve = model.graphs_for(newcomer)["new"].curve("place", "stress").set_index("cause")
    assert np.allclose(curve.effect[["gym", "work"]], [0, 2], atol=0.3)


def test_whoever_shows_one_level_stays_in_the_study():
    tables = diary()
    tables["p0"]["place"] = "home"
    model = fit(tables, **NAMED)
    assert set(model.edges().query("cause == 'place'").individual) == set(tables) - {"p0"}
    assert model.consensus().simulate(100).notna().all(axis=None)
    assert model.bootstrap(n_sampling=2).n_failed == 0
    explorer = explore(model, clickable=False)
    explorer.controls.refit.click()
    assert not explorer.message


def test_the_bootstrap_counts_levels_as_the_fit_does(model):
    draws = model.bootstrap(diary(), n_sampling=4).edges().query("probability == 1")
    both = draws.merge(model.edges(), on=["individual", "cause", "effect"])
    assert len(both) == 12 and (both.low * both.strength_y > 0).all()


def test_cleaning_leaves_the_codes_and_the_rows_of_a_rare_level():
    rng, tables = np.random.default_rng(0), diary()
    for table in tables.values():
        table["stress"] += np.linspace(0, 4, 200)
        table.loc[[50, 120], ["place", "stress"]] = "dentist", 25.0
        table["motion"], table["run"] = rng.normal(size=200), np.arange(200) // 100
    model = fit(tables, {"detrend": True}, confounds=["motion"], runs="run", **NAMED)
    assert not {50, 120} & set(model.artefacts().row)
    assert np.unique(model._fitted.curves.complete_rows(1)[:, 0]).tolist() == [0, 1, 2, 3]
    curve = model.consensus().curve("place", "stress").set_index("cause")
    assert curve.effect.idxmax() == "dentist"


def test_a_category_is_adjusted_for_as_a_confound():
    rng, tables = np.random.default_rng(0), {}
    for name, table in diary().items():
        tired = table.place.map(STRESS) + rng.laplace(size=200)
        tables[name] = table[["place", "stress"]].assign(tired=tired)
    assert len(ICSL().fit({k: v.drop(columns="place") for k, v in tables.items()}).edges()) == 6
    model = ICSL().fit(tables, confounds=["place"], categorical=["place"])
    assert model.edges().empty and np.isfinite(model.score(tables))
    apart = {
        name: table.pop("place").astype("category").to_frame() for name, table in tables.items()
    }
    assert ICSL().fit(tables, confounds=apart).edges().empty


def test_a_missing_label_is_a_missing_value():
    tables = diary()
    tables["p1"].loc[[3, 4], "place"] = None, " "
    with pytest.raises(DataError, match="'p1' has a missing value in column 'place', row 3"):
        fit(tables, **NAMED)
    assert fit(tables, {"missing": "drop"}, **NAMED)._fitted.estimate.rows_used[1] <= 198


@pytest.mark.parametrize("levels", [[1, 2, 5], [True, False], ["1", "2", "5"]])
@pytest.mark.parametrize("ordered", [False, True])
def test_categories_of_numbers_stay_numbers_unless_named(levels, ordered):
    rng = np.random.default_rng(0)
    column = pd.Categorical(rng.choice(levels, 60), ordered=ordered)
    tables = [pd.DataFrame({"a": column, "b": rng.normal(size=60)}) for _ in range(2)]
    population = as_population(tables)
    assert population.categories is None
    assert set(population.tables[0][:, 0]) == set(map(float, levels))
    assert set(as_population(tables, categorical="a").categories[0]) == set(levels)


def test_levels_keep_their_order_which_changes_no_edge(model):
    kind = pd.CategoricalDtype(["work", "never", "home", "<b>$out$"])
    tables = {name: table.astype({"place": kind}) for name, table in typed(diary()).items()}
    assert as_population(tables).categories[0] == ("work", "home", "<b>$out$")
    pd.testing.assert_frame_equal(fit(tables).edges(), model.edges(), rtol=1e-3)


def test_text_is_refused_with_the_fix():
    for data in (diary(), diary()["p1"].drop(columns="activity")):
        with pytest.raises(DataError, match=r'categorical=\["place"\]'):
            ICSL().fit(data)
    with pytest.raises(DataError, match="categorical names 'plaice'"):
        ICSL().fit(diary(), categorical=["plaice"])
    with pytest.raises(DataError, match=r'method="j" fits numbers only.*\'place\', \'activity\''):
        ICSL(method="j").fit(diary(), **NAMED)


def test_free_text_has_too_many_levels():
    tables = {
        name: table.assign(note=table.sun.map("note {}".format))
        for name, table in typed(diary()).items()
    }
    with pytest.raises(DataError, match=r"'note' has too many levels for a category: 1,200 in"):
        ICSL().fit(tables, categorical=["note"])


def test_a_forgotten_individual_is_still_noticed():
    assert as_population(typed(diary())["p1"]).categories[0]
    with pytest.raises(DataError, match='individual="person"'):
        ICSL().fit(long(diary()).astype(KINDS | {"person": "category"}))
    with pytest.raises(DataError, match='individual="who"'):
        ICSL().fit(long(diary(), "who"), **NAMED)
    with pytest.warns(ICSLWarning, match='individual="who"'):
        as_population(long(diary(), "who").astype(KINDS | {"who": "category"}))


def test_two_spellings_of_a_level_are_mentioned():
    tables = diary()
    tables["p2"] = tables["p2"].replace({"home": "Home", "work": " work "})
    with pytest.warns(ICSLWarning, match="differ only in case or spacing: 'home', 'Home'"):
        assert len(as_population(tables, **NAMED).categories[0]) == 4


def test_labels_survive_saving(model, tmp_path):
    model.save(tmp_path / "model.icsl")
    opened = load(tmp_path / "model.icsl")
    assert opened.consensus().simulate(20).equals(model.consensus().simulate(20))
    assert opened.score(diary(1)) == model.score(diary(1))


def test_labels_stay_text_in_pictures(model):
    report = render_report(model)
    assert "&lt;b&gt;$out$" in report and "<b>$out" not in report
    ax = model.plot_edge("place", "stress")
    assert {text.get_text() for text in ax.get_xticklabels()} == set(STRESS)
    legend = model.plot_edge("sun", "activity").get_legend()
    assert {text.get_text().strip() for text in legend.get_texts()} == set(ACTIVITIES)


def test_files_with_labels_that_look_like_numbers(tmp_path, capsys):
    table = long(diary()).replace({"read": "1", "walk": "2", "_tv": "3+"})
    table.to_csv(path := tmp_path / "diary.csv", index=False)
    tables = read_population(path, "person", **NAMED)
    assert as_population(tables).categories[3] == ("1", "2", "3+")
    options = "--individual person --categorical place activity --exogenous place sun --curves no"
    assert main(["fit", str(path), "--out", str(tmp_path / "out"), *options.split()]) == 0
    assert "activity (1, 2, 3+)" in " ".join(capsys.readouterr().out.split())
    assert set(pd.read_csv(tmp_path / "out/edges.csv")["shape"]) == {"levels"}
    assert load(tmp_path / "out/model.icsl").curves is False
    assert "--curves no --categorical place activity" in (tmp_path / "out/report.html").read_text()


def test_holes_in_a_category_and_in_its_effect():
    rng = np.random.default_rng(0)
    tables = {name: table.mask(rng.random(table.shape) < 0.15) for name, table in diary().items()}
    model = fit(tables, {"missing": "use"}, **NAMED)
    curve = model.consensus().curve("place", "stress")
    assert np.allclose(curve.effect, [STRESS[level] for level in curve.cause], atol=0.3)
    assert model["p1"].simulate(50).notna().all(axis=None) and np.isfinite(model.score(tables))
    drawn = model.plot_residuals("place", "stress", individual="p1").collections[0].get_offsets()
    assert len(drawn) <= len(tables["p1"][["place", "stress"]].dropna())


def test_levels_that_differ_by_a_full_stop_are_pointed_out(frames):
    table = frames["Ann"].assign(place=["home", "work", "home.", "work"] * 5)
    with pytest.warns(ICSLWarning, match="'home', 'home.'"):
        as_population([table], categorical=["place"])
