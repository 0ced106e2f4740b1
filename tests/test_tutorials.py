"""The tutorials off their stored path: on a reader's own folder, and with other widget choices."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

from icsl_plugin import load

TUTORIALS = sorted((Path(__file__).parent.parent / "tutorials").glob("*.ipynb"))


def cells(notebook, kind="code"):
    return [cell.source for cell in nbformat.read(notebook, 4).cells if cell.cell_type == kind]


def run(sources, names):
    plt.switch_backend("Agg")
    for source in sources:
        exec(source, names)
    plt.close("all")
    return names


def run_on_own_data(until=None, **choices):
    """Run the tutorial, or its cells up to the first that holds the text `until`."""
    settings, *rest = cells(TUTORIALS[4])
    if until:
        rest = rest[: 1 + [until in source for source in rest].index(True)]
    return run(rest, run([settings], {}) | choices)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    """Unlike the practice study: other names and sizes, no time column, nothing shared."""
    rng = np.random.default_rng(0)
    (folder := tmp_path / "my study").mkdir()
    for number in range(1, 9):
        rain, noise, other = rng.exponential(size=(3, 150 + number))
        table = pd.DataFrame({"rain": rain, "river": 0.8 * rain + noise, "wind": other})
        table.to_csv(folder / f"{number:02}.tsv", sep="\t", index=False)
    return folder


def test_own_folder_is_fitted_as_it_is_and_never_written_to(folder):
    before = contents(folder)
    for _ in range(2):
        names = run_on_own_data(FOLDER=str(folder))
    assert contents(folder) == before
    assert "study" not in names and names["tests"] == {}
    saved = load(folder.with_name("my study_results") / "model.icsl")
    assert saved.individuals_ == [f"{number:02}" for number in range(1, 9)]
    assert list(saved.consensus().to_networkx().edges) == [("rain", "river")]


def test_own_scores_are_matched_by_name(folder):
    scores = folder.with_name("sites.csv")
    scores.write_text("site,height\n" + "".join(f"{n:02},{n * n}\n" for n in range(8, 0, -1)))
    names = run_on_own_data(FOLDER=folder, SCORES=scores)
    assert set(names["tests"]["height"].individuals) == {8}


def test_scores_beside_the_recordings_are_no_recording(folder):
    scores = folder / "sites.csv"
    scores.write_text("site,bank\n" + "".join(f"{n:02},{'ab'[n % 2]}\n" for n in range(1, 9)))
    names = run_on_own_data("comparisons =", FOLDER=folder, SCORES=scores)
    assert len(names["model"].individuals_) == 8 and list(names["comparisons"]) == ["bank"]


def test_a_long_table_can_be_read_as_the_errors_advise(folder):
    tables = {n: pd.read_csv(path, sep="\t") for n, path in enumerate(folder.iterdir())}
    long = pd.concat(tables, names=["subject"]).reset_index(level=0)
    long.assign(visit=long.index // 80).to_csv(table := folder.with_name("all.csv"), index=False)
    reading = {"individual": "subject", "runs": "visit"}
    assert (
        len(run_on_own_data("summary()", FOLDER=table, READING=reading)["model"].individuals_) == 8
    )


def test_both_tests_show_how_the_practice_groups_differ():
    names = run_on_own_data("tests =")
    assert names["comparisons"]["group"].differs.sum() >= 10
    assert (names["tests"]["group"].p_value.head(5) < 0.05).all()


def test_results_are_refused_inside_the_data_folder(folder):
    before = contents(folder)
    with pytest.raises(ValueError, match="outside FOLDER"):
        run_on_own_data(FOLDER=folder, RESULTS=folder / "out")
    assert contents(folder) == before


def test_the_practice_study_shows_the_wrong_clock():
    misfit = run_on_own_data("diagnosis =")["diagnosis"].tables["misfit"]
    assert misfit.set_index("individual").agreement.idxmin() == "sub07"


def test_dowhy_takes_every_choice_in_the_explorer():
    setup, fit, *_, explorer, dowhy = cells(TUTORIALS[3])
    names = run([setup, fit, explorer], {})
    controls = names["explorer"].controls
    for choice in [*range(6), "consensus"]:
        controls.individual.value = choice
        effects = run([dowhy], names)["effects"]
        assert effects.shape[1] == (6 if choice == "consensus" else 1)
    errors = (effects - effects.loc["truth"]).abs().mean(axis=1)
    assert errors["DoWhy on ICSL's graph"] < min(0.2, errors["plain regression"])

    controls.individual.value = 0
    controls.lags.value, controls.feedback.value = 1, True
    controls.forbid.click()
    controls.lag.value = 1
    assert not names["explorer"].message
    assert run([dowhy], names)["effects"].loc["truth"].notna().all()


@pytest.mark.parametrize("notebook", TUTORIALS, ids=lambda path: path.stem)
def test_links_lead_somewhere(notebook):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", "\n".join(cells(notebook, "markdown")))
    assert targets and [t for t in targets if not (notebook.parent / t).exists()] == []
