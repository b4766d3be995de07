"""Marks, spaces, unread ink, and the choice of groups."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.errors import UserError
from mnist_app.ink.strokes import MAX_POINTS, MAX_STROKES
from mnist_app.reading import answer, number
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.reading.writing import arc, write
from tests.support import SHAPES


@pytest.mark.parametrize(
    "text",
    ["2.14", "-42", "1/2", "12 45", "1,000.50", "12:45", "21/10/2025", "555-0122", ".5", "5 -0.7"],
)
def test_marks_and_spaces_are_read(digit_net, text):
    reading = read_strokes(write(text), digit_net)
    assert (reading.text, reading.unsure, reading.unread) == (text, False, [])
    assert [digit.label for digit in reading.digits] == [c for c in text if c.isdigit()]
    assert all(text[digit.at] == digit.label for digit in reading.digits)


@given(
    st.from_regex(r"-?[024571]{1,3}([.,:/-][024571]{1,3}){0,2}", fullmatch=True),
    st.integers(16, 40),
    st.floats(0.3, 3),
    st.randoms(use_true_random=False),
)
def test_size_spacing_and_order_do_not_matter(digit_net, text, gap, size, random):
    drawing = write(text, gap, size)
    random.shuffle(drawing)
    assert read_strokes(drawing, digit_net).text == text


def test_digits_that_are_all_far_apart_are_one_number(digit_net):
    assert read_strokes(write("2047", gap=110), digit_net).text == "2047"


def test_each_line_is_listed(digit_net):
    below = [[[x, y + 260] for x, y in stroke] for stroke in write("-75")]
    reading = read_strokes(write("20 4.5") + below, digit_net)
    assert (reading.lines, reading.text) == (["20 4.5", "-75"], "20 4.5 -75")
    assert [(digit.line, digit.at) for digit in reading.digits[-2:]] == [(1, 8), (1, 9)]


@pytest.mark.parametrize("sign", "+×=*")
def test_other_signs_are_left_unread(digit_net, sign):
    reading = read_strokes(write(f"2{sign}5"), digit_net)
    ((left, _, right, _),) = reading.unread
    assert (reading.text, reading.unsure) == ("2 5", True)
    assert reading.digits[0].box[2] < left < right < reading.digits[1].box[0]


def test_a_per_cent_sign_is_left_unread(digit_net):
    reading = read_strokes(write("25%"), digit_net)
    assert (reading.text, reading.unsure, len(reading.unread)) == ("25", True, 1)


@pytest.mark.parametrize("y", [178, 200])
def test_an_underline_is_not_part_of_the_number(digit_net, y):
    reading = read_strokes([*write("52"), [[20, y], [230, y + 4]]], digit_net)
    assert (reading.text, reading.unsure, reading.unread) == ("52", False, [(20, y, 230, y + 4)])


@pytest.mark.parametrize("tap", [(300, 20), (10, 290), (130, 178), (50, 100), (70, 10)])
def test_a_stray_tap_does_not_spoil_a_digit(digit_net, tap):
    reading = read_strokes([*write("7"), [tap]], digit_net)
    assert (reading.text, reading.unsure) == ("7", False)


def test_a_digits_own_bars_are_not_dashes(digit_net):
    seven = [[[0, 0], [55, 0]], [[50, 2], [50, 100]], [[20, 50], [85, 50]]]
    one = [[[25, 25], [50, 0], [50, 92]], [[10, 102], [90, 100]]]
    assert [read_strokes(drawing, digit_net).text for drawing in (seven, one)] == ["7", "1"]


def test_an_8_of_four_arcs_is_one_digit(digit_net):
    arcs = [arc(0, turn, y=y) for y in (0, 52) for turn in (180, -180)]
    assert read_strokes(arcs, digit_net).text == "8"


def test_the_lower_ring_of_an_8_is_no_comma(digit_net):
    seven = [[[0, 0], [40, 0], [25, 50]]]
    eight = [arc(0, 360, 100, 15, 15), arc(0, 360, 100, 52, 16)]
    zero = [[[160 + x / 2, y / 2] for x, y in SHAPES["0"][0]]]
    assert read_strokes(seven + eight + zero, digit_net).text == "780"


def test_two_digits_in_one_stroke_are_cut_apart(digit_net):
    (two,), (zero,) = write("2"), write("  0", size=1.2)
    zero = [[x - 105, y] for x, y in zero[4:] + zero[1:5]]  # begun at the foot, where the 2 ends
    assert read_strokes([two + zero], digit_net).text == "20"


def test_the_model_decides_what_the_layout_cannot(digit_net):
    """Both pairs of strokes are laid out alike, but only the first makes a digit together."""
    stem = [[62, 0], [60, 100]]
    corner = [[10, 0], [2, 58], [48, 56]]
    seven = [[2, 0], [48, 0], [22, 100]]
    assert [read_strokes([first, stem], digit_net).text for first in (corner, seven)] == ["4", "71"]


@pytest.mark.parametrize(("text", "gap"), [("11", 18), ("10", 10)])
def test_a_model_that_has_only_seen_mnist_keeps_digits_apart(text, gap):
    model = store.load(shipped()["Convolutional"])
    assert read_strokes(write(text, gap), model).text == text


def test_many_strokes_make_a_digit_doubtful(digit_net):
    (zero,) = SHAPES["0"]
    whole, gone_over = (read_strokes([zero[:-1]] * times, digit_net) for times in (1, 5))
    assert whole.digits[0].probabilities == pytest.approx(
        gone_over.digits[0].probabilities, abs=1e-5
    )
    assert (whole.unsure, gone_over.text, gone_over.unsure) == (False, "0", True)


def test_jumbled_digits_are_doubtful(digit_net):
    (two,), (zero,) = SHAPES["2"], SHAPES["0"]
    reading = read_strokes([two, [[x + 40, y + 30] for x, y in zero]], digit_net)
    assert reading.text == "20" and min(max(d.probabilities) for d in reading.digits) > 0.97
    assert reading.unsure


def test_a_grouping_that_only_just_wins_is_doubtful(digit_net):
    """Each stroke alone is a clear digit, and together they are a clear 4."""
    hook = [[0, 12], [14, 0], [30, 8], [28, 30], [2, 68], [46, 66]]
    readings = [read_strokes([hook, [[x, 0], [x, 100]]], digit_net) for x in (46, 51, 62)]
    assert [(r.text, r.unsure) for r in readings] == [("4", False), ("21", True), ("21", False)]


@pytest.mark.parametrize("text", ["(2)", "(45", "70)", "5(20)7", "4²", "7₂5"])
def test_brackets_powers_and_indices_are_doubtful(digit_net, text):
    reading = read_strokes(write(text), digit_net)
    assert reading.unsure
    assert all(digit.unsure for digit, c in zip(reading.digits, text, strict=True) if c in "()²₂")


@pytest.mark.parametrize("text", ["-", "=", "--"])
def test_dashes_alone_have_no_digits(digit_net, text):
    reading = read_strokes(write(text, size=3), digit_net)
    assert (reading.text, reading.digits, reading.unsure, len(reading.unread)) == (
        None,
        [],
        True,
        1,
    )


TWO_SEVEN = write("2 7", size=1)  # from y = 50 to 150, with room between x = 92 and 196
SMALL_ONE = [[[125, 70], [138, 55], [138, 120]], [[120, 135], [166, 135]]]
SMALL_FIVE = [[[112, 100], [110, 120], *arc(0, 230, 112, 135, 15)], [[114, 100], [180, 96]]]
WHOLE = {
    "a short 1 that stands off": ([*write(" 27", size=1), [[20, 102], [20, 150]]], "127"),
    "a small 0 at the end": ([*write("27", size=1), arc(0, 360, 210, 130, 19)], "270"),
    "the foot of a small 1": (TWO_SEVEN + SMALL_ONE, "217"),
    "the hat of a small 5": (TWO_SEVEN + SMALL_FIVE, "257"),
    "a hat far above its 5": ([*write("25", size=1)[:2], [[130, 16], [176, 14]]], "25"),
}


@pytest.mark.parametrize("case", WHOLE)
def test_small_digits_and_their_parts_are_no_marks(digit_net, case):
    drawing, text = WHOLE[case]
    reading = read_strokes(drawing, digit_net)
    assert (reading.text, reading.unread) == (text, [])


BORDERLINE = {
    "a point, or a low dash": ([[[132, 124], [156, 126]]], "2.7"),
    "a point that ends the number": ([arc(0, 360, 285, 144, 8)], "27."),
    "a dash, or a foot": ([[[120, 148], [170, 148]]], "2-7"),
    "a dash, or a hat": ([[[96, 80], [140, 80]]], "2-7"),
    "a dash as high as a hat": ([[[124, 66], [164, 66]]], "2-7"),
    "a colon, or a dash gone over twice": (
        [[[126, 96], [152, 96]], [[130, 106], [156, 106]]],
        "2:7",
    ),
}


@pytest.mark.parametrize("case", BORDERLINE)
def test_a_mark_that_could_be_another_is_doubtful(digit_net, case):
    mark, text = BORDERLINE[case]
    reading = read_strokes(TWO_SEVEN + mark, digit_net)
    assert (reading.text, reading.unsure) == (text, True)
    assert not any(digit.unsure for digit in reading.digits)


@pytest.mark.parametrize("slash", [[[180, 50], [108, 150]], [[180, -40], [108, 240]]])
def test_a_slash_may_be_as_short_as_the_digits_or_far_longer(digit_net, slash):
    assert read_strokes([*TWO_SEVEN, slash], digit_net).text == "2/7"


def test_the_worst_drawing_costs_a_bounded_number_of_images(digit_net, monkeypatch):
    shown, predict = [], answer.predict
    monkeypatch.setattr(answer, "predict", lambda m, x: shown.append(len(x)) or predict(m, x))
    tangles = np.random.default_rng(0).uniform(0, 99, (MAX_STROKES, MAX_POINTS // MAX_STROKES, 2))
    tangles[..., 0] += np.arange(MAX_STROKES)[:, None]
    read_strokes(tangles.tolist(), digit_net)
    assert 0 < sum(shown) <= number.MAX_TRIED


def test_too_many_digits_are_refused(digit_net):
    with pytest.raises(UserError, match="100 digits"):
        read_strokes(write("20" * 51), digit_net)
