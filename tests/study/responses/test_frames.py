"""On the demo's simulated participants."""

import numpy as np
import pytest

from visipam import UserError
from visipam.evaluation.given import read_models
from visipam.evaluation.predictions import predict_study
from visipam.io import tables
from visipam.study.responses import with_responses

WRONG = {
    "with y counted upwards": lambda x, y: (x, 300 - y),
    "with x and y swapped": lambda x, y: (y, x),
    "as percentages": lambda x, y: (x / 4, y / 3),
    "as shares of the picture": lambda x, y: (x / 400, y / 300),
    "as thousandths of the picture, with x and y swapped": lambda x, y: (y / 0.3, x / 0.4),
    "as pixels of a picture of 200 × 150": lambda x, y: (x / 2, y / 2),
    "as pixels of a picture of 800 × 600": lambda x, y: (x * 2, y * 2),
    r"as pixels of a picture of about 2[4-7]\d × \d+": lambda x, y: (x * 0.64, y * 0.64),
    "from the centre, with y counted upwards": lambda x, y: (x - 200, 150 - y),
}


def csv(rows, change=lambda x, y: (x, y), whose=slice(None)):
    rows = rows.copy()
    rows.loc[whose, ["x", "y"]] = np.column_stack(change(rows.loc[whose, "x"], rows.loc[whose, "y"]))
    return tables.to_csv(rows).encode()


@pytest.fixture(scope="module")
def placed(demo):
    people = demo.responses["participant"].drop_duplicates()
    people = people[~people.isin(demo.excluded_participants)][:6]
    return demo.responses[demo.responses["participant"].isin(people)].drop(columns="no_analogy")


@pytest.fixture(scope="module")
def answers(demo):
    return predict_study(demo, "bounding-box").points[["item", "marker", "x", "y"]]


@pytest.mark.parametrize("words", WRONG)
def test_another_frame_is_named_for_everyone_for_two_people_and_for_a_model(demo, placed, answers, words):
    with pytest.raises(UserError, match=f"x and y look like another frame's. Read {words}"):
        with_responses(demo, csv(placed, WRONG[words]))
    two = placed["participant"].unique()[[1, 4]]
    with pytest.raises(UserError, match=f"x and y of {', '.join(two)} look like another frame's. Read {words}"):
        with_responses(demo, csv(placed, WRONG[words], placed["participant"].isin(two)))
    with pytest.raises(UserError, match=f"Read {words}"):
        read_models(demo, csv(answers, WRONG[words]), "p.csv")


def test_a_picture_that_is_a_fifth_smaller_is_found_for_everyone(demo, placed):
    with pytest.raises(UserError, match=r"picture of about 3[0-3]\d"):
        with_responses(demo, csv(placed, lambda x, y: (x * 0.8, y * 0.8)))


def test_percentages_are_found_in_a_short_study(demo, placed):
    with pytest.raises(UserError, match="as percentages"):
        with_responses(demo, csv(placed.groupby("participant").head(4), WRONG["as percentages"]))


@pytest.mark.parametrize("seed", range(5))
def test_careless_people_and_poor_models_are_not_refused(demo, placed, answers, seed):
    random = np.random.default_rng(seed)
    for poor in (
        lambda x, y: random.uniform(0, (400, 300), (len(x), 2)).T,
        lambda x, y: random.normal((200, 150), 30, (len(x), 2)).T,
        lambda x, y: random.normal(random.uniform(120, 260, 2), 5, (len(x), 2)).T,
        lambda x, y: (x - 20, y - 25),
    ):
        one = placed["participant"] == placed["participant"].unique()[seed]
        assert len(with_responses(demo, csv(placed, poor, one)).responses) == len(placed)
        assert len(read_models(demo, csv(answers, poor), "p.csv")[""].points) == len(answers)


def test_the_markers_own_place_is_an_honest_answer(demo):
    assert len(read_models(demo, csv(demo.markers), "p.csv")[""].points) == len(demo.markers)
