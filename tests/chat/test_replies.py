import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from visipam.chat import replies
from visipam.chat.coordinates import DOTS, Convention, Pair, calibrate

PLACES = [
    "120.5, 80",
    "(120.5,80).",
    "120.5 80",
    "**[120.5, 80]**",
    "120.5px, 80px",
    "Marker 2: 120.5, 80",
    "2: 120.5 80",
    "Marker 2 120.5, 80",
    "1: 10, 20\n2: 120.5, 80\n3: 30, 40",
    "y = 80 and x = 120.5",
    "x: 120.5\ny: 80",
    '```json\n{\n  "x": 120.5,\n  "y": 80,\n  "no_analogy": false\n}\n```',
    '[{"point": [\n 120.5,\n 80\n], "label": "nose"}]',
    '<point x="120.5" y="80" alt="nose">nose</point>',
    '{"bbox_2d": [110.5, 70, 130.5, 90]}',
    "<think>Perhaps no analogy, or 10, 20</think>120.5, 80",
    "1. The marker is at (30, 40).\n2. That is the nose, near (50, 60) or so.\n3. So it must go to (120.5, 80).",
    "There seems no analogy at first. Answer: 120.5, 80",
]


@pytest.mark.parametrize("reply", PLACES)
def test_a_place_is_read_however_it_is_written(reply):
    assert replies.place(reply, 2)[:2] == (120.5, 80)


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        *((reply, "no analogy") for reply in ("No analogy.", "None", '{"no_analogy": true}', "At 3, 4? No analogy")),
        *((reply, None) for reply in ("", "The nose.", "120", "It is 400x300.", "1e9, nan", "I can't help with that")),
    ],
)
def test_no_analogy_and_an_unreadable_reply_are_told_apart(reply, meant):
    assert replies.place(reply) == meant


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("b", "B"),
        ("A.", "A"),
        ("A is the nose.", "A"),
        ("A good match is **B**.", "B"),
        ("A and C are on the tail.\n\nB", "B"),
        ("A is a wing, C a tail. The answer is B.", "B"),
        ('{"choice": "C"}', "C"),
        ("A or B", None),
        ("Z", None),
        ("no analogy", "no analogy"),
    ],
)
def test_a_choice_is_read_by_its_letter(reply, meant):
    assert replies.choice(reply, "ABC") == meant


def test_a_numbered_place_is_not_taken_for_the_markers_number():
    names = [str(number) for number in range(1, 13)]
    assert [replies.choice(reply, names) for reply in ("Marker 1 matches place 12.", "7", "2.5")] == ["12", "7", None]


@given(some.floats(200, 1500), some.floats(200, 1500), some.booleans(), some.integers(0, 7))
def test_any_way_of_counting_is_found_from_the_dots_despite_one_wild_reply(width, height, y_first, wild):
    said = [Pair(*(dot * (width, height))[:: -1 if y_first else 1]) for dot in DOTS]
    said[wild] = Pair(3, 3)
    found = calibrate(said, (400, 300))
    place = Pair(*(0.7 * width, 0.2 * height)[:: -1 if y_first else 1])
    assert found.works and np.allclose(found.convention.shares([place]), [(0.7, 0.2)], atol=0.004)


def test_noise_is_reported_as_the_error_and_fits_no_other_size():
    said = np.random.default_rng(0).normal(DOTS * (400, 300), 10)
    found = calibrate([Pair(*each) for each in said], (400, 300))
    assert found.convention == Convention.named("pixels", (400, 300))
    assert found.error == pytest.approx(np.median(np.linalg.norm(said - DOTS * (400, 300), axis=1)))
