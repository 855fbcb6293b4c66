"""A cow behind a pig behind a goose, against a giraffe behind a cow behind a pig."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from visipam import Camera, Picture, UserError, View, map_markers
from visipam.models.masks.clicks import Click, corrected
from visipam.stimuli.objects import built_in

pytestmark = pytest.mark.usefixtures("dinov2")
WIDTH = 300
ON_THE_COW = (150, 105)


def row(*names, mirrored=False):
    canvas = Image.new("RGB", (WIDTH * len(names), 225), "white")
    for place, name in enumerate(names):
        view = View(built_in(name).shape, Camera(270, 10))
        pixels = np.where(np.isfinite(view.depth)[..., None], view.picture.pixels, np.uint8(255))
        canvas.paste(Image.fromarray(pixels).resize((WIDTH, 225)), (WIDTH * place, 0))
    return Picture(np.array(canvas)[:, :: -1 if mirrored else 1].copy())


@pytest.fixture(scope="module")
def source():
    return row("Cow", "Pig", "Goose")


def shares(density):
    corners = np.array([(WIDTH * place, 0) for place in range(3)])
    return density.within(corners, np.add(corners, (WIDTH, 225)))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("model", ["visipam-dense", "visipam-surface"])
def test_alpha_takes_a_marker_from_the_same_role_to_the_same_animal(source, model, mirrored):
    target, order = row("Giraffe", "Cow", "Pig", mirrored=mirrored), slice(None, None, -1 if mirrored else 1)
    results = [map_markers(source, target, [ON_THE_COW], model, alpha=alpha) for alpha in (0, 0.5, 1)]
    giraffe, cow, _ = np.transpose([shares(each.densities[0])[order] for each in results])
    assert giraffe[0] > 0.8 and cow[2] > 0.8 and min(giraffe[1], cow[1]) > 0.05
    assert [range(3)[order][int(each.points[0, 0] // WIDTH)] for each in results[::2]] == [0, 1]


def test_an_answer_does_not_depend_on_the_other_markers_and_the_explanation_names_the_relations(source):
    target = row("Giraffe", "Cow", "Pig")
    alone, together = (
        map_markers(source, target, each, alpha=0.2) for each in ([ON_THE_COW], [(450, 110), ON_THE_COW])
    )
    assert_allclose(together.points[1], alone.points[0], atol=1e-3)
    terms = together.explain().terms.query("marker == 2").set_index("term")["contribution"]
    assert terms["figure_relations"] > 0 > terms["figure_look"] and "neighbours" in terms
    assert alone.explain().mapping.shape == (3, 3)


def test_clicks_choose_a_scenes_figures(source):
    two = corrected(source, [Click(*ON_THE_COW, "pick"), Click(450, 110, "figure")])
    assert map_markers(two, row("Giraffe", "Cow", "Pig"), [ON_THE_COW]).explain().mapping.shape == (2, 3)


def test_too_many_figures_are_refused(source):
    dots = np.full((600, 600, 3), 255, np.uint8)
    dots[np.ix_(*[np.arange(600) % 100 // 20 == 2] * 2)] = 0
    with pytest.raises(UserError, match="36 separate figures"):
        map_markers(source, Picture(dots), [ON_THE_COW])
