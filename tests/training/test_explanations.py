"""On a few of the demo's items, whose participants are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from visipam import UserError, cache, map_markers
from visipam.evaluation import predictions
from visipam.models import registry
from visipam.models.dense import person
from visipam.plots import explanations as plots
from visipam.training.dense import explanations


@pytest.fixture(scope="module")
def study(demo):
    items = demo.items.query("source_object in ['Horse', 'Chair'] and target_object in ['Cow', 'Armchair']")
    markers = demo.markers[demo.markers["item"].isin(items.index)]
    return replace(demo, digest=cache.digest(demo.digest, "four"), items=items, markers=markers)


def drawn(study, leanings):
    """A participant for each leaning, who answers every marker with a draw from the model."""
    random, rows = np.random.default_rng(0), []
    for leaning in set(leanings):
        densities = predictions.predict_study(study, "visipam-dense-zero", leaning=leaning).densities
        for number in np.flatnonzero(np.equal(leanings, leaning)):
            rows += [(str(number), *key, *each.sample(1, random)[0], False) for key, each in densities.items()]
    return pd.DataFrame(rows, columns=["participant", "item", "marker", "x", "y", "no_analogy"])


def test_a_leaning_is_recovered_from_a_persons_answers(study):
    model, random = registry.choose("visipam-dense-zero", "shapes").model, np.random.default_rng(0)
    unlike = [
        each
        for each, kind in zip(predictions.problems(study), study.items["consistency"], strict=True)
        if kind != "same"
    ]
    found = []
    for leaning in (-5, 5):
        trials = []
        for problem in unlike * 6:
            places = problem.source.places(problem.markers)
            result = map_markers(problem.source, problem.target, places, "visipam-dense-zero", leaning=leaning)
            trials.append((problem, np.concatenate([each.sample(1, random) for each in result.densities])))
        found.append(person.leaning_after(model, trials))
    assert found[0] < -0.5 < 0.5 < found[1]
    assert person.leaning_after(model, [(unlike[0], np.full((2, 2), np.nan))]) == 0


def test_knowing_the_person_helps_where_people_differ(study):
    gains = explanations.of_people(study, drawn(study, [-6, 6] * 20))["gains"].set_index("trials")
    assert gains.loc["the group's model", "bits_gain"] == 0
    assert gains.loc["all", "bits_gain"] > 0
    assert list(plots.gains(gains.reset_index(), simulated=True).data[0].y) == list(gains["distance_gain"])


def test_each_family_is_dropped_and_paired_with_the_full_model(study):
    tables = explanations.of_terms(study, drawn(study, [0] * 20))
    losses = tables["losses"].query("condition == 'all' and score == 'energy_distance'").set_index("dropped")
    assert list(losses.index) == ["all terms", "appearance", "relations", "habits"]
    assert np.allclose(losses["estimate"] - losses.loc["all terms", "estimate"], losses["change"])
    assert (losses["change"].iloc[1:] != 0).all()
    assert list(plots.losses(losses.reset_index(), "px", simulated=True).data[0].x) == list(losses["change"])
    assert (tables["weights"]["low"] <= tables["weights"]["weight"]).all()


def test_too_few_objects_are_refused(study):
    items = study.items.query("source_object == 'Horse'")
    few = replace(study, digest="two", items=items, markers=study.markers[study.markers["item"].isin(items.index)])
    with pytest.raises(UserError, match="too few objects"):
        explanations.of_terms(few, drawn(few, [0, 0]))
