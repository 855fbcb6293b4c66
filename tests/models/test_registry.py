import subprocess
import sys

import numpy as np
import pytest

import visipam
from visipam.evaluation import predictions
from visipam.models import registry
from visipam.stimuli.objects import built_in

OFFERS = [(name, task) for task in ("shapes", "pictures", "parts") for name in registry.names(task) if name != "ssmn"]
PLUGIN = """
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from visipam.models.protocol import Matching, Prediction
from visipam.models.settings import Number
from visipam.stimuli.view import Markers


@dataclass
class Shifted:
    shift: Annotated[float, Number("Shift", "In pixels.", 0, 50, sweep=(0, 20))] = 5

    def predict(self, problems, progress):
        with Path(__file__).with_name("runs").open("a") as runs:
            runs.write("x")
        return [Prediction(Markers(each.markers.pixels + self.shift)) for each in problems]

    def match(self, problems, progress):
        return [Matching(np.array([1, 0]), np.ones(2, bool), np.eye(2), np.eye(2)) for _ in problems]
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "shifted.py").write_text(PLUGIN + f"# {tmp_path}")
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    points = "[visipam.models]\nshifted = shifted:Shifted\nbroken = absent:Model\n"
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    registry.cards.cache_clear()
    with pytest.warns(UserWarning, match="broken"):
        registry.cards()
    yield tmp_path
    registry.cards.cache_clear()
    del sys.modules["shifted"]


def answer(name, task, **settings):
    """The model's answer for a horse's head and spine on the same horse, and the settings that it reports."""
    horse = built_in("Horse")
    view, places = visipam.View.of(horse.shape), np.array([horse.keypoints[part] for part in ("head", "spine")])
    pixels = view.at_places(places).pixels
    if task == "parts":
        return visipam.match_parts(view, pixels, view, pixels, name, **settings).mapping
    source, markers = (view, places) if task == "shapes" else (view.picture, pixels)
    result = visipam.map_markers(source, source, markers, name, **settings)
    assert settings.items() <= result.settings.items()
    return result.pixels


@pytest.mark.parametrize(("name", "task"), OFFERS)
def test_every_model_takes_every_task_and_setting_on_its_card(name, task, dinov2, tmp_path):
    card, usual = registry.card(name), registry.choose(name, task)
    assert len(answer(name, task)) == 2
    for setting, number in card.numbers(task).items():
        value = usual.settings[setting] + number.step * (1 if usual.settings[setting] < number.high else -1)
        assert np.isfinite(answer(name, task, **{setting: value})).all()
        assert registry.choose(name, task, **{setting: value}).digest() != usual.digest()
        with pytest.raises(visipam.UserError, match=setting):
            registry.choose(name, task, **{setting: number.high + 1})
    (tmp_path / "junk").write_text("junk")
    for setting in set(card.settings(task)) - set(card.numbers(task)):
        with pytest.raises(visipam.UserError, match="junk"):
            answer(name, task, **{setting: tmp_path / "junk"})
    for setting in card.fixed:
        with pytest.raises(visipam.UserError, match="no setting"):
            registry.choose(name, task, **{setting: 0.5})


def test_listing_the_models_and_their_settings_imports_no_torch():
    script = """
import sys
from visipam.models import registry
print([registry.choose(name, task).label for name, card in registry.cards().items() for task in card.factories][0])
print("torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], encoding="utf-8")
    assert printed.splitlines() == ["visipam-dense (fitted), α 0.5, 200 parts", "False"]


def test_a_plug_in_gets_settings_options_and_sweeps_but_no_cache(installed, cli, demo):
    first, again, further = (
        predictions.predict_study(demo, "shifted", **settings).points for settings in ({}, {"shift": 5}, {"shift": 25})
    )
    assert (installed / "runs").read_text() == "xxx"
    assert first.equals(again)
    assert np.allclose(further["x"] - first["x"], 10)  # the frame is half the picture's size
    printed = cli("evaluate", "demo", "--model", "shifted", "--shift", 25, "--sweep", "shift", "--json").json
    assert printed["model"] == "shifted, Shift 25"
    assert {row["shift"] for row in printed["sweep"]} == {0, 20}
    assert "from 0 to 50" in cli("evaluate", "demo", "--model", f"{installed}/shifted.py:Shifted", "--set=shift=51").err


def test_a_plug_in_matches_parts(installed):
    picture, points = visipam.Picture(np.zeros((9, 9, 3), np.uint8)), [(1, 1), (5, 5)]
    assert visipam.match_parts(picture, points, picture, points, "shifted").assignment.tolist() == [1, 0]
