"""Snapshots to tokens with their places on the body, and those to a network."""

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional as F

from visipam import cache
from visipam.device import device, fastest_dtype, on_device
from visipam.models.engine.crop import Cutout
from visipam.progress import Progress, silent
from visipam.stimuli import objects
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.training.body_map.animals import Body, made_up
from visipam.training.body_map.snapshots import SIDE, Snapshot
from visipam.vision import body_map, pictures
from visipam.vision.body_map import CONTEXT, LANDMARKS, BodyMap
from visipam.vision.picture_weights import EncoderWeights

SNAPSHOTS, PASSES = 2400, 25
_OTHER_KINDS = [kind for kind in objects.KINDS if kind not in objects.ANIMALS]
_OTHERS, _CLOSE_UPS, _STRAYS = 0.12, 0.3, 0.1
"""The shares of other objects, of animals that are partly out of the frame, and of places just off the object."""
_FIRST_SEED, _BATCH, _TOKENS = 5000, 16, 128
_NOISE, _DROPPED = 0.2, 0.1


def example(seed: int, encoder: str) -> cache.Arrays:
    """`features`, `places` and `truth` of some of one snapshot's pixels. Off the object, the truth is all 0."""
    random = np.random.default_rng(seed)
    other = objects.generate(random.choice(_OTHER_KINDS), _FIRST_SEED + seed) if random.random() < _OTHERS else None
    made = other or made_up(random)
    body = None if other else Body(made)
    shape = Shape(body.posed(random), made.shape.faces, made.shape.colors) if body else made.shape
    shot = Snapshot.of(shape, random.uniform(0, 360) if random.random() < 0.45 else random.normal(0, 65), random)
    mask, frame = np.asarray(shot.picture.mask), np.s_[0:SIDE, 0:SIDE]
    if body and random.random() < _CLOSE_UPS:
        x, y = shot.view.at_places(shape.vertices[body.parts == "head"]).pixels.mean(0).clip(0, SIDE).astype(int)
        across, down = random.integers(int(0.3 * SIDE), int(0.8 * SIDE), 2)
        close = np.s_[0 : y + down, max(x - across, 0) : x + across]
        frame = close if mask[close].sum() > mask.sum() / 4 else frame
    network = pictures.load_encoder(encoder)
    crop = Cutout(Picture(shot.picture.pixels[frame]), mask[frame]).crop(
        network.patch, int(random.choice([600, 800, 1000]))
    )

    coarse = crop.mask[::4, ::4]
    near, thin = ndimage.binary_dilation(coarse, iterations=5), 1 / (ndimage.uniform_filter(coarse * 1.0, 15) + 0.05)
    odds = np.where(coarse, thin / thin[coarse].sum(), random.uniform(0, 2 * _STRAYS) / (near & ~coarse).sum())[near]
    cells = random.choice(np.argwhere(near), CONTEXT, p=odds / odds.sum())
    pixels = 4 * cells[:, ::-1] + 0.5
    truth = np.tile(np.eye(len(LANDMARKS) + 2)[-2], (CONTEXT, 1))
    if body:
        seen = shot.view.at_pixels(shot.view.nearest_surface(crop.to_picture(pixels) + np.array([frame[1].start, 0])))
        truth = body.truth(KDTree(shape.canonical_vertices).query(seen.points)[1])
    return {
        "features": crop.features(network, pixels).half().numpy(),
        "places": ((2 * pixels - pixels.min(0) - pixels.max(0)) / np.ptp(pixels, axis=0).max()).astype(np.float32),
        "truth": (truth * coarse[tuple(cells.T)][:, None]).astype(np.float32),
    }


def train(weights: EncoderWeights, snapshots: int = SNAPSHOTS, progress: Progress = silent) -> BodyMap:
    examples = []
    for seed in range(snapshots):
        progress(0.8 * seed / snapshots, "Looking at rendered animals")
        examples.append(example(seed, weights.given))
    return fitted(examples, PASSES * snapshots // _BATCH, lambda done, step: progress(0.8 + done / 5, step))


def fitted(examples: list[cache.Arrays], steps: int, progress: Progress = silent) -> BodyMap:
    random, dtype = np.random.default_rng(0), fastest_dtype(device())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = BodyMap(examples[0]["features"].shape[1]).to(device())
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
    noise = on_device(random.normal(0, _NOISE, (32 * _TOKENS, examples[0]["features"].shape[1])))
    for step in range(steps):
        progress(step / steps, "Learning where each place lies")
        tokens, places, truth = _batch(examples, random)
        kept = on_device(random.random((_BATCH, 1, tokens.shape[2])) > _DROPPED) / (1 - _DROPPED)
        with torch.autocast(device().type, dtype, enabled=dtype != torch.float32):
            logits = network((tokens + noise[random.integers(len(noise), size=_TOKENS)]) * kept, places, _TOKENS)
        sides = F.binary_cross_entropy_with_logits(2 * logits[..., -1], truth[..., -1], truth[..., :-2].sum(2))
        optimiser.zero_grad()
        (sides - (truth[..., :-1] * logits[..., :-1].log_softmax(2)).sum(2).mean()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    return network.eval()


def _batch(examples: list[cache.Arrays], random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Half of it is mirrored."""
    chosen = [(examples[n], random.permutation(CONTEXT)[:_TOKENS]) for n in random.integers(len(examples), size=_BATCH)]
    features, places, truth = (on_device(np.stack([each[name][rows] for each, rows in chosen])) for name in examples[0])
    tokens, half = body_map.standardised(features, _TOKENS), slice(_BATCH // 2)
    tokens[half], places[half] = body_map.mirrored(tokens[half], places[half])
    truth[half] = torch.cat([body_map.swapped(truth[half, :, :-1]), 1 - truth[half, :, -1:]], 2)
    stretch, shift = on_device(random.normal(0, 0.09, (2, _BATCH, 1, 2)))
    return tokens, places * stretch.exp() + shift, truth
