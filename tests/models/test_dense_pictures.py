import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy import ndimage

from visipam import Camera, Picture, View, map_markers
from visipam.datasets.photos import read_instances
from visipam.evaluation.predictions import predict_study, without_shapes
from visipam.models import masks
from visipam.models.engine.crop import Cutout
from visipam.stimuli import styles
from visipam.stimuli.objects import built_in
from visipam.study import builder, spec

pytestmark = pytest.mark.usefixtures("dinov2")


def view(name):
    return View(built_in(name).shape, Camera(240, 20))


def mask(name):
    return np.isfinite(view(name).depth)


def somewhere_on(shown, count=60):
    return np.random.default_rng(0).choice(np.argwhere(shown)[:, ::-1], count) + 0.5


def keypoints(name, parts):
    return view(name).at_places(np.array([built_in(name).keypoints[part] for part in parts])).pixels


def test_pictures_alone_get_densities_and_refusals():
    nose = keypoints("Horse", ["nose"])
    kin, unlike = (map_markers(view("Horse").picture, view(name).picture, nose) for name in ("Cow", "Chair"))
    assert_allclose(kin.points, keypoints("Cow", ["nose"]), atol=25)
    assert kin.no_analogy[0] < 0.3 < unlike.no_analogy[0]
    assert (kin.fitted, kin.note) == (True, None)
    assert kin.confidence[0] > 0.6 > unlike.confidence[0]


@pytest.mark.parametrize("style", ["silhouette", "outline"])
def test_answers_stay_on_a_figure_and_on_its_contour_and_no_refusal_is_made_up(style):
    source, target = (styles.flat(mask(name), style) for name in ("Horse", "Dog"))
    edge = [shown & ~ndimage.binary_erosion(shown) for shown in (ndimage.binary_fill_holes(mask("Horse")), mask("Dog"))]
    result = map_markers(source, target, np.vstack([somewhere_on(mask("Horse")), somewhere_on(edge[0])]))
    columns, rows = result.points.astype(int).T
    assert (
        ndimage.distance_transform_edt(~mask("Dog"))[rows, columns] <= (0 if style == "silhouette" else 3)
    ).mean() > 0.99
    assert (ndimage.distance_transform_edt(~edge[1])[rows[60:], columns[60:]] <= 4).mean() >= 0.9
    assert (result.no_analogy, result.fitted) == (None, False)


def test_a_silhouette_that_faces_the_camera_is_less_sure_than_one_from_the_side():
    source, markers = styles.flat(mask("Horse"), "silhouette"), keypoints("Horse", ["nose", "spine", "tail"])
    dogs = (np.isfinite(View(built_in("Dog").shape, Camera(azimuth, 10)).depth) for azimuth in (240, 0))
    side, front = (map_markers(source, styles.flat(each, "silhouette"), markers).confidence.mean() for each in dogs)
    assert front < 0.5 < side


def test_the_model_with_nothing_fitted_takes_pictures_and_says_when_they_are_mirrored():
    names, cow = ["nose", "spine", "tail"], view("Cow").picture
    given = view("Horse").picture, Picture(cow.pixels[:, ::-1].copy()), keypoints("Horse", names)
    result = map_markers(*given, "visipam-surface")
    assert_allclose(result.points, keypoints("Cow", names) * (-1, 1) + (800, 0), atol=30)
    assert result.readings[0].mirrored and (result.fitted, result.no_analogy) == (False, None)


def turned(pixels, places, degrees):
    image = Image.fromarray(pixels).rotate(
        degrees, Image.Resampling.BICUBIC, True, fillcolor=tuple(pixels[0, 0].tolist())
    )
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array(image), (places - (400, 300)) @ [[cos, -sin], [sin, cos]] + np.divide(image.size, 2), 1


def small(pixels, places):
    frame = Image.new("RGB", (800, 600), tuple(pixels[0, 0].tolist()))
    frame.paste(Image.fromarray(pixels).reduce(4), (500, 40))
    return np.array(frame), places / 4 + (500, 40), 1 / 4


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels, places: (pixels[:, ::-1].copy(), places * (-1, 1) + (800, 0), 1),
        lambda *given: turned(*given, 180),
        lambda *given: turned(*given, 52),
        lambda *given: turned(*given, -14),
        small,
    ],
    ids=["mirrored", "inverted", "turned", "tilted", "small"],
)
def test_a_picture_maps_onto_itself(change):
    shown = mask("Horse")
    picture, places = (
        Picture(np.where(shown[..., None], view("Horse").picture.pixels, np.uint8(255))),
        somewhere_on(shown),
    )
    pixels, truth, scale = change(picture.pixels, places)
    errors = np.linalg.norm(map_markers(picture, Picture(pixels), places).points - truth, axis=1)
    assert errors.mean() < 0.02 * scale * np.ptp(np.argwhere(shown), axis=0).max()


def test_a_resaved_jpeg_moves_few_answers_far():
    source, target, file = view("Chair").picture, view("Horse").picture, io.BytesIO()
    Image.fromarray(target.pixels).save(file, "JPEG", quality=80)
    places = somewhere_on(mask("Chair"), 200)
    before, after = (map_markers(source, each, places).points for each in (target, Picture(np.array(Image.open(file)))))
    size = np.ptp(np.argwhere(mask("Horse")), axis=0).max()
    assert (np.linalg.norm(after - before, axis=1) > 0.1 * size).mean() <= 0.02


@pytest.mark.parametrize("seed", range(5))
def test_a_crops_pixels_lead_back_to_the_stimulus(seed):
    random, shown = np.random.default_rng(seed), np.zeros((300, 2000), bool)
    (x, y), (width, height) = random.integers(0, 150, 2), random.integers(9, (1800, 140))
    shown[y : y + height, x : x + width] = True
    crop = Cutout(styles.flat(shown, "silhouette"), shown, angle=random.uniform(0, 360)).crop(14)
    centre = np.argwhere(crop.mask)[:, ::-1].mean(0) + 0.5
    assert_allclose(crop.to_picture(centre), (x + width / 2, y + height / 2), atol=1.5)


@pytest.fixture(scope="module")
def cows(data):
    animals = read_instances(data / "photos" / "animal-pose")
    alone = [one for one in animals if sum(other.photo == one.photo for other in animals) == 1]
    return sorted(
        (one for one in alone if one.category == "cow" and len(one.names) > 13), key=lambda one: -one.size.min()
    )


def test_a_photo_maps_onto_itself_at_a_slant_on_a_canvas(cows):
    canvas = Image.new("RGB", (800, 600), (204,) * 3)
    canvas.paste(Image.fromarray(cows[0].picture().pixels), (150, 50))
    pixels, truth, _ = turned(np.array(canvas), cows[0].points + np.array([150, 50]), 40)
    errors = np.linalg.norm(map_markers(cows[0].picture(), Picture(pixels), cows[0].points).points - truth, axis=1)
    assert errors.mean() < 0.02 * cows[0].size.max()


def test_a_photo_maps_onto_its_mirror_image_though_their_masks_differ(cows):
    picture, points = cows[0].picture(), cows[0].points
    whole = masks.find_object(picture, points).mask
    legless = whole & (np.arange(len(whole)) < np.quantile(np.argwhere(whole)[:, 0], 0.93))[:, None]
    found = map_markers(Picture(picture.pixels, whole), Picture(picture.pixels[:, ::-1], legless[:, ::-1]), points)
    errors = np.linalg.norm(found.points - (points * (-1, 1) + (picture.size[0], 0)), axis=1)
    assert errors.mean() < 0.04 * cows[0].size.max()


def test_giving_two_photos_the_masks_that_were_found_changes_nothing(cows):
    source, target, markers = cows[0].picture(), cows[1].picture(), cows[0].points
    found = masks.find_pair(source, markers, target)
    plain = map_markers(source, target, markers)
    given = map_markers(Picture(source.pixels, found[0].mask), Picture(target.pixels, found[1].mask), markers)
    assert_allclose(given.points, plain.points, atol=0.01)
    assert_allclose(given.no_analogy, plain.no_analogy, atol=1e-4)
    assert not given.fitted


def test_photos_of_other_things_get_no_chance_of_no_analogy(data):
    first, second = read_instances(data / "photos" / "pf-willow")[:2]
    assert map_markers(first.picture(), second.picture(), first.points).no_analogy is None


def test_a_study_of_silhouettes_is_not_said_to_be_fitted():
    recipe = spec.Spec(objects=[spec.built_in("Dog", "source"), spec.built_in("Cow", "target")], views_per_pair=1)
    recipe.vary.style = ["silhouette"]
    study = without_shapes(builder.build(recipe).study)
    assert predict_study(study, "visipam-dense").label("visipam-dense") == "visipam-dense"


def test_a_dogs_parts_go_to_a_horses(animals):
    markers, truth = animals.points
    errors = np.linalg.norm(map_markers(*animals.pictures, markers).points - truth, axis=1)
    assert np.mean(errors < 0.1 * np.ptp(truth, axis=0).max()) >= 0.75


def test_another_encoder_maps_pictures_and_gives_no_refusal(spotted, tiny):
    (source, markers), (target, truth) = spotted(0), spotted(1)
    result = map_markers(source, target, markers, encoder=tiny)
    assert np.median(np.linalg.norm(result.points - truth, axis=1)) < 12
    assert result.no_analogy is None


def test_without_the_segmenter_photos_still_map_and_the_result_says_so(monkeypatch, caplog):
    monkeypatch.setattr("visipam.models.masks.photo_networks", lambda *_: None)
    photo = Picture(np.random.default_rng(0).integers(256, size=(9, 12, 3), dtype=np.uint8).repeat(20, 0).repeat(20, 1))
    result = map_markers(photo, photo, [(50, 70)])
    assert_allclose(result.points, [(50, 70)], atol=3)
    assert "segmenter could not be had" in result.note
    assert result.note in caplog.text
