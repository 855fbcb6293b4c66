from dataclasses import replace

import numpy as np
import pytest

from visipam import UserError
from visipam.io import tables
from visipam.study import format
from visipam.study.responses import with_responses
from visipam.study.study import Factor

HEADER = "participant,item,marker,x,y,no_analogy\n"


def read(study, rows, header=HEADER):
    return with_responses(study, (header + rows).encode(), "r.csv")


def test_a_flag_and_the_home_corner_both_mean_no_analogy(small):
    rows = read(small, "a,1,red,100,120,\na,1,green,370,20,FALSE\na,2,red,,,yes\na,2,green,50,60,1\n").responses
    assert rows["no_analogy"].tolist() == [False, True, True, True]
    assert np.isfinite(rows[["x", "y"]]).all(axis=None)


def test_ids_stay_text_and_items_are_spelled_as_the_study_spells_them(small):
    rows = read(small, "007,001,RED,100,120,\n7,1.0,Red,100,120,\nNA,1,red,100,120,\n").responses
    assert rows[["participant", "item", "marker"]].to_numpy().tolist() == [
        [id, "1", "red"] for id in ("007", "7", "NA")
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,red,100,120,\na,2,red,100,120,\na,1,red,90,120,\n", "rows 2, 4 .*duplicate trials"),
        ("a,1,red,100,120,\na,99,red,100,120,\n", r"row 3 \('99'\): unknown item"),
        ("a,1,blue,100,120,\n", "row 2 .*unknown marker"),
        ("a,1,red,,,\n", "row 2: x or y is empty"),
        ("a,1,red,100,120,perhaps\n", "row 2 .*true or false"),
        ("a,1,red,100,120,\na,2,red,500,420,\n", "row 3 .*another frame.*outside"),
        ("a,1,red,100,120,\na,2,red,740,40,\n", "row 3 .*another frame.*outside"),
        ("p1,1,red,100,120,\np1,2,red,100,120,\nP1,3,red,100,120,\n", "row 4 .*letter case"),
    ],
)
def test_doubtful_rows_are_named(small, rows, message):
    with pytest.raises(UserError, match=message):
        read(small, rows)


def test_the_published_placements_read_back_without_the_authors_lists(published):
    again = with_responses(
        published, tables.to_csv(published.responses[["participant", "item", "marker", "x", "y"]]).encode()
    )
    assert again.responses["no_analogy"].tolist() == published.responses["no_analogy"].tolist()
    assert published.excluded_participants
    assert (again.excluded_participants, again.excluded_placements) == ((), ())


def test_simulated_responses_stay_labelled_and_others_do_not_become_so(demo):
    assert with_responses(demo, tables.to_csv(format.tidy_responses(demo)).encode()).simulated
    assert not read(demo, "a,1,red,100,120,\n").simulated


def test_a_between_factor_comes_from_its_column(small):
    grouped = replace(small, factors=(*small.factors, Factor("age", ("young", "old"), between=True)))
    header = "participant,item,marker,x,y,Age,serious\n"
    people = read(grouped, "a,1,red,9,9,Old,no\na,2,red,9,9,,\nb,1,red,9,9,young,yes\n", header).participants
    assert people.to_dict("index") == {"a": {"age": "old", "serious": False}, "b": {"age": "young", "serious": True}}
    with pytest.raises(UserError, match=r"row 3 .*age changes"):
        read(grouped, "a,1,red,9,9,old,\na,2,red,9,9,young,\n", header)
    without = read(grouped, "a,1,red,9,9,\n")
    assert without.between == []
    assert "no column age" in without.warnings[-1]


def test_answers_to_questions_are_kept_unless_the_column_is_about_trials(small):
    header = "participant,item,marker,x,y,question.age,question.text\n"
    study = read(small, "a,1,red,9,9,031,Where?\na,2,red,9,9,,And here?\n", header)
    assert study.participants.to_dict("index") == {"a": {"question.age": "031"}}
    assert "left out question.text" in study.warnings[-1]


def test_a_title_may_have_capitals_and_a_unit_but_milliseconds_are_not_taken_for_seconds(small):
    study = read(
        small, "a,1,red,9,8,fine,2500\n", "PARTICIPANT,ITEM,MARKER,X (PX),y_px,QUESTION.NOTE,response time (ms)\n"
    )
    assert study.responses.iloc[0, 3:].to_dict() == {"x": 9, "y": 8, "no_analogy": False}
    assert study.participants.to_dict("index") == {"a": {"question.note": "fine"}}


def test_qualtrics_two_more_rows_of_headers_are_passed_over(small):
    ids = ",".join(f'"{{""ImportId"":""QID{number}""}}"' for number in range(6))
    rows = read(small, f"Your id,Which item,Which marker,Click - x,Click - y,None\n{ids}\na,1,red,9,8,\n").responses
    assert rows.to_numpy().tolist() == [["a", "1", "red", 9, 8, False]]
