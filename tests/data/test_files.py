import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from icsl_plugin import ICSL, load, read_population
from icsl_plugin.data import limits
from icsl_plugin.data.intake import as_population
from icsl_plugin.errors import DataError, ICSLError, ICSLWarning

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ("heart rate", "mood", "steps")


def csv(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_line(text, position, line):
    lines = text.splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


def european(table, thousands):
    text = csv(table, sep=";", float_format="{:,.2f}".format)
    return text.translate(str.maketrans({",": thousands, ".": ","}))


def write(folder, frames, render=csv, suffix=".csv", encoding="utf-8"):
    for name, frame in frames.items():
        (folder / f"{name}{suffix}").write_bytes(render(frame).encode(encoding))
    return folder


def refusal_to_read(*arguments, **options):
    with pytest.raises(DataError) as caught:
        read_population(*arguments, **options)
    return str(caught.value)


STYLES = {
    "clean": csv,
    "tabs": lambda t: csv(t, sep="\t"),
    "spaces": lambda t: csv(t, sep=" "),
    "semicolons": lambda t: csv(t, sep=";"),
    "decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "decimal commas and tabs": lambda t: csv(t, sep="\t", decimal=","),
    "decimal commas and spaces": lambda t: csv(t, sep=" ", decimal=","),
    "decimal commas in quotes": lambda t: csv(t, decimal=","),
    "thousands commas": lambda t: csv(t, float_format="{:,.2f}".format),
    "thousands points": lambda t: european(t, "."),
    "thousands spaces": lambda t: european(t, "\N{NO-BREAK SPACE}"),
    "typographic minus": lambda t: csv(t).replace("-", "\N{MINUS SIGN}"),
    "BOM and CRLF": lambda t: "\ufeff" + csv(t, lineterminator="\r\n"),
    "CR": lambda t: csv(t, lineterminator="\r"),
    "all quoted": lambda t: csv(t, quoting=1),
    "spaces around cells": lambda t: csv(t).replace(",", " , "),
    "trailing separators": lambda t: csv(t).replace("\n", ",\n"),
    "blank lines": lambda t: "\n" + with_line(csv(t), 5, "  ") + "\n\n",
    "rows of separators": lambda t: with_line(csv(t), 5, ",,") + ",,\n,,\n",
    "title": lambda t: "Study 3, second wave\n\n" + csv(t),
    "padded title": lambda t: "Study 3,,\n,,\n" + csv(t),
    "export details": lambda t: "Exported,2024-01-31\nRate,100\n" + csv(t),
    "group names above": lambda t: "body,mind,body\n" + csv(t),
    "separator line": lambda t: "sep=;\n" + csv(t, sep=";"),
    "comments": lambda t: "# made by hand\n" + with_line(csv(t), 4, "# second run"),
    "tight comments": lambda t: (
        "#made by hand, in 2024\n#TR=2\n" + with_line(csv(t), 4, "#run 2, eyes shut")
    ),
    "tight comments and spaces": lambda t: (
        "#made by hand\n" + with_line(csv(t, sep=" "), 4, "#run 2") + "#the end\n"
    ),
    "header as a comment": lambda t: "#" + csv(t),
    "saved index": lambda t: csv(t, index=True),
    "index saved twice": lambda t: csv(t.rename_axis("Unnamed: 0").reset_index(), index=True),
    "row names from R": lambda t: csv(t.set_axis(t.index + 1), index=True, index_label=False),
}


@pytest.mark.parametrize("style", STYLES)
def test_files_in_any_style_give_the_clean_result(style, frames, tmp_path, assert_intact):
    write(tmp_path, frames, STYLES[style])
    population = assert_intact(read_population(tmp_path))
    assert (population.individuals, population.variables) == (("Ann", "Bo", "Cy"), NAMES)
    write(tmp_path, {"Ann": frames["Ann"], "Cy": frames["Cy"]})
    assert assert_intact(read_population(tmp_path)).variables == NAMES


@pytest.mark.parametrize("style", STYLES)
def test_a_long_table_in_any_style_gives_the_clean_result(style, long, tmp_path, assert_intact):
    write(
        tmp_path,
        {"long": long.sort_values("t", ascending=False, kind="stable").reset_index(drop=True)},
        STYLES[style],
    )
    population = assert_intact(read_population(tmp_path / "long.csv", "SUBJECT", "t"))
    assert (population.individuals, population.variables) == (("Ann", "Bo", "Cy"), NAMES)


WRITERS = {
    "a.1D": lambda t, path: np.savetxt(path, t, header="mean signal per region\nTR = 2"),
    "b.txt": lambda t, path: path.write_text(t.to_string(header=False, index=False)),
    "c.txt": lambda t, path: np.savetxt(path, t, header="x0 x1 x2"),
    "d.CSV": lambda t, path: t.to_csv(path, header=False, index=False),
    "e.csv": lambda t, path: pd.DataFrame(t.to_numpy()).to_csv(path),
    "f.csv": lambda t, path: pd.DataFrame(t.to_numpy()).to_csv(path, index=False),
    "g.npy": lambda t, path: np.save(path, t),
    "big-endian.npy": lambda t, path: np.save(path, t.to_numpy().astype(">f8")),
    "k.tsv.gz": lambda t, path: t.add_prefix("named ").to_csv(path, sep="\t", index=False),
    "l.csv.gz": lambda t, path: t.to_csv(path, header=False, index=False),
    "m.mat": lambda t, path: savemat(path, {"ts": t.to_numpy(), "TR": 2, "onsets": [1, 5, 9]}),
    "n.txt": lambda t, path: np.savetxt(path, t, header="TR 2 s\n0.1 0.2 0.3", comments="#"),
    "o.csv": lambda t, path: path.write_text(csv(t, header=False).replace("\n", ",\n")),
    "p.xlsx": lambda t, path: t.to_excel(path, header=False, index=False, startcol=2),
    "h.xlsx": lambda t, path: t.to_excel(path, header=False, index=False),
    "i.xlsx": lambda t, path: t.add_prefix("named ").to_excel(path, startrow=2, startcol=1),
    "j.parquet": lambda t, path: (
        t.add_prefix("named ").sample(frac=1, random_state=0).to_parquet(path)
    ),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_numbers(ending, frames, tmp_path, assert_intact):
    for name, frame in frames.items():
        WRITERS[ending](frame, tmp_path / f"{name}_{ending}")
    variables = assert_intact(read_population(tmp_path)).variables
    assert variables in (("x0", "x1", "x2"), tuple(f"named {name}" for name in NAMES))


def test_one_sheet_per_individual(frames, tmp_path, assert_intact):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"About": ["Wave 2", "See the protocol"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        for name, frame in frames.items():
            frame.to_excel(book, sheet_name=name, index=False)
    with pytest.warns(ICSLWarning, match="'Notes'"):
        data = read_population(tmp_path / "study.xlsx")
    assert assert_intact(data).individuals == ("Ann", "Bo", "Cy")


def test_one_array_for_everyone(frames, tmp_path, assert_intact):
    np.save(tmp_path / "all.npy", np.array(list(frames.values())))
    assert_intact(read_population(tmp_path / "all.npy"))


def test_the_real_fmri_files_read_as_pandas_reads_them(real_data):
    folder = real_data("fmri_rhyming")
    population = as_population(read_population(folder))
    expected = [pd.read_csv(path, sep="\t") for path in sorted(folder.glob("sub*"))]
    np.testing.assert_allclose(population.tables, expected, rtol=1e-14)
    assert population.variables == tuple(expected[0]) and population.notes == ()


def test_a_folder_is_read_in_natural_order_past_its_clutter(frames, tmp_path, assert_intact):
    folder = tmp_path / "study [2]"
    (folder / "results").mkdir(parents=True)
    write(folder, dict(zip(["s1", "s2", "s10"], frames.values(), strict=True)))
    for name in (".DS_Store", "._s1.csv", "README.txt", "README", "notes.md", "~$s1.xlsx"):
        (folder / name).write_bytes(b"\xff 1 2\n3 4")
    assert assert_intact(read_population(folder)).individuals == ("s1", "s2", "s10")
    assert list(read_population([folder / "s2.csv", folder / "README", folder / "s1.csv"])) == [
        "s2",
        "s1",
    ]
    (folder / "notes.txt").write_text("Scanned in 2024.\n")
    (folder / "s3.xls").write_text("old")
    with pytest.warns(ICSLWarning) as caught:
        assert_intact(read_population(folder))
    assert "'s3.xls'" in str(caught[0].message) and "'notes.txt'" in str(caught[1].message)


def test_files_of_one_name_are_named_by_their_folders(frames, tmp_path, assert_intact):
    for name, frame in frames.items():
        (tmp_path / name / "func").mkdir(parents=True)
        write(tmp_path / name / "func", {"rest": frame})
    data = read_population(str(tmp_path / "*" / "func" / "*.csv"))
    assert assert_intact(data).individuals == ("Ann", "Bo", "Cy")


def test_an_individual_in_two_files_is_refused(frames, long, tmp_path):
    write(write(tmp_path, frames), {"Bo": frames["Bo"]}, suffix=".txt")
    assert "'Bo' is entered twice" in refusal_to_read(tmp_path)
    write(tmp_path, {"wave1": long, "wave2": long[40:]})
    assert "'Cy' is entered twice" in refusal_to_read(tmp_path / "wave*", "subject")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["7", "8", "10"], [7, 8, 10]), (["007", "07", "7"], None), (["NA", "1.10", "1.1"], None)],
)
def test_labels_of_individuals_survive(labels, expected, long, tmp_path):
    write(tmp_path, {"long": long.assign(subject=np.repeat(labels, 20))})
    assert list(read_population(tmp_path, "subject", "t")) == (expected or labels)


@pytest.mark.parametrize("token", ["", "NA", "n/a", "null", " NULL ", "NaN", "#N/A"])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_words_for_missing_are_missing(token, options, frames, tmp_path):
    frames["Bo"].iloc[[0, 7], [0, 2]] = np.nan
    data = read_population(write(tmp_path, frames, lambda t: csv(t, na_rep=token, **options)))
    pd.testing.assert_frame_equal(data["Bo"], frames["Bo"], check_column_type=False)


@pytest.mark.parametrize("rows", [[[], [4], []], [[0], [4], [19]]])
def test_a_saved_row_of_nan_shifts_nothing(rows, frames, tmp_path):
    for frame, own in zip(frames.values(), rows, strict=True):
        frame.iloc[own] = np.nan
    data = read_population(write(tmp_path, frames))
    np.testing.assert_array_equal(list(data.values()), list(frames.values()))


@pytest.mark.parametrize(
    ("render", "words"),
    [
        (lambda t: with_line(csv(t), 1, "bpm,(1 to 5),count"), "line 2, under the header"),
        (lambda t: "Study 3, second wave, final\n" + csv(t), "line 2 was taken as the header"),
        (lambda t: csv(pd.concat([t, t.sum().to_frame().T])), "totals"),
        (lambda t: csv(t) + "Source: our own records\n", "line 22"),
        (lambda t: csv(t.rename_axis("scan"), index=True), "taken as the time"),
        (lambda t: csv(t, index=True, header=False), "taken as the time"),
        (lambda t: csv(t.set_axis([1001, 1002, 2001], axis=1)), "taken as the header"),
        (
            lambda t: csv(
                t.set_axis(pd.date_range("2024-01-31", periods=20, name="Date"))[::-1], index=True
            ),
            "'Date'",
        ),
    ],
)
def test_what_is_not_data_is_set_aside_with_a_word(render, words, frames, tmp_path, assert_intact):
    with pytest.warns(ICSLWarning, match=words):
        data = read_population(write(tmp_path, frames, render))
    assert_intact(data)


def test_regions_may_be_numbered_beside_a_time_column(frames, tmp_path, assert_intact):
    write(
        tmp_path, frames, lambda t: csv(t.set_axis([4, 7, 9], axis=1).rename_axis("t"), index=True)
    )
    assert assert_intact(read_population(tmp_path, time="t")).variables == ("4", "7", "9")
    with pytest.warns(ICSLWarning, match="taken as the time"):
        assert_intact(read_population(tmp_path))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1,about 3,2", "line 2, column 'mood': 'about 3' is text"),
        ("1,2,3,4", "line 2 has 4 cells"),
        ('1,"2,3', "line 2.*quotation"),
        ('1,"2,5",3', "decimal mark"),
    ],
)
def test_a_bad_line_is_named(line, words, frames, tmp_path):
    write(write(tmp_path, frames), {"Bo": frames["Bo"]}, lambda t: with_line(csv(t), 1, line))
    assert re.search(f"'Bo.csv'.*{words}", refusal_to_read(tmp_path))


def test_rows_with_missing_values_are_not_lost_above_a_second_header(frames, tmp_path):
    frames["Bo"].iloc[:3, 1] = np.nan
    write(tmp_path, frames, lambda t: with_line(csv(t), 4, ",".join(NAMES)))
    assert "'Bo.csv', line 5" in refusal_to_read(tmp_path, exclude=["Ann", "Cy"])


def test_decimal_commas_without_quotes_are_refused(frames, tmp_path):
    write(tmp_path, frames, lambda t: csv(t).replace(".", ","))
    assert "separator inside a value" in refusal_to_read(tmp_path)


def test_duplicate_names_are_not_renamed_into_two_variables(frames, tmp_path, refusal):
    write(tmp_path, frames, lambda t: csv(t).replace("steps", "mood"))
    assert "more than one column called 'mood'" in refusal(read_population(tmp_path))


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("a;b\n1.234;12\n987;15\n", ",", 1234),
        ("a;b\n1.234;12\n987;15\n", ".", 1.234),
        ('a,b\n"1,234",12\n987,15\n', ".", 1234),
        ("a\tb\n1,234\t12\n987\t15\n", ",", 1.234),
    ],
)
def test_an_ambiguous_number_takes_an_option(text, decimal, value, tmp_path):
    write(tmp_path, {"one": text, "two": text}, str)
    assert re.search("line 2, column 'a'.*decimal=", refusal_to_read(tmp_path))
    assert read_population(tmp_path, decimal=decimal)["one"]["a"].tolist() == [value, 987]


@pytest.mark.parametrize(("other", "value"), [("0,5", 1234), ("0.5", 1.234)])
def test_other_columns_settle_an_ambiguous_number(other, value, tmp_path):
    text = f"a;b\n1.234;{other}\n987;15\n"
    assert read_population(write(tmp_path, {"one": text, "two": text}, str))["one"]["a"][0] == value


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_takes_the_option_that_the_error_names(
    encoding, frames, tmp_path, assert_intact
):
    write(tmp_path, frames, lambda t: csv(t).replace("mood", "humeur é"), encoding=encoding)
    assert re.search("'Ann.csv'.*encoding=", refusal_to_read(tmp_path))
    assert "humeur é" in assert_intact(read_population(tmp_path, encoding=encoding)).variables
    with pytest.raises(ICSLError, match="no encoding 'klingon'"):
        read_population(tmp_path, encoding="klingon")


def test_columns_can_be_excluded(frames, tmp_path, assert_intact, refusal):
    write(tmp_path, frames, lambda t: csv(t.assign(Remarks="fine")))
    assert "'Remarks'" in refusal(read_population(tmp_path))
    assert_intact(read_population(tmp_path, exclude="remarks"))
    assert "Cannot exclude 'remark'" in refusal_to_read(tmp_path, exclude=["remark"])


def test_transposed_files_are_refused(frames, tmp_path, refusal):
    write(tmp_path, frames, lambda t: csv(t.T, index=True))
    assert "transposed" in refusal(read_population(tmp_path))


@pytest.mark.parametrize(
    "suffix", [".csv", ".xlsx", ".parquet", ".npy", ".mat", ".csv.gz", ".sav", ".dta", ".xls"]
)
@pytest.mark.parametrize("content", [b"", b"just words\n", b"PK\x03\x04\xff\x00"])
def test_a_damaged_file_is_named(suffix, content, frames, tmp_path):
    good = list(write(tmp_path, frames).iterdir())
    (tmp_path / f"bad{suffix}").write_bytes(content)
    assert f"'bad{suffix}'" in refusal_to_read([*good, tmp_path / f"bad{suffix}"])


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]], dtype=object))
    assert "'objects.npy'" in refusal_to_read(tmp_path)


def test_paths_that_lead_nowhere(tmp_path):
    assert "no file or folder" in refusal_to_read(tmp_path / "*.csv")
    assert "no data files" in refusal_to_read(tmp_path)
    assert "Give a folder" in refusal_to_read([])


def test_files_past_the_limits_are_refused(frames, tmp_path, monkeypatch):
    write(tmp_path, frames)
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    assert "limit is 100" in refusal_to_read(tmp_path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 50)
    assert "limit is 50" in refusal_to_read(tmp_path)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_an_empty_column_without_a_header_shifts_nothing(suffix, frames, tmp_path, refusal):
    for j, (name, frame) in enumerate(frames.items()):
        frame.iloc[:, j] = np.nan
        save = frame.to_csv if suffix == ".csv" else frame.to_excel
        save(tmp_path / f"{name}{suffix}", header=False, index=False)
    data = read_population(tmp_path)
    np.testing.assert_array_equal([data["Ann"], data["Bo"]], [frames["Ann"], frames["Bo"]])
    assert re.search(
        "only missing values in column 'x0' of individual 'Ann'|has 2 col", refusal(data)
    )


def test_an_individual_may_be_called_average(long, tmp_path, assert_intact):
    table = long.replace({"Cy": "average"})[["subject", "t", *NAMES]]
    data = read_population(write(tmp_path, {"long": table}), "subject", "t")
    assert assert_intact(data).individuals == ("Ann", "Bo", "average")
    write(tmp_path, {"long": table}, lambda t: csv(t) + "Total,,1,2,3\n")
    with pytest.warns(ICSLWarning, match="'Total', was skipped"):
        assert_intact(read_population(tmp_path, "subject", "t"))


def test_a_hash_may_start_a_label_or_an_error(frames, long, tmp_path, assert_intact):
    table = long.replace({"Bo": "#2"})[["subject", "t", *NAMES]]
    path = write(tmp_path, {"long": table}) / "long.csv"
    assert assert_intact(read_population(path, "subject", "t")).individuals[1] == "#2"
    write(tmp_path, {"long": frames["Bo"]}, lambda t: with_line(csv(t), 3, "#DIV/0!,2,3"))
    assert "'#DIV/0!' is text" in refusal_to_read(path)


@pytest.mark.parametrize(
    ("levels", "names"),
    [([NAMES, ["AAPL"] * 3], NAMES), ([["Close"] * 3, ["A", "B", "C"]], ("A", "B", "C"))],
)
def test_the_header_that_yfinance_writes(levels, names, frames, tmp_path, assert_intact):
    header = pd.MultiIndex.from_arrays(levels, names=["Price", "Ticker"])
    days = pd.bdate_range("2024-01-02", periods=20, name="Date")
    write(tmp_path, frames, lambda t: pd.DataFrame(t.to_numpy(), days, header).to_csv())
    population = assert_intact(read_population(tmp_path, time="Date"))
    assert population.variables == names and population.times.equals(days)


TURNED = {
    "a.csv": lambda t, path: t.T.to_csv(path),
    "b.csv": lambda t, path: path.write_text("Study 3\n# TR = 2\n" + t.T.to_csv(header=False)),
    "c.txt": lambda t, path: np.savetxt(path, t.T),
    "d.npy": lambda t, path: np.save(path, t.T),
    "e.xlsx": lambda t, path: t.T.to_excel(path),
}


@pytest.mark.parametrize("ending", TURNED)
def test_files_can_be_transposed(ending, frames, tmp_path, assert_intact):
    for name, frame in frames.items():
        TURNED[ending](frame, tmp_path / f"{name}_{ending}")
    names = NAMES if ending[0] in "cd" else None
    data = read_population(tmp_path, transpose=True, columns=names)
    assert assert_intact(data).variables == NAMES


def test_regions_by_scans_get_a_warning_that_names_the_axes(tmp_path):
    for k, table in enumerate(np.random.default_rng(0).normal(size=(2, 116, 156))):
        np.savetxt(tmp_path / f"sub{k}.csv", table, delimiter=",", fmt="%.3f")
    with pytest.warns(ICSLWarning, match=r"156 columns.*116 rows.*transpose=True"):
        as_population(read_population(tmp_path))


def test_a_stack_of_time_regions_and_subjects(frames, tmp_path, assert_intact):
    savemat(tmp_path / "all.mat", {"ts": np.dstack(list(frames.values()))})
    with pytest.warns(ICSLWarning, match="20 individuals × 3 rows × 3 variables"):
        read_population(tmp_path)
    assert_intact(read_population(tmp_path, transpose=(2, 0, 1)))
    with pytest.raises(ICSLError, match="transpose must be"):
        read_population(tmp_path, transpose=(1, 0))


def test_matlab_files_hold_cells_or_numbered_matrices(frames, tmp_path, assert_intact):
    cells = np.empty(3, dtype=object)
    cells[:] = [frame.to_numpy() for frame in frames.values()]
    labels = np.array(NAMES, dtype=object)
    savemat(path := tmp_path / "all.mat", {"ts": cells, "labels": labels, "net": np.eye(3)})
    assert "'ts', 'net'" in refusal_to_read(path)
    assert_intact(read_population(path, exclude="net"))
    savemat(path, {f"sub{k}": table for k, table in enumerate(cells)})
    assert assert_intact(read_population(path)).individuals == ("sub0", "sub1", "sub2")


def test_columns_name_files_without_a_header(frames, long, tmp_path, assert_intact):
    write(tmp_path, frames, lambda t: csv(t, header=False))
    assert assert_intact(read_population(tmp_path, columns=NAMES)).variables == NAMES
    assert list(read_population(tmp_path, columns=NAMES, exclude="mood")["Bo"]) == [*NAMES[::2]]
    assert "gives 2 names" in refusal_to_read(tmp_path, columns=NAMES[:2])
    assert "without a header" in refusal_to_read(write(tmp_path, frames), columns=list("abc"))
    path = write(tmp_path, {"long": long}, lambda t: csv(t, header=False)) / "long.csv"
    assert_intact(read_population(path, "subject", "t", columns=long.columns))


def test_individuals_can_be_excluded(frames, long, tmp_path):
    write(tmp_path, {f"sub-{name}_bold": frame for name, frame in frames.items()})
    (tmp_path / "pilot.csv").write_text("broken")
    data = read_population(tmp_path, exclude=["pilot", "sub-Bo", "mood"])
    assert list(data) == ["sub-Ann_bold", "sub-Cy_bold"] and "mood" not in data["sub-Cy_bold"]
    path = write(tmp_path, {"long": long.replace({"Bo": 7})}) / "long.csv"
    assert list(read_population(path, "subject", "t", exclude=[7])) == ["Ann", "Cy"]


def test_a_column_wins_over_a_file_of_its_name(frames, tmp_path):
    write(tmp_path, dict(zip(NAMES, frames.values(), strict=True)))
    data = read_population(tmp_path, exclude="mood")
    assert tuple(data) == NAMES and "mood" not in data["mood"]


def test_files_of_runs_are_grouped_on_request(frames, tmp_path, assert_intact):
    for name, frame in frames.items():
        for number, rows in ((10, frame[8:]), (2, frame[:8])):
            rows.to_csv(tmp_path / f"sub-{name}_run-{number}_bold.tsv.gz", sep="\t", index=False)
    with pytest.warns(ICSLWarning, match="runs=True"):
        assert len(read_population(tmp_path)) == len(read_population(tmp_path, runs=False)) == 6
    population = assert_intact(read_population(tmp_path, runs=True))
    assert population.individuals == ("sub-Ann_bold", "sub-Bo_bold", "sub-Cy_bold")
    assert population.runs[0].tolist() == [0] * 8 + [1] * 12
    with pytest.warns(ICSLWarning, match="'sub-Bo_bold' lack an earlier run"):
        data = read_population(tmp_path, runs=True, exclude=["sub-Bo_run-2_bold", "sub-Cy"])
    assert [len(runs) for runs in data.values()] == [2, 1]


def test_days_and_runs_survive_the_reading(long, tmp_path, assert_intact):
    write(tmp_path, {"diary": long.assign(day=long["t"] // 5, t=long["t"] % 5)})
    nights = assert_intact(read_population(tmp_path, "subject", ["day", "t"]))
    runs = assert_intact(read_population(tmp_path, "subject", "t", runs="day"))
    assert nights.runs is None and runs.runs[0].tolist() == [k // 5 for k in range(20)]
    for population in (nights, runs):
        assert np.flatnonzero(population.breaks[0]).tolist() == [5, 10, 15]


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
@pytest.mark.parametrize(
    "options", [{}, {"header": False}, {"sep": ";", "decimal": ","}], ids=["named", "bare", "comma"]
)
def test_a_single_column_can_be_a_confound(suffix, options, frames, tmp_path, assert_intact):
    motion = {key: t["mood"].abs().to_frame("head motion") for key, t in frames.items()}
    write(tmp_path, motion, lambda t: csv(t, **options), suffix)
    confounds = read_population(tmp_path, decimal=options.get("decimal"))
    population = assert_intact(frames, confounds=confounds)
    np.testing.assert_array_equal(population.confounds, list(motion.values()))


@pytest.mark.parametrize("text", ["0\n12.5\n30\n", "0\n9\nlate\n30\n41\n"])
def test_a_single_column_beside_tables_is_skipped(text, frames, tmp_path, assert_intact):
    (write(tmp_path, frames) / "onsets.txt").write_text(text)
    with pytest.warns(ICSLWarning, match="'onsets.txt'"):
        assert_intact(read_population(tmp_path))


def test_lines_are_counted_past_a_cell_that_holds_a_line_end(frames, tmp_path):
    write(tmp_path, frames, lambda t: with_line(csv(t), 3, "1,x,2").replace("mood", '"m\nood"'))
    assert "'Ann.csv', line 5" in refusal_to_read(tmp_path)


@pytest.mark.parametrize("line", ['1,2,3,"so-so', '# she said, "stop'])
def test_two_stray_quotation_marks_swallow_no_rows(line, frames, tmp_path):
    write(tmp_path, frames, lambda t: with_line(with_line(csv(t.assign(r="ok")), 3, line), 6, line))
    assert re.search("'Ann.csv', line 4.*quotation", refusal_to_read(tmp_path, exclude="r"))


def test_the_population_knows_its_time_column_and_the_skipped_files(frames, tmp_path):
    write(tmp_path, frames, lambda t: csv(t.rename_axis("scan"), index=True))
    (tmp_path / "Di.xls").write_text("old")
    with pytest.warns(ICSLWarning):
        population = as_population(read_population(tmp_path))
    assert population.time_columns == ("scan",)
    assert any(note.startswith("Skipped") and "'Di.xls'" in note for note in population.notes)
    assert as_population(frames).time_columns == ()


def test_a_saved_model_keeps_its_time_column_and_the_skipped_files(frames, tmp_path):
    write(tmp_path, frames, lambda t: csv(t.rename_axis("scan"), index=True))
    (tmp_path / "notes.txt").write_text("Scanned in 2024.")
    with pytest.warns(ICSLWarning):
        ICSL().fit(read_population(tmp_path, time="scan")).save(tmp_path / "model.icsl")
    model = load(tmp_path / "model.icsl")
    assert model._fitted.population.time_columns == ("scan",) and "'notes.txt'" in model.summary()


@pytest.mark.parametrize("columns", [["group"], ["group", "age"], ["age", "score", "weight"]])
@pytest.mark.parametrize("names", [["sub-01", "sub-02", "sub-03"], [1, 2, 3]])
def test_a_table_of_scores_is_no_recording(columns, names, frames, tmp_path, assert_intact):
    write(tmp_path, {f"sub-0{k}": t.assign(t=t.index) for k, t in enumerate(frames.values(), 1)})
    scores = {"group": ["a", "b", "a"], "age": [30, 41, 52], "score": 0.5, "weight": 70}
    write(tmp_path, {"people": pd.DataFrame({"name": names} | scores)[["name", *columns]]})
    with pytest.warns(ICSLWarning, match="about the individuals: 'people.csv'"):
        assert_intact(read_population(tmp_path, time="t"))


@pytest.mark.parametrize(
    ("line", "cells"), [(2, "(1.5),(2.5),3"), (2, "<0.1,1.5-,3"), (4, "lo,hi,3")]
)
def test_a_faulty_row_is_not_taken_for_the_header(line, cells, frames, tmp_path):
    frames["Bo"].iloc[:2, 0] = np.nan
    write(tmp_path, {"Bo": frames["Bo"]}, lambda t: with_line(csv(t), line - 1, cells))
    assert f"line {line}, column 'heart rate'" in refusal_to_read(tmp_path)


def test_a_sheet_of_scores_is_no_recording(frames, tmp_path, assert_intact):
    people = pd.DataFrame({"name": list(frames), "age": [30, 41, 52], "weight": [60, 70, 80]})
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        for name, frame in ({"people": people} | frames).items():
            frame.to_excel(book, sheet_name=name, index=False)
    with pytest.warns(ICSLWarning, match="about the individuals: 'study.xlsx', sheet 'people'"):
        assert_intact(read_population(path))
