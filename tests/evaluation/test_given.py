import pandas as pd
import pytest

from visipam.evaluation.given import read_files


@pytest.fixture
def places(demo):
    return demo.markers[["item", "marker", "x", "y"]]


def csv(table):
    return table.to_csv(index=False).encode()


def test_each_file_and_each_model_in_a_file_is_scored_apart(cli, places, tmp_path):
    moved = places.assign(x=places["x"] + 30)
    (tmp_path / "a.csv").write_bytes(csv(places))
    (tmp_path / "b.csv").write_bytes(csv(pd.concat([places.assign(Model="same"), moved.assign(Model="moved")])))
    files = ("--predictions", tmp_path / "a.csv", "--predictions", tmp_path / "b.csv")
    models = cli("evaluate", "demo", *files, "--json").json["models"]
    a, same, other = (
        models[f"{tmp_path}/{name}"]["mean_distance"] for name in ("a.csv", "b.csv: same", "b.csv: moved")
    )
    assert a == same != other


def test_two_files_of_one_name_are_both_kept(demo, places):
    assert list(read_files(demo, [("p.csv", csv(places))] * 2, taken=["p.csv (2)"])) == ["p.csv", "p.csv (3)"]


def test_the_authors_code_for_no_answer_is_no_answer(demo, places):
    coded = places.copy()
    coded.loc[:2, ["x", "y"]] = -50
    assert len(read_files(demo, [("p.csv", csv(coded))])["p.csv"].points) == len(places) - 3
