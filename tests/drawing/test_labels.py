import numpy as np
import pytest

from icsl_plugin.drawing.labels import distinct, distinct_lines, shorten, text_width, wrap


@pytest.mark.parametrize("stem", ["left_inferior_frontal_gyrus_", "左下前頭回の血流の変化", "W"])
def test_long_names_fit_and_stay_distinct(stem):
    first, second = (stem * 12 + end for end in "12")
    assert shorten(first, 9) != shorten(second, 9)
    assert wrap(first, 9, 2) != wrap(second, 9, 2)
    assert max(map(text_width, [shorten(first, 9), *wrap(first, 9, 2)])) <= 9


def test_lines_break_between_words():
    assert wrap("left inferior frontal gyrus", 8, 3) == ["left inferior", "frontal gyrus"]
    assert wrap("LOCC", 8, 3) == ["LOCC"]


def test_names_that_differ_in_the_middle_show_where():
    names = ["Left_Superior_Frontal_Gyrus", "Left_Superior_Temporal_Gyrus", "LOCC"]
    frontal, temporal, short = distinct(names, 9)
    assert "Frontal" in frontal and "Temporal" in temporal and short == "LOCC"
    ids = [f"study-2024_site-A_sub-{k:03d}_task-rest_bold" for k in range(120)]
    assert all(f"{k % 10}_" in label for k, label in enumerate(distinct(ids, 9)))


def test_what_all_names_share_goes_first():
    regions = [f"{side}_{part}_6" for side in ("LH", "RH") for part in ("Vis", "Default_PFCm")]
    atlas = [f"7Networks_{name}" for name in (*regions, "LH_Vis_7", "RH_Cont_Par_1")]
    assert distinct(atlas, 9)[:2] == ["LH_Vis_6", "LH_Def._PFCm_6"]
    assert distinct([*atlas, "Left-Thalamus"], 9)[::6] == ["…LH_Vis_6", "Left-Thalamus"]
    assert not any("7Net" in "".join(lines) for lines in distinct_lines(atlas, 6, 2))
    items = [f"{mood} in the last two weeks" for mood in ("sad", "tense")]
    assert distinct(items, 8) == ["sad…", "tense…"]


def test_a_long_word_keeps_its_beginning():
    assert distinct(["anxiety", "depression"], 4) == ["anxiety", "depres."]


@pytest.mark.parametrize("seed", range(10))
def test_no_two_shortened_names_look_alike(seed):
    rng = np.random.default_rng(seed)
    words = ["Left_", "Right_", "Superior_", "前頭", "x", "W" * 9, " ", "01"]
    names = [*("".join(rng.choice(words[: 2 + seed], 7)) for _ in range(60)), 1, "1"]
    for limit in (7, 9, 14):
        labels = distinct(names, limit)
        assert len(set(labels)) == len(names) and max(map(text_width, labels)) <= limit
    assert len(set(map("".join, distinct_lines(names, 8, 2)))) == len(names)
