"""Renders made to look like poor photos, so that what is learnt from them doesn't lean on their cleanness."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image

from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import View
from visipam.training.body_map.animals import ramp

SIDE = 448
_COATS = ((25, 22, 22), (60, 40, 30), (130, 80, 45), (190, 140, 85), (225, 215, 195), (240, 238, 232), (120, 118, 118))
_GROUNDS = ((90, 125, 60), (150, 130, 100), (120, 120, 120), (190, 200, 215), (60, 60, 55))


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`picture` is the `view` with a coat and a ground, and has its mask."""

    view: View
    picture: Picture

    @classmethod
    def of(cls, shape: Shape, azimuth: float, random: Generator) -> "Snapshot":
        """From a little above, as people take photos."""
        distance, elevation = random.uniform(1.1, 2.6), float(np.clip(random.normal(14, 15), -10, 60))
        focal = SIDE * distance * random.uniform(1, 1.15)
        camera = Camera(azimuth % 360, elevation, distance, SIDE, SIDE, focal, focal, roll=random.normal(0, 6))
        view = View.of(Shape(shape.vertices, shape.faces, _coat(shape, random)), camera)
        mask, shaggy = np.isfinite(view.depth), random.random()
        fur = mottle(random, (6, 0.5), (30, 0.35 * shaggy), (90, 0.3 * shaggy), (220, 0.4 * shaggy))[..., None]
        own = 255 * (view.picture.pixels / 255) ** random.uniform(0.8, 1.5) * random.uniform(0.8, 1.35)
        below = np.arange(SIDE)[:, None] + mottle(random, (8, 60)) > random.uniform(0, SIDE)
        ground = np.where(below[..., None], _ground(random), _ground(random))
        pixels = np.where(mask[..., None], own * (1 + fur) + 12 * fur, ground).clip(0, 255).astype(np.uint8)
        ragged = np.indices(mask.shape) + [mottle(random, (25, 5 * shaggy), (140, 6 * shaggy)) for _ in range(2)]
        at, small = tuple(ragged.round().clip(0, SIDE - 1).astype(int)), int(SIDE * random.uniform(0.25, 1))
        blurred = Image.fromarray(pixels[at]).resize((small, small), Image.Resampling.LANCZOS).resize(view.size)
        return cls(view, Picture(np.asarray(blurred), mask[at]))


def mottle(random: Generator, *layers: tuple[int, float], side: int = SIDE) -> np.ndarray:
    """(side, side) smooth noise about 0. A layer is so many blotches across, and their depth."""
    grids = [(random.uniform(-0.5, 0.5, (cells, cells)) * depth).astype(np.float32) for cells, depth in layers]
    return np.asarray(np.sum([np.asarray(Image.fromarray(grid).resize((side, side))) for grid in grids], 0))


def _ground(random: Generator) -> np.ndarray:
    tint = np.dstack([mottle(random, (4, 50)) for _ in range(3)]) + random.normal(random.choice(_GROUNDS), 15)
    return np.asarray(tint + mottle(random, (20, random.uniform(0, 90)), (150, random.uniform(0, 90)))[..., None])


def _coat(shape: Shape, random: Generator) -> np.ndarray | None:
    """Plain or pied. Eyes, and often hooves and other markings, keep their own colours."""
    if shape.colors is None or random.random() < 0.15:
        return shape.colors
    own = shape.colors.astype(float)
    main = np.abs(own - np.median(own, 0)).max(1) < 25
    painted = main | ((random.random() < 0.4) & (own.max(1) > 30))
    first, second = random.normal(random.choice(_COATS, 2) * random.uniform(0.8, 1.15, (2, 1)), 6)
    waves = shape.canonical_vertices @ random.normal(0, random.choice([4, 10, 20]), (3, 10)) + random.uniform(0, 7, 10)
    edge = random.choice([0.05, 0.8])
    pied = ramp(np.sin(waves).sum(1) / 2.2 + random.choice([-9, 0, -0.5]), -edge, edge)[:, None]
    return np.where(painted[:, None], first + (second - first) * pied, own).clip(0, 255).astype(np.uint8)
