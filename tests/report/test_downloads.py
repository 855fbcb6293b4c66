"""The public archive, pseudonyms, and figures for a journal."""

import io
import re
import runpy
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from visipam.analysis import pseudonyms
from visipam.analysis.exclusions import Exclusions
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.evaluation.predictions import StudyPredictions
from visipam.io import documents
from visipam.plots import statistics as plots
from visipam.plots.print_figure import print_figure
from visipam.report.downloads import Downloads
from visipam.study import task

IDS = [f"5f3a{number:020x}" for number in range(0xABC, 0xABC + 11)]


@pytest.fixture(scope="module")
def recruited(lab):
    """Under Prolific's ids, which are also in a link's parameter, the list of exclusions and a warning."""
    names = dict(zip(lab.participants.index, IDS, strict=True))
    responses = lab.responses[lab.responses["item"].map(lab.items["size"]) == "small"]
    return replace(
        lab,
        factors=(lab.factors[0], lab.factors[2]),
        items=lab.items.query("size == 'small'").drop(columns="size"),
        markers=lab.markers[lab.markers["item"].isin(responses["item"])],
        responses=responses.assign(participant=responses["participant"].map(names), pointer_type="pen"),
        participants=lab.participants.rename(index=names).assign(**{"link.SESSION_ID": "private-session"}),
        excluded_participants=(IDS[0],),
        warnings=(f"{IDS[1]} began twice.",),
    )


def test_the_archive_holds_no_id_and_its_script_gives_the_same_results(recruited, tmp_path, monkeypatch, capsys):
    settings = Settings(Exclusions("published", drop=(IDS[2],)), "model", contrasts=("angle: linear",), model="mine")
    analysis = Analysis(recruited, settings, recruited.markers)
    packed = Downloads(
        analysis, {"mine": StudyPredictions(recruited.markers)}, f"{IDS[2].upper()} fell asleep"
    ).archive()
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        everything = b"".join(archive.read(name) for name in archive.namelist()).lower()
        archive.extractall(tmp_path)
    assert not [secret for secret in (*IDS, "private-session", "pointer_type") if secret.encode() in everything]
    assert f"{pseudonyms.key(recruited)[IDS[2]]} fell asleep" in (tmp_path / "README.md").read_text(encoding="utf-8")
    long = pd.read_csv(tmp_path / "long.csv")
    assert pd.read_csv(tmp_path / "codebook.csv")["column"].tolist() == list(long)
    assert long["participant"].is_monotonic_increasing
    assert long["mine_distance"].tolist() == approx(np.hypot(long["x"] - 250, long["y"] - 300).tolist(), nan_ok=True)
    monkeypatch.chdir(tmp_path)
    runpy.run_path("redo.py")
    assert capsys.readouterr().out.splitlines()[:3] == [
        analysis.sentence,
        *(each.sentence for each in analysis.location.values()),
    ]


def test_short_ids_sheet_names_codes_and_the_withdrawn_stay_out_and_users_text_stays_text(recruited, tmp_path):
    short = dict(zip(IDS, ("s12", "417", *map(str, range(1, 10))), strict=True))
    people = recruited.participants.rename(index=short)
    study = replace(
        recruited,
        responses=recruited.responses.assign(participant=recruited.responses["participant"].map(short)),
        participants=people.assign(finished=people.index != "9"),
        excluded_participants=(),
        warnings=("data.xlsx: Read the sheets 'Jane Doe', 'John Roe'.",),
        folder=tmp_path,
    )
    own = task.Task(instructions="Find the *same* place.", completion_code="SECRET-CODE", seed=90210)
    documents.write(own, tmp_path / task.FILE)
    notes = "s12 and 417 slept, as did participants 3 and 4. Experiment 2 gave 0.417. [a](http://a.example)"
    packed = Downloads(Analysis(study, Settings(measure="time", filters={"part": ("rim",)})), {}, notes).archive()
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        texts = {name: archive.read(name).decode("utf-8", "replace") for name in archive.namelist()}
    names, readme = pseudonyms.key(study), texts["README.md"]
    assert not [secret for secret in ("Jane Doe", "SECRET-CODE") if secret in "".join(texts.values())]
    assert "90210" not in texts["study/task.json"]
    published = set(pd.read_csv(io.StringIO(texts["study/responses.csv"]))["participant"])
    assert published == {names[name] for name in people.index if name != "9"}
    assert not published & set(people.index)
    slept = f"{names['s12']} and {names['417']} slept, as did participants {names['3']} and {names['4']}."
    assert f"{slept} Experiment 2 gave 0.417. \\[a\\](http" in readme
    assert "> Find the \\*same\\* place." in readme
    assert not re.search(r"(?<!\\)<", readme)


def test_pseudonyms_change_no_number_and_follow_no_order_of_the_ids(recruited, tmp_path, monkeypatch):
    analysis = Analysis(recruited, Settings(measure="held-out"))
    public, _ = pseudonyms.applied(analysis)
    assert public.anova.table["F"].tolist() == approx(analysis.anova.table["F"].tolist())
    mine = pseudonyms.key(recruited)
    assert pseudonyms.key(recruited) == mine
    monkeypatch.setenv("VISIPAM_HOME", str(tmp_path))
    assert pseudonyms.key(recruited) != mine


def test_a_report_shows_real_ids_only_when_asked(cli, lab_folder, tmp_path):
    options = ["stats", lab_folder, "--only", "item=i0,i1,i2", "--drop", "=1+1", "--key", tmp_path / "key.csv"]
    cli(*options, "--report", tmp_path / "public.html")
    cli(*options, "--report", tmp_path / "own.html", "--real-ids")
    pseudonym = pd.read_csv(tmp_path / "key.csv").set_index("participant").at["'=1+1", "pseudonym"]
    public, own = ((tmp_path / f"{name}.html").read_text(encoding="utf-8") for name in ("public", "own"))
    assert ("dropping =1+1" in own, "=1+1<" in public, f"dropping {pseudonym}" in public) == (True, False, True)


def words_in(svg):
    return {text.strip() for text in ElementTree.fromstring(svg).itertext()}


def test_every_figure_is_written_at_a_journals_width_with_its_text(cli, lab_folder, tmp_path):
    options = ["--only", "item=i0,i1", "--model", "same-pixel", "--figures", tmp_path, "--format", "svg"]
    assert cli("stats", lab_folder, *options).status == 0
    files = {file.stem: file.read_bytes() for file in tmp_path.glob("*.svg")}
    assert {"conditions", "location-size", "location-size-item-i0", "model-same-pixel", "item-i0", "item-i1"} <= set(
        files
    )
    assert {ElementTree.fromstring(svg).get("width") for svg in files.values()} == {"518.4pt"}
    assert all("Simulated participants" in words_in(svg) for svg in files.values())
    assert {"<b>expert</b>", "Spread, as distance to the mean placement (px)", "same-pixel"} <= words_in(
        files["conditions"]
    )


def test_a_printed_chart_keeps_any_script_and_embeds_its_fonts(lab):
    name = "$μοντέλο$ Модель"
    chart = plots.conditions_figure(Analysis(lab), {name: lab.markers})
    assert name in words_in(print_figure(chart, "svg"))
    assert b"/FontFile2" in print_figure(chart, "pdf")


def test_the_pages_zip_has_the_charts_and_only_the_first_items(lab, monkeypatch):
    monkeypatch.setattr("visipam.report.downloads.ITEMS_IN_A_ZIP", 1)
    study = replace(lab, factors=())
    names = zipfile.ZipFile(io.BytesIO(Downloads(Analysis(study), {}).figures("pdf"))).namelist()
    assert [name for name in names if name != "people.pdf"] == ["conditions.pdf", "item-i0.pdf"]
