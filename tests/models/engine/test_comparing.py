"""Items with several sources."""

from dataclasses import replace

import numpy as np
from comparison import problem, relational

from visipam.models import registry
from visipam.models.protocol import Problem
from visipam.stimuli.view import Markers, Source, View


def test_an_unlike_second_example_draws_the_answer_to_the_relation_and_a_like_one_does_not(dinov2):
    cast = np.array(["Pig", "Giraffe", "Cow", "Deer", "Cat"])
    asked = [problem("on top of", cast, second) for second in (None, (0, 1), (3, 4))]
    alone, alike, unlike = (relational(0.7, *each) for each in asked)
    assert abs(alike - alone) < 0.01 and unlike - alone > 0.1
    explained = registry.choose("visipam-dense", "pictures", alpha=0.7).model.explain(asked[2][0])
    assert np.isclose(explained.mapping, unlike).any()


def test_two_examples_outvote_a_first_whose_marker_is_elsewhere(animals, dinov2):
    dog, horse = (View.of(each) for each in animals.pictures)
    points, model = animals.points[0], registry.choose("visipam-dense", "pictures").model
    ends = [Markers(points[[index]]) for index in (points[:, 0].argmin(), points[:, 0].argmax())]
    problems = [Problem(dog, horse, each) for each in ends]
    problems += [replace(problems[0], more_sources=(Source(dog, each),) * 2) for each in ends]
    first, second, repeated, outvoted = (each.markers.pixels for each in model.predict(problems))
    assert np.linalg.norm(repeated - first) < 8
    assert np.linalg.norm(outvoted - second) < 8 < np.linalg.norm(first - second) / 10
