"""Days, runs, confounds, skipped columns and experiments."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from icsl_plugin.data.intake import as_population, recheck
from icsl_plugin.data.knowledge import Knowledge, as_constraints
from icsl_plugin.errors import DataError, ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"individual": "subject", "time": ["day", "beep"]}


@pytest.fixture
def diary(long):
    """Four days of five prompts."""
    return long.assign(day=long["t"] // 5 + 1, beep=long["t"] % 5 + 1).drop(columns="t")


@pytest.fixture
def motion(frames):
    rng = np.random.default_rng(1)
    return {key: pd.DataFrame(rng.normal(size=(20, 2)), columns=["dx", "dy"]) for key in frames}


def marked(masks):
    return [np.flatnonzero(own).tolist() for own in masks]


def in_two_runs(frames, first=8):
    return {key: [t[:first], t[first:].reset_index(drop=True)] for key, t in frames.items()}


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t,
        lambda t: t.assign(day=(pd.Timestamp("2024-01-30") + pd.to_timedelta(t["day"], "D"))),
        lambda t: t.assign(day="day " + (t["day"] + 7).astype(str)),
        lambda t: t.assign(
            beep=t["beep"].map({1: "8:00", 2: "9:30", 3: "13:00", 4: "17:00", 5: "21:00"})
        ),
    ],
)
def test_nights_are_breaks_and_no_offsets(spell, diary, assert_intact):
    table = spell(diary).sample(frac=1, random_state=0).sort_values("subject", kind="stable")
    population = assert_intact(table, lags=1, **KEYS)
    assert marked(population.breaks) == [[5, 10, 15]] * 3 and population.runs is None


@pytest.mark.parametrize("aligned", [None, False])
def test_no_lag_crosses_a_missed_prompt(aligned, diary):
    diary = diary.drop([2, 26, 27]).query("not (day == 4 and beep == 2)")
    population = as_population(diary, aligned=aligned, **KEYS)
    for table, breaks, (_, own) in zip(
        population.tables, population.breaks, diary.groupby("subject"), strict=True
    ):
        present = ~np.isnan(table[:, 0])
        has_lag = (present & np.r_[False, present[:-1]] & ~breaks)[present]
        assert has_lag.tolist() == ((own["beep"].diff() == 1) & (own["day"].diff() == 0)).tolist()


def test_prompts_at_random_times_follow_each_other_within_a_day(diary, assert_intact):
    diary["beep"] += np.random.default_rng(0).uniform(0, 0.9, len(diary))
    population = assert_intact(diary, lags=1, **KEYS)
    assert marked(population.breaks) == [[5, 10, 15]] * 3


def test_repeating_counters_get_a_warning_that_names_the_fix(diary, refusal):
    with pytest.warns(ICSLWarning, match=r'repeating counters.*time=\["day", "beep"\]'):
        as_population(diary, individual="subject")
    with pytest.warns(ICSLWarning, match="repeating counters: 'Tag', 'Abfrage'"):
        as_population(diary.rename(columns={"day": "Tag", "beep": "Abfrage"}), individual="subject")
    assert 'time=["day", "beep"]' in refusal(diary, individual="subject", time="beep")


def test_ratings_and_stimuli_are_no_counters(frames):
    rng, row = np.random.default_rng(0), np.arange(20)
    extra = {"on": row >= 10, "flicker": row % 2}
    data = [t.assign(hour=rng.integers(1, 6, 20), **extra) for t in frames.values()]
    assert as_population(data).notes == ()


def test_runs_have_offsets_and_breaks_in_every_form(frames, long, assert_intact):
    table = long.assign(visit=np.where(long["t"] < 8, "pre", "post"))
    restarting = table.assign(t=np.where(table["t"] < 8, table["t"], table["t"] - 8))
    lists = in_two_runs(frames)
    for data, options in (
        (lists, {}),
        ([[run.to_numpy() for run in runs] for runs in lists.values()], {}),
        ({key: [a, b.iloc[:, ::-1]] for key, (a, b) in lists.items()}, {}),
        (table.drop(columns="t"), {"individual": "subject", "runs": "visit"}),
        (table, {"individual": "subject", "runs": "visit", "time": "t"}),
        (restarting, {"individual": "subject", "runs": "visit", "time": ["visit", "t"]}),
        (
            restarting.set_index(["subject", "visit", "t"]),
            {"individual": "subject", "runs": "visit"},
        ),
    ):
        population = assert_intact(data, lags=1, **options)
        assert marked(population.breaks) == [[8]] * 3
        np.testing.assert_array_equal(population.runs, [[0] * 8 + [1] * 12] * 3)


def test_runs_of_unequal_length_are_paired_run_by_run(frames):
    data = in_two_runs(frames)
    data["Bo"][0], data["Cy"] = data["Bo"][0][:6], data["Cy"][0]
    population = as_population(data)
    assert marked(np.isnan(t[:, 0]) for t in population.tables) == [[], [6, 7], [*range(8, 20)]]
    np.testing.assert_array_equal(population.tables[1][8:], frames["Bo"][8:])
    assert [runs.max() for runs in population.runs] == [1, 1, 0]


def test_a_fault_names_its_run(frames, refusal):
    data = in_two_runs(frames)
    data["Bo"][1] = data["Bo"][1].drop(columns="mood")
    assert "'Bo' (run 2)" in refusal(data)
    data = in_two_runs({key: t.assign(mood=t.index < 8) for key, t in frames.items()})
    assert "'mood' of everyone is constant once the runs' offsets" in refusal(data)


def test_confounds_reach_their_rows_in_every_form(frames, long, motion, assert_intact):
    stacked = pd.concat(motion.values(), ignore_index=True)
    keys = {"individual": "subject", "time": "t"}
    backwards = long.sort_values(["subject", "t"], ascending=[True, False])
    for data, options in (
        (frames, {"confounds": dict(reversed(motion.items()))}),
        (frames, {"confounds": list(motion.values())}),
        (np.array(list(frames.values())), {"confounds": np.array(list(motion.values()))}),
        ({k: t.sample(frac=1, random_state=0) for k, t in frames.items()}, {"confounds": motion}),
        ({k: t.join(motion[k]) for k, t in frames.items()}, {"confounds": ["dx", "dy"]}),
        (backwards.join(stacked), {"confounds": ["dx", "dy"], **keys}),
        (backwards, {"confounds": stacked, **keys}),
        (long, {"confounds": stacked.to_numpy(), **keys}),
        (backwards, {"confounds": long[["subject", "t"]].join(stacked)[::-1], **keys}),
        (in_two_runs(frames), {"confounds": in_two_runs(motion)}),
        (
            {f"sub-{k}_bold": t for k, t in frames.items()},
            {"confounds": {f"sub-{k}_desc-confounds": t for k, t in motion.items()}},
        ),
    ):
        np.testing.assert_array_equal(
            assert_intact(data, **options).confounds, list(motion.values())
        )


def test_a_time_column_may_be_a_confound_too(diary, assert_intact):
    indexed = diary.set_index(["day", "beep"])
    for table, keys in ((diary, KEYS), (indexed, {"individual": "subject"})):
        population = assert_intact(table, confounds="beep", **keys)
        assert population.confounds[0].ravel().tolist() == [1, 2, 3, 4, 5] * 4
        assert marked(population.breaks)[0] == [5, 10, 15]


def test_fmriprep_confounds_cost_no_row(frames, motion, assert_intact):
    runs = in_two_runs(motion)
    runs = {key: [t.assign(change=t["dx"].diff()) for t in own] for key, own in runs.items()}
    runs["Bo"][1]["outlier00"] = runs["Bo"][1].index == 3
    confounds = assert_intact(in_two_runs(frames), confounds=runs).confounds
    np.testing.assert_array_equal(confounds[0][[0, 8], 2], confounds[0][[1, 9], 2])
    assert marked([confounds[1][:, 3]]) == [[11]]


def test_other_holes_in_confounds_are_missing_values(frames, motion, refusal):
    motion["Bo"].loc[[0, 4], "dy"] = np.nan
    assert "'Bo' has a missing value in column 'dy', row 0" in refusal(frames, confounds=motion)
    population = as_population(frames, confounds=motion, missing="drop")
    assert marked(np.isnan(t[:, 0]) for t in population.tables) == [[], [0, 4], []]
    assert np.isfinite(population.confounds).all()


def test_confounds_that_do_not_fit_are_named(frames, motion, refusal):
    longer = motion | {"Bo": pd.concat([motion["Bo"]] * 2, ignore_index=True)}
    assert "'Bo' have 40 rows, and the data 20" in refusal(frames, confounds=longer)
    assert "no confounds for 'Bo', 'Cy'" in refusal(frames, confounds={"Ann": motion["Ann"]})
    assert "2 tables of confounds for 3" in refusal(frames, confounds=list(motion.values())[:2])
    assert "confound column 'age'" in refusal(frames, confounds="age")
    own = motion | {"Bo": motion["Bo"].assign(dx=2 * frames["Bo"]["mood"])}
    assert "'mood' of individual 'Bo' is constant once" in refusal(frames, confounds=own)
    many = np.random.default_rng(0).normal(size=(3, 20, 16))
    assert "'Ann' has 4" in refusal(frames, confounds=many)


@pytest.fixture
def flawed(frames):
    return {
        "Ann": frames["Ann"].assign(mood=3),
        "Bo": frames["Bo"].assign(**{"heart rate": np.nan}),
        "Cy": frames["Cy"].assign(steps=2 * frames["Cy"]["mood"]),
        "Di": frames["Ann"][:4],
        "Ed": frames["Bo"][::-1].reset_index(drop=True),
    }


def test_a_refusal_lists_every_problem(flawed, refusal):
    message = refusal(flawed)
    assert message.startswith("There are 4 problems.") and 'constant="skip"' in message
    for words in (
        "'mood' of individual 'Ann' is constant",
        "only missing values in column 'heart rate' of individual 'Bo'",
        "'mood', 'steps' of individual 'Cy' are collinear",
        "'Di' has 4",
    ):
        assert words in message


def test_a_refusal_lists_everyone_with_odd_columns_text_or_stamps(frames, refusal):
    ann, bo, cy = frames.values()
    message = refusal([ann, bo.drop(columns="mood"), cy.assign(age=1), ann])
    assert "lacks 'mood'" in message and "also has 'age'" in message
    message = refusal([ann.assign(mood="low"), bo.assign(steps="many"), cy.assign(mood="?")])
    assert "'mood' of individual 0" in message and "same goes for 2" in message
    assert "'steps' of individual 1" in message
    assert "2 have some too" in refusal([ann.iloc[[0, *range(20)]], bo, cy.iloc[[4, *range(20)]]])


def test_skipping_leaves_out_a_column_for_one_individual_alone(flawed):
    with pytest.warns(ICSLWarning, match="left out for too few usable rows: individual 'Di' has 4"):
        population = as_population(flawed, constant="skip")
    assert population.individuals == ("Ann", "Bo", "Cy", "Ed")
    assert marked(population.skipped) == [[1], [0], [2], []]
    for label, table, skipped in zip(
        population.individuals, population.tables, population.skipped, strict=True
    ):
        np.testing.assert_array_equal(table[:, ~skipped], flawed[label].loc[:, ~skipped])
        assert (table[:, skipped] == 0).all()


def test_skipping_takes_sums_rare_answers_and_people_who_never_vary(frames):
    data = {
        "Ann": frames["Ann"].assign(steps=frames["Ann"]["mood"] - frames["Ann"]["heart rate"]),
        "Bo": frames["Bo"].assign(mood=frames["Bo"]["mood"][:2]),
        "Cy": frames["Cy"].assign(mood=1, steps=0),
        "Di": frames["Cy"][:0],
    }
    with pytest.warns(ICSLWarning) as caught:
        population = as_population(data, constant="skip")
    assert "'Di'" in str(caught[0].message) and "'Cy'" in str(caught[1].message)
    assert marked(population.skipped) == [[2], [1]] and np.isfinite(population.tables).all()


def test_targets_are_marked_and_may_be_clamped(frames, refusal):
    assert as_population(frames).targets is None
    assert marked(as_population(frames, interventions={}).targets) == [[], [], []]
    frames["Bo"]["mood"] = 2.5
    interventions = {"Bo": ["mood", "steps"], "Cy": "steps"}
    for constant in ("raise", "skip"):
        population = as_population(frames, interventions=interventions, constant=constant)
        assert marked(population.targets) == [[], [1, 2], [2]] and population.skipped is None
        assert (population.tables[1][:, 1] == 2.5).all()
    assert "'mood' of individual 'Bo' is constant" in refusal(frames, interventions={"Cy": "mood"})
    population = as_population(frames, interventions={"Cy": "mood"}, constant="skip")
    assert marked(population.skipped) == [[], [1], []]


def test_unknown_conditions_and_targets_are_named(frames, refusal):
    message = refusal(frames, interventions={"Bob": ["mood"], "Cy": ["mod", "stairs"]})
    assert "condition 'Bob'" in message and "variable 'mod', 'stairs'" in message
    assert "must map each condition" in refusal(frames, interventions=["mood"])


def test_the_papers_methods_refuse_what_they_cannot_fit(frames, refusal):
    assert as_population(frames, method="j", constant="skip").skipped is None
    frames["Bo"]["mood"] = 2.5
    assert "cannot skip column 'mood' of individual 'Bo'" in refusal(
        frames, method="j", constant="skip"
    )
    assert "clamped: column 'mood'" in refusal(frames, method="ml", interventions={"Bo": "mood"})


def test_one_individual_is_enough(long):
    table = long[:20]
    population = as_population(table, individual="subject", time="t", aligned=True)
    assert population.individuals == ("Ann",)


def test_an_exogenous_variable_has_only_its_own_past(frames):
    constraints = as_constraints(Knowledge(exogenous="mood"), as_population(frames))
    assert marked(constraints.candidates(1, np.zeros(3, dtype=bool)))[1] == [4]


def outcome(read):
    try:
        population = read()
    except DataError as error:
        return str(error)
    times = None if population.times is None else list(population.times)
    return vars(replace(population, source=None, times=times))


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize("case", ["own gaps", "shared gaps", "little overlap", "skipped with lags"])
def test_a_recheck_gives_what_a_fresh_read_gives(case, missing, frames):
    warnings.simplefilter("ignore", ICSLWarning)
    data = {
        "own gaps": [t.drop([k + 3, 2 * k + 9]) for k, t in enumerate(frames.values())],
        "shared gaps": [t.drop([7, 8]) for t in frames.values()],
        "little overlap": [t.set_axis(t.index + 12 * k) for k, t in enumerate(frames.values())],
        "skipped with lags": [
            frames["Ann"].assign(mood=frames["Ann"].index == 0),
            frames["Bo"],
            frames["Cy"],
            frames["Cy"][::-1][:6].reset_index(drop=True),
        ],
    }[case]
    reading = {"missing": missing, "constant": "skip" if "skipped" in case else "raise"}
    firsts = [as_population(data, aligned=False, **reading)]
    if missing == "drop":
        firsts.append(as_population(data, lags=1, **reading))
    for lags, aligned, method in product((0, 1), (None, True, False), ("search", "j")):
        settings = {"lags": lags, "aligned": aligned, "method": method}
        fresh = outcome(lambda s=settings: as_population(data, **s, **reading))
        for first in firsts:
            np.testing.assert_equal(outcome(lambda p=first, s=settings: recheck(p, **s)), fresh)


def test_a_recheck_takes_another_choice_for_constant_columns(frames, refusal):
    settings = {"aligned": None, "method": "search"}
    data = frames | {"Ann": frames["Ann"].assign(mood=frames["Ann"].index == 0)}
    again = recheck(as_population(data), lags=1, constant="skip", **settings)
    assert marked(again.skipped) == [[1], [], []]
    for value in (3, np.nan):
        data = frames | {"Ann": frames["Ann"].assign(mood=value)}
        with pytest.raises(DataError) as caught:
            recheck(as_population(data, constant="skip"), lags=0, constant="raise", **settings)
        assert str(caught.value) == refusal(data)


def test_a_recheck_takes_another_choice_for_missing_values_where_it_can(frames):
    settings = {"lags": 1, "aligned": None, "method": "search"}
    gapped = [t.drop([7, 8]) for t in frames.values()]
    fresh = outcome(lambda: as_population(gapped, missing="drop", **settings))
    again = outcome(lambda: recheck(as_population(gapped), missing="drop", **settings))
    np.testing.assert_equal(again, fresh)
    for columns in ("mood", slice(None)):
        frames["Bo"].loc[3, columns] = np.nan
        for first, then in product(("drop", "use"), ("raise", "drop", "use")):
            population = as_population(frames, missing=first)
            found = outcome(lambda p=population, m=then: recheck(p, missing=m, **settings))
            assert ("fit the original tables again" in str(found)) == (first != then)
