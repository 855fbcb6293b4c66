"""Exclusions, filters, exports and saved analyses, on a study unlike the published one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from visipam import UserError, open_study
from visipam.analysis import exclusions, exports, notes, saved
from visipam.analysis.exclusions import Exclusions
from visipam.analysis.results import Analysis
from visipam.analysis.sections.exclusions import by_exclusions
from visipam.analysis.settings import Settings
from visipam.evaluation.predictions import StudyPredictions
from visipam.io import tables
from visipam.plots import statistics as plots
from visipam.report import captions, document
from visipam.report.downloads import Downloads
from visipam.study import format
from visipam.study.format import tidy_responses

TESTS = Path(__file__).parents[1]


def refusing(study, query):
    rows = exclusions.with_design(study, study.responses).eval(query)
    return replace(study, responses=study.responses.assign(no_analogy=study.responses["no_analogy"] | rows))


def test_each_rule_drops_its_participant_and_says_why(lab):
    study = refusing(
        lab, "(participant == 'p1' and trial > 12) or (participant == 'p2' and angle == 'top' and size == 'large')"
    )
    serious = pd.Series({"p3": False, "p4": True}, dtype="boolean")
    study = replace(study, participants=study.participants.assign(serious=serious))
    assert exclusions.apply(study).dropped.set_index("participant")["reason"].to_dict() == {
        "p1": "moved under 30% of the markers",
        "p2": "moved no marker in a condition (top, large)",
        "p3": "said they were not serious",
    }
    own = exclusions.apply(study, Exclusions("rules", minimum=0.1, drop=("p5",), keep=("p3",)))
    assert own.dropped["participant"].tolist() == ["p2", "p5"]
    assert set(own.responses["participant"]) == set(study.participants.index) - {"p2", "p5"}


def test_whoever_stopped_half_way_is_left_out_by_default_and_that_is_said(lab):
    finished = pd.Series({"p1": False, "p2": True}, dtype="boolean")
    analysis = Analysis(replace(lab, participants=lab.participants.assign(finished=finished)))
    assert analysis.kept.dropped[["participant", "reason"]].to_numpy().tolist() == [["p1", "did not finish"]]
    assert any("did not finish" in note for note in notes.of(analysis))
    for choice in (Exclusions("none"), Exclusions(keep=("p1",))):
        assert analysis.under(exclusions=choice).kept.dropped.empty


def test_a_missing_cell_is_named(lab):
    study = refusing(lab, "participant == 'p2' and angle == 'top' and size == 'large'")
    analysis = Analysis(study, Settings(Exclusions("none")))
    assert (analysis.plain_anova.participants, analysis.anova.participants) == (10, 11)
    assert any("p2 (top, large)" in note for note in notes.of(analysis))
    assert exports.wide(analysis).set_index("participant").loc["p2"].isna().to_dict()["top_large"]


def test_the_means_are_those_of_a_plain_loop(lab):
    placed, gaps = lab.responses[~lab.responses["no_analogy"]], {}
    for (item, *_), rows in placed.groupby(["item", "marker", placed["participant"].map(lab.participants["group"])]):
        for person, x, y in rows[["participant", "x", "y"]].to_numpy():
            if lab.items.at[item, "angle"] == "top":
                gap = np.hypot(x - rows["x"].mean(), y - rows["y"].mean())
                gaps.setdefault((person, lab.items.at[item, "size"]), []).append(gap)
    assert Analysis(lab).mean_distance["top"] == approx(np.mean([np.mean(cell) for cell in gaps.values()]))


@pytest.mark.parametrize("measure", ["mean", "clusters", "held-out"])
def test_the_order_of_the_rows_does_not_matter(lab, measure):
    shuffled = replace(lab, responses=lab.responses.sample(frac=1, random_state=0))
    first, second = (Analysis(study, Settings(measure=measure)).anova.table["F"] for study in (lab, shuffled))
    assert first.tolist() == approx(second.tolist())
    assert saved.fingerprint(shuffled) == saved.fingerprint(lab)


def test_stats_takes_any_design_and_its_exports_give_its_numbers(cli, lab_folder, tmp_path):
    files = [word for kind in ("long", "wide") for word in (f"--{kind}", tmp_path / kind)]
    result = cli("stats", lab_folder, "--objects", "--model", "same-pixel", *files, "--json").json
    assert len(result["anova"]) == 7
    assert result["anova"]["angle"]["p"] < 1e-6 < 0.05 < result["anova"]["size"]["p"]
    assert result["simulated"]
    long, wide = pd.read_csv(tmp_path / "long"), pd.read_csv(tmp_path / "wide")
    assert {*long["data"], *wide["data"]} == {"simulated"}
    assert wide["participant"][0] == long["participant"][0] == "'=1+1"
    assert wide[["side_small", "side_large"]].to_numpy().mean() == approx(result["mean_distance"]["side"])
    assert long["distance"].count() == result["placements"] == (~long["no_analogy"]).sum()
    again = cli("stats", lab_folder, "--responses", tmp_path / "long", "--json").json
    assert again["anova"]["angle × group"] == approx(result["anova"]["angle × group"])


def test_a_filter_to_one_level_takes_its_factor_out(cli, lab_folder):
    result = cli("stats", lab_folder, "--only", "angle=top", "--only", "part=rim,foot", "--json").json
    assert list(result["anova"]) == ["size", "group", "interaction"]
    assert sum(row["responses"] for row in result["conditions"]) == 11 * 18 * 2
    assert result["mean_distance"]["side"] is None


@pytest.mark.parametrize("query", ["participant == 'p0'", "item == 'i0'", "item == 'i0' and participant == 'p0'"])
def test_a_study_that_has_just_begun_still_reports(cli, lab, lab_folder, tmp_path, query):
    (tmp_path / "few.csv").write_text(tables.to_csv(tidy_responses(lab).query(query)))
    options = ["--clustered", "--model", "same-pixel", "--report", tmp_path / "r.html", "--wide", tmp_path / "w.csv"]
    result = cli("stats", lab_folder, "--responses", tmp_path / "few.csv", *options)
    assert result.status == 0
    assert ("There is no " in result.out) == ("p0" in query)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--only", "colour=red"], "no 'colour' to filter by"),
        (["--only", "part=handle"], "no part 'handle'"),
        (["--only", "item=i0", "--only", "angle=top"], "No marker passes"),
        (["--drop", "p99"], "no participant 'p99'"),
        (["--exclusions", "published"], "no 'published' exclusions"),
        (["--reopen", "nothing"], "no saved analysis"),
        (["--save", "../up"], "Name the analysis"),
        (["--long", "FOLDER/responses.csv"], "being analysed"),
    ],
)
def test_a_mistake_gets_one_line(cli, lab_folder, options, words):
    result = cli("stats", lab_folder, *(option.replace("FOLDER", str(lab_folder)) for option in options))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_a_saved_analysis_reopens_and_knows_when_the_responses_have_changed(
    cli, lab, lab_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("VISIPAM_HOME", str(tmp_path))
    options = ["--drop", "p1", "--only", "part=rim", "--clustered", "--notes", "Rims only", "--save", "rims"]
    first = cli("stats", lab_folder, *options, "--json").json
    assert cli("stats", lab_folder, "--reopen", "rims", "--json").json == first
    assert first != cli("stats", lab_folder, "--json").json
    assert "saved already" in cli("stats", lab_folder, "--save", "rims").err
    assert saved.load("rims").notes == "Rims only"
    assert "not those" in saved.load("rims").warning(refusing(lab, "trial == 1"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (Settings(Exclusions(drop=("p99",))), "participant 'p99'"),
        (Settings(Exclusions(keep=("p99",))), "participant 'p99'"),
        (Settings(Exclusions("published")), "'published' exclusions"),
        (Settings(filters={"part": ("rim", "handle")}), "part 'handle'"),
        (Settings(filters={"colour": ("red",)}), "'colour'"),
    ],
)
def test_a_saved_analysis_that_names_what_the_study_lacks_is_refused(lab, settings, words):
    record = saved.Saved(name="old", study="lab", responses="", settings=settings, models=[])
    with pytest.raises(UserError, match=f"'old' can't be reopened.*{words}"):
        saved.check(record, lab)


def test_a_version_1_analysis_opens_and_a_later_one_says_so():
    file = TESTS / "analysis/fixtures/version-1.json"
    record = saved.load(str(file))
    assert record.settings == Settings(Exclusions("rules", 0.5, ("7",)), "clusters", {"item": ("1", "3")})
    assert record.warning(open_study(TESTS / "study/fixtures/version-1")) == ""
    with pytest.raises(UserError, match="Upgrade"):
        saved.parse(file.read_bytes().replace(b'"version": 1', b'"version": 4'), "later.json")


def test_a_version_2_analysis_opens():
    record = saved.load(str(TESTS / "analysis/fixtures/version-2.json"))
    assert (record.settings, record.notes) == (Settings(Exclusions("published"), "part", part="head"), "A note")


def test_an_added_models_answers_are_saved_with_the_analysis(cli, lab, lab_folder, tmp_path):
    models = {"same-pixel": lab.markers, "mine.csv (uploaded)": lab.markers.assign(x=111.0)}
    analysis = Analysis(lab, Settings(measure="model", model="mine.csv (uploaded)"), models["mine.csv (uploaded)"])
    downloads = Downloads(analysis, {name: StudyPredictions(points) for name, points in models.items()})
    record = downloads.record("mine", str(lab_folder), list(models))
    assert list(record.predictions) == ["mine.csv (uploaded)"]
    (tmp_path / "mine.json").write_text(record.text())
    result = cli("stats", lab_folder, "--reopen", tmp_path / "mine.json", "--json").json
    assert result["means"] == approx(analysis.means)
    assert {row["model"] for row in result["correlations"]} == set(models)


def test_an_erased_participant_leaves_this_studys_saved_analyses_and_no_others(cli, lab, own_home):
    for name in ("mine", "other"):
        format.write(replace(lab, simulated=False), own_home / "studies" / name)
        record = saved.of(
            Analysis(lab, Settings(Exclusions(drop=("p1", "p2")))),
            f"{name} less p1",
            name,
            [],
            "P1 slept, p10 did not",
        )
        saved.save(record)
    assert "mine less (erased)" in cli("study", "delete-participant", "mine", "p1", "--yes").out
    assert saved.names() == ["mine less (erased)", "other less p1"]
    mine, other = map(saved.load, saved.names())
    assert (mine.settings.exclusions.drop, mine.notes) == (("p2",), "[erased] slept, p10 did not")
    assert other.settings.exclusions.drop == ("p1", "p2")


def test_the_methods_are_those_of_the_study(cli, lab_folder):
    options = ["--drop", "p1", "--contrast", "angle: linear", "--only", "part=rim", "--methods", "--json"]
    methods = cli("stats", lab_folder, *options).json["methods"]
    assert "We excluded 1 who we chose by hand, which left 10 (4 <b>expert</b> and 6 novice)" in methods["participants"]
    assert "54 items, each a source with 3 markers" in methods["stimuli"]
    assert "angle (front, side, top; within participants)" in methods["design"]
    assert all(words in methods["analysis"] for words in ("restricted to part rim", "“angle: linear”", np.__version__))
    assert [entry.split(",")[0] for entry in methods["references"]] == ["Brunner", "Clark", "Efron", "Székely", "Webb"]


def test_a_violin_leaves_out_what_its_dots_keep(lab):
    rows = lab.responses
    analysis = Analysis(
        replace(lab, factors=lab.factors[1:2], responses=rows.assign(x=rows["x"] + 150 * (rows["participant"] == "p0")))
    )
    figure = plots.conditions_figure(analysis, {})
    violin, dots = figure.data[1:3]
    assert (len(violin.y), len(dots.y)) == (10, 11)
    assert figure.layout.annotations[0].text == "Simulated participants"


def test_the_report_draws_offline_and_runs_nobodys_text(lab, page, tmp_path):
    analysis = Analysis(lab, Settings(Exclusions(drop=("<img src=x onerror=alert(1)>",))))
    html = document.html(analysis, {"<i>mine</i>": lab.markers}, "<script>alert(2)</script>")
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    events = []
    page.on("dialog", lambda dialog: events.append(dialog.message))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: events.append(request.url) if request.url.startswith("http") else None)
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_function("() => document.querySelectorAll('.plotly-graph-div .xtick').length > 30")
    text = page.inner_text("body")
    assert events == []
    assert page.title() == lab.title
    assert page.locator(".legendtext", has_text="<i>mine</i>").count() == 1
    for words in (
        "<script>alert(2)</script>",
        "onerror=alert(1)>\tyour choice",
        "mixed design (N = 10)",
        np.__version__,
    ):
        assert words in text


def test_a_comparison_of_seven_effects_is_laid_on_its_side(lab):
    table = by_exclusions(Analysis(lab))
    shown = captions.laid_out(table).set_index("exclusions")
    assert list(shown.columns) == list(table["exclusions"])
    assert shown.loc["F angle"].tolist() == [f"{value:.2f}" for value in table["F angle"]]


def test_a_models_settings_reach_the_analysis_and_are_saved_with_it(cli):
    asked = "stats", "demo", "--measure", "model", "--model", "visipam-2023", "--json"
    usual, other = cli(*asked).json, cli(*asked, "--set", "parts=2", "--save", "two parts").json
    assert other["anova"] != usual["anova"]
    assert cli("stats", "demo", "--reopen", "two parts", "--json").json["anova"] == other["anova"]
