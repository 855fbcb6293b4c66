import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from visipam import Picture
from visipam.stimuli.mount import Photo

SCENE = np.random.default_rng(0).integers(150, size=(12, 16, 3), dtype=np.uint8).repeat(10, 0).repeat(10, 1)


def mounted(degrees):
    canvas = Image.new("RGB", (400, 300), (204,) * 3)
    canvas.paste(Image.fromarray(SCENE), (120, 90))
    return Picture(np.asarray(canvas.rotate(degrees, fillcolor=(204,) * 3)))


@pytest.mark.parametrize("picture", [Picture(SCENE), mounted(0)], ids=["bare", "mounted"])
def test_a_straight_photo_is_cut_out_exactly(picture):
    assert_array_equal(Photo.of(picture).pixels, SCENE)


@pytest.mark.parametrize("degrees", [-40, -7, 22, 44])
def test_a_slanting_photo_is_straightened_and_its_places_and_masks_lead_back(degrees):
    photo = Photo.of(picture := mounted(degrees))
    assert_allclose(photo.pixels.shape, SCENE.shape, atol=3)
    assert np.median(np.abs(photo.pixels[:118, :158].astype(int) - SCENE[:118, :158])) <= 2
    assert_allclose(photo.out_of(np.array([80, 60])), (200, 150), atol=2)
    own = (picture.pixels != 204).any(2)
    assert (photo.mounted(photo.cut(own)) ^ own).sum() < 0.03 * own.sum()
