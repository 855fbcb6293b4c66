"""The architecture page's new measure and new section, each dropped in as one file."""

import re
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from visipam.analysis import measures, sections

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")


@pytest.fixture
def added(tmp_path, monkeypatch):
    modules = []
    for package, folder in ((measures, "measures"), (sections, "sections")):
        name, code = re.search(rf"# visipam/analysis/{folder}/(\w+)\.py\n(.*?)```", PAGE, re.DOTALL).groups()
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{name}.py").write_text(code)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / folder)])
        monkeypatch.setattr(package, "available", package.available.__wrapped__)
        modules.append(f"{package.__name__}.{name}")
    yield
    for name in modules:
        sys.modules.pop(name, None)


def test_one_file_each_reaches_the_command_the_report_and_the_archive(added, cli, lab, lab_folder, tmp_path):
    options = ["--measure", "height", "--parts", "--only", "item=i0,i2,i4", "--archive", tmp_path / "a.zip"]
    result = cli("stats", lab_folder, *options, "--json").json
    assert result["means"]["all"] == pytest.approx(300, abs=10)
    assert "height in the picture" in result["apa"]
    assert [row["part"] for row in result["parts"]] == ["foot", "rim", "top"]
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert all(result["parts_apa"] in archive.read(name).decode() for name in ("README.md", "report.html"))
        assert "bottom of the frame" in pd.read_csv(archive.open("codebook.csv"), index_col=0).at["height", "meaning"]
