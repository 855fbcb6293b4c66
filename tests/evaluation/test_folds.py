"""A model with `fit` answers each item from responses about other objects alone."""

from dataclasses import replace

import numpy as np
import pytest

from visipam import Picture, UserError, View
from visipam.evaluation import folds
from visipam.evaluation.predictions import run_model
from visipam.models.protocol import Prediction
from visipam.stimuli.view import Markers


def shaded(study, offset=0):
    """The study with a grey picture for each object, in a shade of its own."""
    names = study.items[["source_object", "target_object"]]
    size = study.views(study.items.index[0])[0].size
    views = {
        name: View.of(Picture(np.full((size[1], size[0], 3), offset + number, np.uint8)))
        for number, name in enumerate(np.unique(names))
    }
    return replace(study, digest=f"shaded {offset}", views=lambda item: tuple(views[name] for name in names.loc[item]))


def shades(problem):
    return {int(view.picture.pixels[0, 0, 0]) for view in (problem.source, problem.target)}


class Remembers:
    """Fits in place, and answers with how many of the problem's objects it has seen, and how many others."""

    def __init__(self):
        self.shown = set()

    def fit(self, examples):
        self.shown.update(*(shades(example.problem) for example in examples))
        return self

    def predict(self, problems, progress=None):
        counts = [(len(self.shown & shades(each)), len(self.shown - shades(each))) for each in problems]
        return [
            Prediction(Markers(np.tile(count, (len(each.markers.pixels), 1))))
            for each, count in zip(problems, counts, strict=True)
        ]


def test_a_fit_sees_every_object_but_the_items_own(lab):
    answers = run_model(shaded(lab), Remembers())
    assert answers.fitted and (answers.points["x"] == 0).all() and (answers.points["y"] > 0).all()


def test_objects_with_two_names_and_one_picture_are_held_out_together(lab):
    answers = run_model(lab, Remembers())
    assert not answers.fitted and len(np.unique(folds.groups(lab))) == 1


def test_a_study_is_known_after_its_pictures_are_saved_again_or_its_objects_renamed(lab):
    study = shaded(lab)
    seen = folds.seen(study, groups := folds.groups(study))
    renamed = replace(study, items=study.items.assign(source_object=study.items["source_object"] + "!"))
    for other, known in ((shaded(lab, 100), True), (renamed, True), (shaded(renamed, 100), False)):
        for item, pair in zip(study.items.index, groups, strict=True):
            found = {seen[key] for keys in folds.identities(other, item) for key in keys if key in seen}
            assert found == (set(pair) if known else set())


def test_a_fit_that_returns_nothing_is_named(lab):
    class Forgets(Remembers):
        def fit(self, examples):
            pass

    with pytest.raises(UserError, match="fit must return"):
        run_model(shaded(lab), Forgets())
