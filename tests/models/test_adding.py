"""The architecture page's new model, dropped in as one file."""

import functools
import re
import sys
from pathlib import Path

import numpy as np

import visipam
from visipam.evaluation import predictions
from visipam.models import registry


def test_the_architecture_pages_one_file_adds_a_model(cli, lab, lab_folder, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
    (tmp_path / "mirror.py").write_text(re.search(r"# visipam/models/mirror\.py\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setattr(visipam.models, "__path__", [*visipam.models.__path__, str(tmp_path)])
    monkeypatch.setattr(registry, "cards", functools.cache(registry.cards.__wrapped__))
    monkeypatch.setitem(sys.modules, "visipam.models.mirror", None)
    del sys.modules["visipam.models.mirror"]  # and again when the test ends
    mirrored = predictions.predict_study(lab, "mirror").points
    assert np.allclose(mirrored["x"], lab.frame[0] - lab.markers["x"])
    assert (
        cli("evaluate", lab_folder, "--model", "mirror", "--share", 0.5, "--json").json["model"] == "mirror, Share 0.5"
    )
    assert "share" in cli("fit", lab_folder, "--model", "mirror", "--free", "share", "--json").json["parameters"]
