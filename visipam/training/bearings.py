"""Fitting the part matcher's bearings on renders of procedural animals. It sees no photo and no pair of objects."""

from collections.abc import Iterator

import numpy as np

from visipam.models.photos.bearings import Bearings
from visipam.models.photos.description import Scene
from visipam.progress import Progress, silent
from visipam.stimuli import objects
from visipam.stimuli.camera import Camera
from visipam.stimuli.part_lists import visible_keypoints
from visipam.stimuli.view import View
from visipam.training.body_map.snapshots import mottle
from visipam.vision.encoder import Encoder
from visipam.vision.grid import Window, read_grid
from visipam.vision.picture_weights import EncoderWeights
from visipam.vision.pictures import load_encoder

KINDS = tuple(kind for kind in objects.ANIMALS if kind not in ("cat", "horse"))
"""The benchmark's held-out animals are left out even as renders."""
ANIMALS, _VIEWS, _FIRST_SEED = 40, 4, 2000
_SIDE, _FOCAL, _MARGIN, _PATCHES, _PLACES = 400, 480, 0.08, 700, 150
_RIDGE, _TWIN_RIDGE = 3e-4, 3e-3
_TWIN_SHARE = 1.1
"""`near` is a fit to all of the surface, plus this much of one to the differences between left and right keypoints."""


def fit_bearings(weights: EncoderWeights, animals: int = ANIMALS, progress: Progress = silent) -> Bearings:
    encoder, random = load_encoder(weights.given, progress), np.random.default_rng(0)
    kinds, sides, truths, twins = [], [], [], []
    for done, (view, keypoints) in enumerate(_views(animals, random)):
        progress(done / animals / _VIEWS, "Looking at rendered animals")
        shown = np.argwhere(np.isfinite(view.depth))[:, ::-1] + 0.5
        scene, names = _scene(view, shown, encoder, random), list(keypoints)
        pixels = np.vstack([*keypoints.values(), random.choice(shown, _PLACES)])
        kind, side = (
            read_grid(grid, scene.window.locate(pixels)).double().numpy() for grid in (scene.kind, scene.side)
        )
        (left, up, front), (right, _, back) = np.asarray(view.at_pixels(pixels).points).T, view.geometry[1].axes
        kinds.append(kind)
        sides.append(side)
        truths.append(np.column_stack(np.broadcast_arrays(left * back[0], front, up, right[2], back[2])))
        twins += [
            np.append(kind[index] - kind[names.index(twin)], back[0])
            for index, name in enumerate(names)
            if "left" in name and (twin := name.replace("left", "right")) in names
        ]
    centred, truth, pairs = np.vstack([each - each.mean(0) for each in kinds]), np.vstack(truths), np.array(twins)
    place = _ridge(centred, truth[:, :3], _RIDGE)
    near, front, high = (place / (centred @ place).std(0)).T
    near = near + _TWIN_SHARE * _ridge(pairs[:, :-1], pairs[:, -1], _TWIN_RIDGE)
    mean = np.vstack(kinds).mean(0)
    rightward, toward = (
        _ridge(np.vstack(sides), truth[:, 3], _RIDGE),
        _ridge(np.vstack(kinds) - mean, truth[:, 4], _RIDGE),
    )
    rows = np.column_stack([[near, front, high, rightward, toward], [0, 0, 0, 0, -mean @ toward]])
    return Bearings(encoder=weights.name, digest=weights.digest, weights=rows.round(3).tolist())


def _views(animals: int, random: np.random.Generator) -> Iterator[tuple[View, dict[str, np.ndarray]]]:
    """From all round and a little above, as people take photos, each with its visible keypoints."""
    for number in range(animals):
        made = objects.generate(KINDS[number % len(KINDS)], _FIRST_SEED + number)
        for _ in range(_VIEWS):
            azimuth, elevation, roll = random.uniform(0, 360), random.uniform(0, 30), random.normal(0, 5)
            camera = Camera(azimuth, elevation, width=_SIDE, height=_SIDE, fx=_FOCAL, fy=_FOCAL, roll=roll)
            view = View.of(made.shape, camera)
            yield view, visible_keypoints(view, made.keypoints)


def _scene(view: View, shown: np.ndarray, encoder: Encoder, random: np.random.Generator) -> Scene:
    """The render with a mottled coat on a mottled ground, so that the fit does not lean on their smoothness."""

    def blotches(*layers: tuple[int, float]) -> np.ndarray:
        return mottle(random, *layers, side=_SIDE)[..., None]

    coat = view.picture.pixels * (1 + blotches((8, 0.5), (130, 0.3))) * random.uniform(0.6, 1.2)
    tint = np.dstack([blotches((4, 60)) for _ in range(3)]) + random.normal(random.uniform(50, 200), 20, 3)
    pixels = np.where(np.isfinite(view.depth)[..., None], coat, tint + blotches((20, 70), (120, 50)))
    window = Window.around(shown, view.size, _MARGIN, _PATCHES)
    return Scene.of(window.crop(pixels.clip(0, 255).astype(np.uint8), encoder.patch), window, encoder)


def _ridge(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    return np.linalg.solve(
        features.T @ features + penalty * len(features) * np.eye(features.shape[1]), features.T @ targets
    )
