"""Figures on plain grounds, and the insides of line drawings."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from visipam.stimuli import ground, styles
from visipam.stimuli.picture import Picture


def animal(scale=1.0, corner=(0, 0)):
    """A body with a hole in it, a head, and four thin legs."""
    image = Image.new("1", (400, 300))
    draw = ImageDraw.Draw(image)

    def placed(box):
        return list(np.array(box) * scale + np.tile(corner, 2))

    for box in ((70, 90, 300, 190), (260, 40, 350, 125)):
        draw.ellipse(placed(box), fill=1)
    for x in (95, 125, 230, 258):
        draw.rectangle(placed((x, 150, x + 14, 270)), fill=1)
    draw.ellipse(placed((160, 120, 200, 160)), fill=0)
    return np.array(image)


def painted(mask, ink=0, paper=255):
    return np.broadcast_to(np.where(mask, ink, paper)[..., None], (*mask.shape, 3)).astype(np.uint8)


def as_jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("ink, paper", [(0, 255), (255, 0), (190, 204)])
@pytest.mark.parametrize("scale, corner", [(1, (0, 0)), (0.28, (280, 10)), (1, (-110, 45))])
def test_a_silhouette_keeps_its_hole_and_legs_through_jpeg(ink, paper, scale, corner):
    true = animal(scale, corner)
    assert overlap(ground.figures(Picture(painted(true, ink, paper))).main, true) > 0.97
    found = ground.figures(Picture(as_jpeg(painted(true, ink, paper), 40 if abs(ink - paper) > 100 else 90)))
    assert found.origin == "plain ground" and overlap(found.main, true) > 0.9


@given(st.integers(0, 10_000), st.integers(0, 6))
def test_an_outline_with_small_gaps_is_filled_but_not_between_the_legs(seed, gaps):
    true = ndimage.binary_fill_holes(animal())
    pixels = styles.flat(true, "outline").pixels.copy()
    line = np.argwhere(pixels[..., 0] < 60)
    for row, column in np.random.default_rng(seed).choice(line, gaps):
        pixels[row - 4 : row + 4, column - 4 : column + 4] = styles.GROUND
    found = ground.figures(Picture(as_jpeg(pixels, 75)))
    assert found.origin == "outline" and overlap(found.main, ndimage.binary_dilation(true, iterations=2)) > 0.95


def test_a_stick_figure_is_its_strokes():
    image = Image.new("1", (300, 300))
    for line in ((150, 40, 150, 180), (80, 90, 220, 90), (150, 180, 100, 270), (150, 180, 200, 270)):
        ImageDraw.Draw(image).line(line, fill=1, width=4)
    assert overlap(ground.figures(Picture(painted(np.array(image)))).main, np.array(image)) > 0.95


def test_uneven_light_a_frame_and_a_caption_are_not_the_figure():
    true, (rows, columns) = animal(0.8), np.mgrid[:300, :400]
    pixels = painted(true, 90, 230 - rows / 12 - (columns / 100 - 2) ** 2 * 4)
    pixels[275:283, 300:380] = pixels[[0, -1]] = pixels[:, [0, -1]] = 0
    assert overlap(ground.figures(Picture(pixels)).main, true) > 0.98


def test_a_large_picture_gets_a_mask_of_its_own_size():
    true = np.kron(animal(), np.ones((5, 5), bool))
    assert overlap(ground.figures(Picture(painted(true))).main, true) > 0.97


def test_a_blank_a_scene_and_a_mounted_photo_have_no_figure():
    grain = np.random.default_rng(0).integers(0, 200, (120, 160, 3), np.uint8)
    mounted = Picture(np.pad(grain, ((30, 150), (200, 40), (0, 0)), constant_values=255))
    turned = np.array(Image.fromarray(mounted.pixels).rotate(20, expand=True, fillcolor="white"))
    for pixels in (np.full((50, 50, 3), 7, np.uint8), np.zeros((1, 1, 3), np.uint8), grain, mounted.pixels, turned):
        assert ground.figures(Picture(pixels)) is None


def test_the_published_pictures_agree_with_their_shapes(published):
    """The shapes are rebuilt from point clouds, and are a little fatter than the pictures show."""
    views = [view for item in list(published.items.index)[::16] for view in published.views(item)]
    overlaps = [overlap(ground.figures(view.picture).main, np.isfinite(view.depth)) for view in views]
    assert min(overlaps) > 0.65 and np.mean(overlaps) > 0.84
