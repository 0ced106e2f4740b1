import io

import pandas as pd
import pytest

from icsl_plugin.data.output import csv_text, write_atomically


def test_a_finished_write_replaces_the_file(tmp_path):
    target = tmp_path / "edges.csv"
    target.write_text("old")
    with write_atomically(target) as draft:
        draft.write_text("new")
        assert target.read_text() == "old"
    assert target.read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "edges.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(target) as draft:
        draft.write_text("ha")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_become_text_and_numbers_stay_numbers(dtype):
    names = ["=1+1", "+icam2", "-x", "@SUM(A1)", " =1", "plain"]
    frame = pd.DataFrame({"=head": pd.Series(names, dtype=dtype), "strength": -0.5})
    back = pd.read_csv(io.StringIO(csv_text(frame)))
    assert back["'=head"].tolist() == ["'=1+1", "'+icam2", "'-x", "'@SUM(A1)", "' =1", "plain"]
    assert back["strength"].tolist() == [-0.5] * 6
    assert frame["=head"].tolist() == names


def test_a_line_break_in_a_name_starts_no_new_row():
    assert csv_text(pd.DataFrame({"name": ["a\r=1", -2]})) == 'name\n"a\n=1"\n-2\n'
