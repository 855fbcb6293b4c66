"""Telling a figure from a plain ground: a silhouette, a render, a product shot, or the inside of a line drawing."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from visipam.stimuli import mount, strokes
from visipam.stimuli.picture import Picture

_LONGEST_SIDE = 1024
"""A larger picture is reduced to this first."""
_SAMPLES_A_SIDE, _RIM = 96, 3
"""The ground is fitted on a grid of samples, starting from its outermost rings."""
_FITS = ((0, 24), (1, 24), (2, 12), (4, 8), (6, 6))
"""Each round's polynomial degree, and how many grey levels from the last fit a sample of the ground may be."""
_PLAIN_SHARE, _MOST_NOISE = 0.6, 5
"""The ground is plain if this much of the rim lies on the fit, and its median error is at most so many levels."""
_LEAST_CONTRAST, _NOISES = 3, 4
"""Ink differs from the ground by so many levels, and by so many times the median error."""
_RINGING, _BLOCK = 0.3, 9
"""JPEG leaves ripples of up to this share of an edge's contrast, within a block of so many pixels."""
_CRISP_SHARE, _CLEAR_RIM = 0.8, 0.93
"""A shaded figure is a scene unless this much of its edge is crisp, and it leaves this much of the border clear."""
_RECTANGULAR, _GRAIN = 0.97, 2
"""A photo on a mount: its hull fills this much of a rectangle, and its neighbouring pixels differ by so many levels."""
_EVEN_SHARE = 0.6
"""This much of a true hole has the very colour of the ground."""
_SPECK, _NEAR, _COMPARABLE = 2e-4, 0.04, 0.25
"""As shares of the largest piece: the area of a speck, the gap within one object, and the area of a second object."""


@dataclass(frozen=True, eq=False)
class Figures:
    """`objects` is (height, width): 0 on the ground, and 1, 2… on each object, from the largest down."""

    objects: np.ndarray
    origin: Literal["plain ground", "outline"]

    @property
    def main(self) -> np.ndarray:
        """(height, width) bool: the largest object with any that rival it, and so not a caption or a logo."""
        areas = np.bincount(self.objects.ravel())[1:]
        return (self.objects > 0) & (self.objects <= (areas >= _COMPARABLE * areas[0]).sum())


def figures(picture: Picture) -> Figures | None:
    """What stands out from a plain or smoothly lit ground. None for a scene or a blank."""
    image = Image.fromarray(picture.pixels)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.BOX)
    if (fitted := _contrast(np.asarray(image, np.float32))) is None or not (ink := _ink(*fitted)).any():
        return None
    if _is_scene(grouped(ink) == 1, *fitted):
        return None
    inside = strokes.enclosed(ink)
    objects = grouped(_mended(ink, *fitted) if inside is None else inside)
    objects = np.asarray(Image.fromarray(objects).resize(picture.size, Image.Resampling.NEAREST))
    return Figures(objects, "plain ground" if inside is None else "outline")


def _contrast(pixels: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Each pixel's difference from the ground behind it, and the least difference that counts."""
    from numpy.polynomial.legendre import legvander

    down, across = (legvander(np.linspace(-1, 1, side), _FITS[-1][0]).astype(np.float32) for side in pixels.shape[:2])
    rows, columns = (np.linspace(0, side - 1, _SAMPLES_A_SIDE).round().astype(int) for side in pixels.shape[:2])
    samples, terms = pixels[rows][:, columns], np.einsum("yi,xj->yxij", down[rows], across[columns])
    degrees = np.add.outer(*[np.arange(terms.shape[-1])] * 2)
    rim = np.pad(np.zeros((_SAMPLES_A_SIDE - 2 * _RIM,) * 2, bool), _RIM, constant_values=True)
    error = np.abs(samples - np.median(samples[rim], axis=0)).max(-1)
    for degree, reach in _FITS:
        used = (error <= min(reach, _LEAST_CONTRAST / 2 + 2 * _NOISES * np.median(error[rim]))) & (rim | (degree > 1))
        known = terms[used][:, degrees <= degree]
        stiffness = np.diag(1e-3 + degrees[degrees <= degree] ** 2 / 20)  # or the fit would swing behind the figure
        weights = np.zeros((*degrees.shape, 3), np.float32)
        weights[degrees <= degree] = np.linalg.solve(known.T @ known + stiffness, known.T @ samples[used])
        error = np.abs(samples - np.tensordot(terms, weights)).max(-1)
    noise = float(np.median(error[rim]))
    least = max(_LEAST_CONTRAST, _NOISES * noise)
    if noise > _MOST_NOISE or (error[rim] <= 2 * least).mean() < _PLAIN_SHARE:
        return None
    channels = [np.abs(pixels[..., index] - down @ weights[..., index] @ across.T) for index in range(3)]
    return np.maximum.reduce(channels), least


def _ink(contrast: np.ndarray, least: float) -> np.ndarray:
    """What differs from the ground, less JPEG's ripples, the outer half of a soft edge, specks and a frame."""
    from scipy import ndimage

    nearby = _RINGING * ndimage.maximum_filter(contrast, _BLOCK)
    differs = contrast > np.maximum(least, nearby / 8)
    broad = ndimage.maximum_filter(ndimage.minimum_filter(differs, 5), 5)
    ink = broad | (differs & (contrast > nearby))
    faint = contrast < ndimage.maximum_filter(contrast, 5) / 2
    for _ in range(2):
        ink &= ndimage.minimum_filter(ink, 3) | ~faint
    pieces, count = ndimage.label(ink, np.ones((3, 3)))
    areas = np.bincount(pieces.ravel())
    edge = _border(pieces)
    wanted = np.bincount(pieces[contrast > 3 * least], minlength=count + 1) > 0
    wanted &= np.bincount(edge, minlength=count + 1) < _PLAIN_SHARE * len(edge)
    wanted[0] = False
    return (wanted & (areas > _SPECK * (areas * wanted).max()))[pieces]


def _is_scene(ink: np.ndarray, contrast: np.ndarray, least: float) -> bool:
    """Whether this is a photo after all: of a dark room or a calm sea, or on a mount."""
    from scipy import ndimage

    low, high = np.quantile(contrast[ink], [0.25, 0.75])
    if low > 0.9 * high:  # of one flat colour
        return False
    inner = ndimage.minimum_filter(ink, 3)
    edge = ink & ~inner
    crisp = (ndimage.maximum_filter(contrast, 5)[edge] > 2 * least).sum()
    if crisp < _CRISP_SHARE * edge.sum() or 1 - _border(ink).mean() < _CLEAR_RIM:
        return True
    if least > 2 * _LEAST_CONTRAST and (ink[[0, -1]].any(1).all() or ink[:, [0, -1]].any(0).all()):
        return True  # a band across a rough ground
    if not inner.any():
        return False
    _, rectangle, hull = mount.rectangle(np.argwhere(edge))
    grain = np.median((ndimage.maximum_filter(contrast, 3) - ndimage.minimum_filter(contrast, 3))[inner])
    return bool(hull > _RECTANGULAR * rectangle and inner.sum() > hull / 2 and grain > _GRAIN)


def _border(grid: np.ndarray) -> np.ndarray:
    return np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]])


def _mended(ink: np.ndarray, contrast: np.ndarray, least: float) -> np.ndarray:
    """With the places where the figure happens to pass through the ground's colour. A true hole is evenly of it."""
    from scipy import ndimage

    def closed(width: int) -> np.ndarray:
        return np.asarray(ink | ndimage.minimum_filter(ndimage.maximum_filter(ink, width), width))

    ripple = np.maximum(least / 3, _RINGING / 8 * ndimage.maximum_filter(contrast, _BLOCK))
    mended = closed(3)
    for walls in (mended, closed(_BLOCK)):
        gaps, count = ndimage.label(~walls)
        even = np.bincount(gaps[contrast <= ripple], minlength=count + 1) / np.bincount(gaps.ravel()).clip(1)
        filled = even < _EVEN_SHARE
        filled[0] = filled[_border(gaps)] = False
        mended = mended | (ndimage.maximum_filter(filled[gaps], _BLOCK) & walls) | filled[gaps]
    return mended


def grouped(figure: np.ndarray) -> np.ndarray:
    """uint8 numbers, one for each group of pieces that nearly touch, from the largest down."""
    from scipy import ndimage

    pieces = ndimage.label(figure, np.ones((3, 3)))[0]
    box = ndimage.find_objects(pieces)[np.bincount(pieces[figure]).argmax() - 1]
    groups = ndimage.label(ndimage.maximum_filter(figure, 3 + int(_NEAR * max(figure[box].shape))))[0] * figure
    rank = (-np.bincount(groups[figure])).argsort(kind="stable").argsort() + 1
    return (rank.clip(max=255)[groups] * figure).astype(np.uint8)
