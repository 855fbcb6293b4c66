"""The body map: the bundled one on real photos, its symmetry, and training one for another encoder."""

import numpy as np
import pytest
import torch

from visipam import UserError
from visipam.datasets.photos import read_instances
from visipam.models.engine.pictures import animal_chance
from visipam.models.photos.description import CloseUp
from visipam.stimuli.camera import Camera
from visipam.stimuli.objects import built_in
from visipam.stimuli.part_lists import visible_keypoints
from visipam.stimuli.view import View
from visipam.training.body_map.animals import Body, made_up
from visipam.vision import body_map, picture_weights
from visipam.vision.body_map import LANDMARKS
from visipam.vision.pictures import load_encoder


def test_what_renders_taught_finds_the_limbs_and_sides_of_real_cows(data, dinov2):
    animals, left, fore = read_instances(data / "photos" / "animal-pose"), [], []
    front, rear = ([number for number, name in enumerate(LANDMARKS) if f"_{end}_" in name] for end in ("front", "rear"))
    for animal in [one for one in animals if one.category == "cow" and one.large and len(one.names) > 15][:8]:
        read = CloseUp.describe(animal.picture(), animal.points, load_encoder()).body
        assert animal_chance(read.numpy()) > 0.5
        for name, place in zip(animal.names, read, strict=True):
            left += [bool(place[-1] > 0) == ("left" in name)] * ("left" in name or "right" in name)
            fore += [bool(place[front].norm() > place[rear].norm()) == ("front" in name)] * name.endswith(
                ("knee", "paw")
            )
    assert len(fore) > 40 and np.mean(fore) > 0.9 and np.mean(left) > 0.85


@pytest.mark.parametrize("name", ["Chair", "Car", "Goose", "Person"])
def test_other_things_are_not_taken_for_four_legged_animals(name, dinov2):
    view = View.of(built_in(name).shape, Camera(240, 20))
    parts = np.array(list(visible_keypoints(view, built_in(name).keypoints).values()))
    assert animal_chance(CloseUp.describe(view.picture, parts, load_encoder()).body.numpy()) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_a_mirror_image_swaps_left_and_right_and_nothing_else(seed):
    torch.manual_seed(seed)
    network, features, pixels = body_map.BodyMap(24), torch.randn(30, 24), 100 * torch.rand(30, 2)
    plain, mirrored = network.read(features, pixels, 20), network.read(*body_map.mirrored(features, pixels), 20)
    torch.testing.assert_close(body_map.swapped(mirrored[:, :-1]), plain[:, :-1])
    torch.testing.assert_close(-mirrored[:, -1], plain[:, -1])
    torch.testing.assert_close(plain[:, :-1].norm(dim=1), torch.ones(30))
    torch.testing.assert_close(
        network.read(features[:21], pixels[:21], 20), plain[:21]
    )  # others asked about don't count


@pytest.mark.parametrize("seed", range(4))
def test_a_made_up_animals_keypoints_are_nearest_to_their_own_landmarks(seed):
    random = np.random.default_rng(seed)
    body = Body(made := made_up(random))
    names = [name for name in made.keypoints if name.endswith(("knee", "foot", "nose"))]
    vertices = [np.linalg.norm(body.rest - made.keypoints[name], axis=1).argmin() for name in names]
    truth = body.truth(np.array(vertices))
    assert [LANDMARKS[number] for number in truth[:, :-2].argmax(1)] == names
    assert all(
        (share > 0.5) == ("left" in name) for name, share in zip(names, truth[:, -1], strict=True) if name != "nose"
    )
    assert 0.01 < np.linalg.norm(body.posed(random) - body.rest, axis=1).mean() < 1


def test_another_encoder_has_none_until_one_is_trained_and_earlier_results_are_then_stale(
    cli, tiny, spotted, empty_home
):
    weights = picture_weights.fetch(tiny)
    before = weights.with_training
    assert CloseUp.describe(*spotted(0), load_encoder(tiny)).body.shape == (8, 0)
    file = body_map.path(weights.digest)
    assert cli("train", "body-map", "--encoder", tiny, "--snapshots", 2, "--json").json["file"] == str(file)
    assert CloseUp.describe(*spotted(0), load_encoder(tiny)).body.shape == (8, len(LANDMARKS) + 2)
    assert weights.with_training != before

    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(UserError, match="is damaged"):
        CloseUp.describe(*spotted(0), load_encoder(tiny))
