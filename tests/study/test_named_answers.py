import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visipam.study.named_answers import NamedAnswer, classify, falls_on, names_of
from visipam.study.pose import Pose


def square(name, x, y, half, radius=0.0):
    return NamedAnswer(name, x, y, radius, tuple((x + a * half, y + b * half) for a, b in SQUARE))


SQUARE = (-1, -1), (1, -1), (1, 1), (-1, 1)
ANSWERS = [
    square("body", 100, 100, 50, 5),
    square("head", 130, 70, 15),
    NamedAnswer("eye", 135, 65, 4),
    NamedAnswer("near", 300, 100, 20),
    NamedAnswer("far", 330, 100, 20),
]
CASES = {
    (60, 140): "body",
    (154, 100): "body",
    (156, 100): "other",
    (120, 80): "head",
    (137, 66): "eye",
    (314, 100): "near",
    (316, 100): "far",
    (300, 121): "other",
}


@given(st.permutations(ANSWERS), st.floats(0, 360), st.booleans())
def test_a_placement_gets_the_most_specific_answer_in_any_order_and_pose(answers, roll, mirror):
    def move(places):
        return 2 * Pose(roll=roll, mirror=mirror).apply(places, (400, 300))

    assert list(falls_on([each.moved(move, 2) for each in answers], move(np.array(list(CASES))))) == [*CASES.values()]


def test_a_refusal_and_a_marker_without_named_answers_have_no_answer():
    rows = [("1", "red", 60, 140, False), ("1", "red", 60, 140, True), ("1", "green", 60, 140, False)]
    rows += [("1", "red", np.nan, np.nan, True), ("1", "red", 0, 0, False)]
    table = pd.DataFrame(rows, [5, 4, 3, 2, 1], ["item", "marker", "x", "y", "no_analogy"])
    assert classify({("1", "red"): ANSWERS}, table).dropna().to_dict() == {5: "body", 1: "other"}
    assert names_of({("1", "red"): [square("other", 0, 0, 1), *ANSWERS[:2]]}) == ["body", "head", "other"]


def test_an_answer_that_nothing_could_fall_on_is_refused():
    with pytest.raises(ValueError, match="radius above 0"):
        NamedAnswer("correct", 1, 2)
