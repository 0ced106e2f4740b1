import pytest

from icsl_plugin.drawing.labels import shorten, text_width, wrap


@pytest.mark.parametrize("stem", ["left_inferior_frontal_gyrus_", "左下前頭回の血流の変化", "W"])
def test_long_names_fit_and_stay_distinct(stem):
    first, second = (stem * 12 + end for end in "12")
    assert shorten(first, 9) != shorten(second, 9)
    assert wrap(first, 9, 2) != wrap(second, 9, 2)
    assert max(map(text_width, [shorten(first, 9), *wrap(first, 9, 2)])) <= 9


def test_lines_break_between_words():
    assert wrap("left inferior frontal gyrus", 8, 3) == ["left inferior", "frontal gyrus"]
    assert wrap("LOCC", 8, 3) == ["LOCC"]
