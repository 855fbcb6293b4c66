"""Fair comparisons: blurred point models, half of the people, and no row twice."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support.simulated import analysed, designed, trials

from visipam.analysis import blur, exclusions, exports
from visipam.analysis.blur import BLURRED
from visipam.analysis.heatmaps import Kernel
from visipam.analysis.results import Analysis
from visipam.analysis.sections.models import by_model
from visipam.analysis.settings import Settings
from visipam.evaluation import given as given_file
from visipam.evaluation.comparison import CEILING, CONDITION, HALVES, SCORES, Comparison
from visipam.evaluation.predictions import StudyPredictions
from visipam.plots import models as plots
from visipam.plots.items import item_sheet
from visipam.plots.print_figure import print_figure
from visipam.study.study import Factor
from visipam.study.tasks.choice import Choice

STUDY = designed([Factor("cue", ("easy", "hard"))], 4, 4)


def at(x):
    return StudyPredictions(STUDY.markers[["item", "marker", "x", "y"]].assign(x=x))


def compared(models, seed=0):
    """Forty people scatter about (100, 150), by 5 px where it is easy and 20 where it is hard."""
    rows = trials(STUDY, 40)
    places = np.random.default_rng(seed).normal(
        (100, 150), np.where(rows["cue"] == "easy", 5, 20)[:, None], (len(rows), 2)
    )
    analysis = analysed(STUDY, rows, places)
    return Comparison(analysis.study, analysis.responses, models)


@pytest.fixture(scope="module")
def comparison():
    return compared({"right": at(100.0), "off": at(112.0), "again": at(100.0), "lost": at(390.0)})


def test_the_right_point_with_its_best_blur_is_the_peoples_own_density(comparison):
    assert comparison.blurs()["right" + BLURRED] == approx({"all": 12.5, "easy": 5, "hard": 20}, rel=0.12)
    energy = comparison.summary("energy_distance").set_index("model")["all"]
    assert energy["right" + BLURRED] == approx(0, abs=0.15)
    assert energy["right"] == approx(12.5 * (np.sqrt(2 * np.pi) - np.sqrt(np.pi)), rel=0.05)
    bits = comparison.summary("log_likelihood").set_index("model")["easy"]
    assert bits["right" + BLURRED] == approx(np.log2(400 * 300 / (2 * np.pi * np.e * 25)), abs=0.15)


def test_a_blurs_energy_is_that_of_draws_from_it(comparison):
    sds = comparison.blurs()["off" + BLURRED]
    draws = at(112.0).points.loc[STUDY.markers.index.repeat(400)].reset_index(drop=True)
    sd = draws["item"].map(STUDY.items["cue"]).map(sds).to_numpy()[:, None]
    draws[["x", "y"]] += np.random.default_rng(0).normal(0, sd, (len(draws), 2))
    drawn = compared({"drawn": StudyPredictions(at(112.0).points, given_draws=draws)})
    assert drawn.listed("energy_distance") == ["drawn"]
    assert drawn.per_marker("drawn", "energy_distance").mean() == approx(
        comparison.per_marker("off" + BLURRED, "energy_distance").mean(), rel=0.05
    )


def test_no_marker_chooses_its_own_blur_nor_does_one_of_its_objects():
    sources, targets, conditions = np.indices((3, 3, 2)).reshape(3, -1)
    chosen = blur.training_markers(sources, targets, np.arange(18), conditions)
    marker, other = np.nonzero(chosen)
    assert set(chosen.sum(1)) == {4}
    assert not ((sources[marker] == sources[other]) | (targets[marker] == targets[other])).any()
    one_pair = blur.training_markers(np.zeros(4), np.zeros(4), np.array([0, 0, 1, 1]), np.zeros(4))
    assert one_pair[0].tolist() == [False, False, True, True]


def test_half_of_the_people_score_what_sampling_alone_costs(comparison):
    energy, apart = (
        comparison.summary(each).set_index("model").loc[HALVES] for each in ("energy_distance", "mean_distance")
    )
    assert energy["hard"] == approx(20 * np.sqrt(np.pi) / 20, rel=0.4)
    assert apart["hard"] == approx(20 * np.sqrt(2 / 20) * np.sqrt(np.pi / 2), rel=0.1)


def test_the_papers_r_comes_with_its_ceiling_and_what_the_condition_alone_gets(comparison):
    table = comparison.correlations().set_index(["model", "condition"])["distance_r"]
    assert min(table[CEILING, "all"], table[CONDITION, "all"]) > 0.97
    assert not table[CEILING, "easy"] > 0.8


def test_a_twin_has_no_row_and_a_distance_no_interval_below_zero(comparison):
    assert comparison.twins == {"again": "right"}
    assert comparison.summary("mean_distance")["model"].tolist() == ["right", "off", "lost", CEILING, HALVES]
    means = exclusions.apply(comparison.study).placements.groupby(["item", "marker"], as_index=False)[["x", "y"]].mean()
    assert compared({"oracle": StudyPredictions(means)}).table("mean_distance")["low"].min() == 0


def test_one_outlier_stands_at_the_edge_and_flattens_no_interval(comparison):
    table = comparison.table("energy_distance")
    chart = plots.scores(table, "Energy", comparison.references, simulated=True)
    assert max(np.nanmax(trace.x) for trace in chart.data) < 0.2 * table["estimate"].max()
    assert {name for trace in chart.data if "text" in trace.mode for name in trace.y} == {"lost", "lost" + BLURRED}
    assert f"{table['estimate'].max():.1f}".encode() in print_figure(chart, "svg")


def test_the_authors_model_blurred_is_the_figure_to_beat(cli, published):
    models = cli("evaluate", published.folder, "--model", "authors", "--json").json["models"]
    assert models["authors" + BLURRED]["energy_distance"]["all"] == approx(18.9, abs=0.1)
    correlations = pd.Series({name: models[name]["distance_r"]["all"] for name in ("authors", CONDITION)})
    assert correlations.tolist() == approx([0.70, 0.86], abs=0.01)


def test_forced_choices_are_scored_and_exported_as_choices():
    offers = pd.DataFrame({"name": ["A", "B"], "x": [100.0, 200.0], "y": 150.0, "origin": ""})
    study = replace(STUDY, response_types=dict.fromkeys(STUDY.items.index, Choice(options=offers.to_dict("records"))))
    rows = trials(study, 8)
    analysis = analysed(study, rows, offers[["x", "y"]].to_numpy()[(rows["number"] < 2).astype(int)])
    scores = Comparison(analysis.study, analysis.responses, {"left": at(90.0), "right": at(160.0)}).choices()
    assert scores["likeliest"].tolist() == [0.75, 0.25]
    assert exports.long(analysis)["choice"].value_counts(normalize=True).to_dict() == {"A": 0.75, "B": 0.25}


def merits(comparison):
    """Every score of the model "mine", in every condition, signed so that more is better."""
    found = {}
    for score in SCORES:
        for name in comparison.listed(score):
            values = comparison.per_marker(name, score) * (1 if score == "log_likelihood" else -1)
            found |= {(name, score, level): values[mask].mean() for level, mask in comparison.conditions.items()}
    for table in (comparison.correlations().set_index(["model", "condition"]), comparison.choices().set_index("model")):
        found |= table.loc[["mine"]].stack().dropna().to_dict()
    return found


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 6]), st.booleans())
def test_no_omission_raises_any_score(seed, draws, the_worst):
    """The model's answers range from right to far outside the frame. Rows are left out, or left blank."""
    random = np.random.default_rng(seed)
    offers = [{"name": "A", "x": 100.0, "y": 150.0}, {"name": "B", "x": 200.0, "y": 150.0}]
    study = designed([Factor("cue", ("easy", "hard"))])
    study = replace(study, response_types=dict.fromkeys(study.items.index[::2], Choice(options=offers)))
    rows = trials(study, 6)
    analysis = analysed(study, rows, random.normal((100, 150), 30, (len(rows), 2)), random.random(len(rows)) < 0.1)
    errors = random.choice([3, 60, 600], len(study.markers))
    table = study.markers[["item", "marker", "x", "y"]].loc[study.markers.index.repeat(draws)].reset_index(drop=True)
    table[["x", "y"]] += random.normal(0, errors.repeat(draws)[:, None], (len(table), 2))
    if draws > 1:
        table[["x", "y"]] = table[["x", "y"]].to_numpy().clip(0, study.frame)
    table["no_analogy"] = random.random(len(table))
    order = np.hypot(table["x"] - 100, table["y"] - 150).argsort() if the_worst else random.permutation(len(table))
    omitted = table.index.isin(order[random.integers(1, len(table)) :])
    if draws == 1 and seed % 2:
        partial = table[~omitted]
    else:
        partial = table.assign(x=table["x"].mask(omitted), y=table["y"].mask(omitted))

    def scored(rows):
        with mock.patch("visipam.study.responses.frames.check"):
            answers = given_file.read_models(study, rows.to_csv(index=False).encode(), "mine.csv")[""]
        return merits(Comparison(analysis.study, analysis.responses, {"mine": answers}))

    whole, partial = scored(table), scored(partial)
    assert len(partial) >= 14 and all(merit <= whole[key] + 1e-9 for key, merit in partial.items())


def test_only_the_authors_own_answers_are_excused_their_six_markers(published):
    responses, own = exclusions.apply(published).responses, published.recorded["authors"]()
    assert len(Comparison(published, responses, {"saved": StudyPredictions(own.round(3))}).people.keys) == 378
    other = Comparison(published, responses, {"other": StudyPredictions(own.assign(x=own["x"] + 1))})
    assert (len(other.people.keys), other.blank("other").sum()) == (384, 6)


def test_predictions_that_have_seen_the_answers_get_a_warning_and_the_true_model_gets_none(comparison):
    placed = comparison.responses[["item", "marker", "x", "y"]]
    means = placed.groupby(["item", "marker"], as_index=False).mean()
    others = compared({"right": at(100.0)}, seed=1).responses[["item", "marker", "x", "y"]]
    models = {
        "means": StudyPredictions(means),
        "placements": StudyPredictions(at(100.0).points, given_draws=placed),
        "new people": StudyPredictions(at(100.0).points, given_draws=others),
        "right": at(100.0),
    }
    assert [name for name, words in compared(models).warnings() if "noise ceiling" in words] == ["means", "placements"]


def test_given_draws_get_a_heatmap_on_their_item(comparison):
    draws = at(300.0).points.loc[[0, 0]].assign(y=[60.0, 61.0])
    models = {"draws": StudyPredictions(at(300.0).points, given_draws=draws), "point": at(100.0)}
    ((_, _, panel),) = item_sheet(comparison.study, "i0", models).rows
    heat = models["draws"].heatmap(("i0", "red"), Kernel.default(STUDY.frame))
    assert panel.title == "draws" and panel.shades
    assert np.multiply(np.unravel_index(heat.argmax(), heat.shape), 2.5) == approx((60, 300), abs=3)


def test_a_blank_costs_the_worst_guess_in_the_statistics_too(comparison):
    analysis, points = Analysis(comparison.study, Settings(exclusions.Exclusions("none"))), at(112.0).points
    whole, partial = (by_model(analysis, {"mine": each}).iloc[0] for each in (points, points[1:]))
    assert partial["model distance"] - whole["model distance"] == approx((np.hypot(300, 150) - 12) / 32, abs=0.3)
    assert np.isnan(partial["r"]) and np.isfinite(whole["r"])
