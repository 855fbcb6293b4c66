import textwrap

import numpy as np
import pandas as pd
import pytest

from visipam.analysis import exclusions
from visipam.evaluation import part_table, predictions
from visipam.evaluation.comparison import CEILING, Comparison
from visipam.evaluation.predictions import StudyPredictions

KEYS = ["item", "marker"]
PLUGIN = """
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from visipam.models.settings import Number
import numpy as np
from visipam.models.density import Density
from visipam.models.protocol import Prediction
from visipam.stimuli.view import Markers

class Middle:
    def predict(self, problems, progress=None):
        answers = []
        for problem in problems:
            (width, height), count = problem.target.size, len(problem.markers.pixels)
            density = Density(np.full((4, 4), 1 / 16), (width / 4, height / 4, width * 3 / 4, height * 3 / 4))
            answers.append(Prediction(Markers(np.tile(density.mean, (count, 1))), [density] * count))
        return answers

@dataclass(slots=True)
class Reads:
    gain: Annotated[float, Number("Gain", "", 0, 5)] = 1

    def predict(self, problems, progress=None):
        shift = self.gain * float(Path(__file__).with_name("shift.txt").read_text())
        return [Prediction(Markers(each.markers.pixels + shift)) for each in problems]

class Lost:
    def predict(self, problems, progress=None):
        return [Prediction(Markers(problem.markers.pixels * np.nan)) for problem in problems]
"""


@pytest.fixture(scope="module")
def means(demo):
    return exclusions.apply(demo).placements.groupby(KEYS, as_index=False, sort=False)[["x", "y"]].mean()


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(textwrap.dedent(PLUGIN))
    return tmp_path / "mine.py"


def test_the_authors_model_and_the_ceiling_score_as_published(cli, data):
    result = cli("evaluate", data / "study", "--model", "authors", "--json")
    assert result.json["markers"] == 378
    assert result.json["mean_distance"]["all"] == pytest.approx(24.7, abs=0.05)
    assert result.json["mean_distance"]["different"] == pytest.approx(35.51, abs=0.01)
    assert result.json["energy_distance"]["all"] == pytest.approx(34.5, abs=0.05)
    assert result.json["models"][CEILING]["mean_distance"]["all"] == pytest.approx(3.8, abs=0.1)
    assert "authors has no answer for 6 markers" in result.err


def test_a_known_offset_from_the_human_mean_is_the_score(cli, means, tmp_path):
    means.assign(x=means["x"] + 3, y=means["y"] - 4).to_csv(tmp_path / "mine.csv", sep=";", decimal=",", index=False)
    scores = cli("evaluate", "demo", "--predictions", tmp_path / "mine.csv", "--json").json
    assert scores["simulated"]
    assert [scores["mean_distance"][key] for key in ("all", "same", "different")] == pytest.approx([5, 5, 5])


def test_written_predictions_score_as_the_model_did(cli, tmp_path):
    first = cli("evaluate", "demo", "--out", tmp_path, "--json").json
    again = cli("evaluate", "demo", "--predictions", tmp_path / "predictions.csv", "--json").json
    assert first["model"] == "visipam-2023"
    assert again["mean_distance"] == pytest.approx(first["mean_distance"])
    assert list(pd.read_csv(tmp_path / "predictions.csv")) == [*KEYS, "x", "y"]


def test_a_researchers_class_gets_the_same_scores_as_its_samples(cli, demo, plugin, tmp_path):
    direct = cli("evaluate", "demo", "--model", f"{plugin}:Middle", "--out", tmp_path, "--json").json
    samples = pd.read_csv(tmp_path / "samples.csv")
    assert set(samples.groupby(KEYS).size()) == {200}
    assert samples[["x", "y"]].mean().to_numpy() == pytest.approx(np.divide(demo.frame, 2), abs=2)
    again = cli("evaluate", "demo", "--predictions", tmp_path / "samples.csv", "--json").json
    assert again["energy_distance"] == pytest.approx(direct["energy_distance"])


def test_a_blank_costs_the_worst_guess_and_is_named_and_moves_no_other_models_score(cli, demo, means, tmp_path):
    blank = means["item"] == means["item"].iloc[0]
    means[~blank].to_csv(tmp_path / "part.csv", index=False)
    result = cli("evaluate", "demo", "--predictions", tmp_path / "part.csv", "--model", "same-pixel", "--json")
    alone = cli("evaluate", "demo", "--model", "same-pixel", "--json").json
    places = means.loc[blank, ["x", "y"]].to_numpy()
    worst = np.linalg.norm(np.maximum(places, np.subtract(demo.frame, places)), axis=1)
    assert result.json["mean_distance"]["all"] == pytest.approx(worst.sum() / len(means))
    assert f"item {means['item'].iloc[0]} (red)" in result.err and "noise ceiling" in result.err
    assert result.json["models"]["same-pixel"]["mean_distance"] == alone["mean_distance"]


def test_the_text_leads_with_the_closest_model_and_is_short(cli):
    arguments = "evaluate", "demo", "--model", "same-pixel", "--model", "bounding-box"
    short, scores = cli(*arguments).out, cli(*arguments, "--json").json["models"]
    best = min(
        ("same-pixel, blurred", "bounding-box, blurred"), key=lambda name: scores[name]["energy_distance"]["all"]
    )
    assert short.startswith(f"{best} is closest to the simulated participants") and len(short.splitlines()) < 15
    assert "distance_r" in cli(*arguments, "--details").out


def test_a_slotted_model_is_scored_afresh_when_a_file_that_it_reads_has_changed(cli, plugin, tmp_path):
    scores = []
    for shift in ("0", "40"):
        (tmp_path / "shift.txt").write_text(shift)
        scores.append(cli("evaluate", "demo", "--model", f"{plugin}:Reads", "--set", "gain=2", "--json").json)
    assert scores[0]["model"].endswith("Gain 2") and scores[0]["mean_distance"] != scores[1]["mean_distance"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.assign(item="999"), "unknown item"),
        (lambda table: table.assign(marker="blue"), "unknown marker"),
        (lambda table: table.assign(x=table["x"] * 3, y=table["y"] * 3), "another frame"),
        (lambda table: table.assign(x=table["x"] / 400, y=table["y"] / 300), "shares of the picture"),
        (lambda table: table.assign(y=None), "only one of x and y"),
        (lambda table: table.drop(columns="x"), "no column x"),
    ],
)
def test_bad_predictions_get_one_line(cli, means, tmp_path, change, cause):
    change(means).to_csv(tmp_path / "bad.csv", index=False)
    result = cli("evaluate", "demo", "--predictions", tmp_path / "bad.csv")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert cause in result.err


def test_mistaken_options_get_one_line(cli, means, plugin, tmp_path):
    means.to_csv(tmp_path / "predictions.csv", index=False)
    for arguments, cause in [
        (["--model", "nope"], "no model 'nope'"),
        (["--model", "same-pixel", "--alpha", "0.3"], "not a setting"),
        (["--model", f"{plugin}:Absent"], "no class"),
        (["--model", f"{plugin}:Lost"], "finite"),
        (["--predictions", tmp_path / "absent.csv"], "absent.csv"),
        (["--predictions", tmp_path / "predictions.csv", "--out", tmp_path], "overwrite"),
    ]:
        result = cli("evaluate", "demo", *arguments)
        assert result.status == 2
        assert cause in result.err.splitlines()[-1]


def test_the_cache_tells_settings_apart_and_a_sweep_uses_them(cli, demo):
    swept = pd.DataFrame(cli("evaluate", "demo", "--sweep", "alpha", "--json").json["sweep"])
    overall = swept[swept["condition"] == "all"].set_index("alpha")["mean_distance"]
    nodes = cli("evaluate", "demo", "--model", "visipam-2023-nodes", "--json").json
    assert overall[1.0] == pytest.approx(nodes["mean_distance"]["all"])
    assert overall[0.0] != overall[1.0]


def test_the_part_table_tells_a_wrong_leg_from_a_wrong_part(demo):
    item = demo.items.index[demo.items["target_category"] == "animal"][0]
    view, keypoints = demo.views(item)[1], demo.objects[demo.items.loc[item, "target_object"]].keypoints

    def at(name):
        x, y = demo.to_frame(view, view.at_places(keypoints[name][None]).pixels)[0]
        return pd.DataFrame({"item": item, "marker": "red", "x": [x], "y": [y]})

    people = pd.concat([at("left_front_knee").assign(participant=name, no_analogy=False) for name in "ab"])
    guesses = {name: StudyPredictions(at(name)) for name in ("left_front_knee", "right_rear_knee", "head")}
    comparison = Comparison(demo, people.reset_index(drop=True), guesses)
    for name, outcome in zip(guesses, part_table.OUTCOMES, strict=True):
        assert part_table.part_table(comparison, name).loc[0, ["people's part", outcome]].tolist() == ["knee", 1]


def test_every_model_that_needs_no_download_answers_every_marker(demo):
    for name in ("same-pixel", "bounding-box", "visipam-2022", "visipam-2023-edges"):
        points = predictions.predict_study(demo, name).points
        assert points[KEYS].equals(demo.markers[KEYS].reset_index(drop=True))
        assert np.isfinite(points[["x", "y"]]).all(axis=None)


def test_written_files_carry_no_analogy_and_blank_draws(cli, means, tmp_path):
    draws = pd.concat([means.assign(x=means["x"] + shift) for shift in (-9, 9)], ignore_index=True)
    draws["no_analogy"] = np.tile(np.linspace(0, 0.5, len(means)), 2)
    pd.concat([draws, means.loc[[0], KEYS]]).to_csv(tmp_path / "mine.csv", index=False)
    first = cli("evaluate", "demo", "--predictions", tmp_path / "mine.csv", "--out", tmp_path / "out", "--json")
    assert "blank draws for 1 markers" in first.err
    assert pd.read_csv(tmp_path / "out/predictions.csv")["no_analogy"].max() == 0.5
    again = cli("evaluate", "demo", "--predictions", tmp_path / "out/samples.csv", "--json").json
    for score in ("energy_distance", "no_analogy_r"):
        assert again[score] == pytest.approx(first.json[score])
